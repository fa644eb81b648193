#include "connectors/postgres/query.h"

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/citus.h"
#include "connectors/postgres/copy_rows.h"
#include "connectors/postgres/readers.h"
#include "data/sql_text.h"
#include "engine/connection.h"
#include "engine/parquet.h"

namespace martsync::postgres {
namespace {

std::shared_ptr<Connection> open_reader(const ConnectionOptions& options) {
  auto connection = std::make_shared<Connection>(options);
  connection->execute(std::string("reset row_security; ") + begin_reading + "; select");
  if (!describe_citus(*connection).empty()) {
    share_settings(*connection);
  }
  return connection;
}

/// The OIDs of built-in types never change.
TextSink::Form form_of(Oid type) {
  switch (type) {
    case 16:  // boolean
      return TextSink::Form::Boolean;
    case 20:    // bigint
    case 21:    // smallint
    case 23:    // integer
    case 700:   // real
    case 701:   // double precision
    case 1700:  // numeric
      return TextSink::Form::Number;
    case 114:   // json
    case 3802:  // jsonb
      return TextSink::Form::Json;
    default:
      return TextSink::Form::Text;
  }
}

}  // namespace

void print_query(const ConnectionOptions& options, const std::string& sql, TextSink& sink) {
  std::optional<std::vector<TextSink::Heading>> headings;
  open_reader(options)->stream(sql, [&](const PGresult* result) {
    const int width = PQnfields(result);
    if (!headings) {
      headings.emplace();
      for (int column = 0; column < width; ++column) {
        headings->push_back({PQfname(result, column), form_of(PQftype(result, column))});
      }
      sink.start(*headings);
    }
    if (PQntuples(result) == 0) {
      return;
    }
    TextRow row;
    for (const TextSink::Heading& heading : *headings) {
      std::optional<std::string> value = cell(result, 0, static_cast<int>(row.size()));
      if (value && heading.form == TextSink::Form::Boolean) {
        value = value == "t" ? "true" : "false";
      }
      row.push_back(std::move(value));
    }
    sink.add(row);
  });
}

void write_query_to_parquet(const ConnectionOptions& options, const std::string& sql,
                            const std::string& file) {
  const std::shared_ptr<Connection> connection = open_reader(options);
  const Relation query = describe_query(*connection, {"", "query"}, sql);
  const CopyOut copy(query.table.columns, own_names(query.table.columns), false);
  Scan scan = copy.empty_scan();
  scan.parts.emplace_back([&] {
    connection->start_copy(copy.statement(query.from, ""));
    return copy.rows(connection);
  });
  engine::Database database(options.cancellation);
  engine::Connection(database).execute("set global preserve_insertion_order = true");
  engine::write_parquet(database, scan, file);
}

}  // namespace martsync::postgres
