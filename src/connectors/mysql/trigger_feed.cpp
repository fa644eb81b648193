#include "connectors/mysql/trigger_feed.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/entry_feed.h"
#include "connectors/feed_faults.h"
#include "connectors/mysql/batch_snapshots.h"
#include "connectors/mysql/definition.h"
#include "connectors/mysql/readers.h"
#include "connectors/mysql/rows.h"
#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync::mysql {
namespace {

/// AUTO_INCREMENT would have each statement that writes many rows lock the entries to its end.
constexpr const char* next_id = "uuid_short() & 9223372036854775807";

/// The application's write goes through even if the entries are gone (1146), a column of the key
/// has another name (1054), or an id is taken (1062).
constexpr const char* trigger_body = R"(begin
  declare exit handler for 1146 begin end;
  begin
    declare exit handler for 1054, 1062 {}
    {}
  end;
end)";

/// By bytes too, as the collation may ignore what the copy does not.
std::string any_differs(const std::vector<std::string>& columns) {
  return join(columns, " or ", [](const std::string& column) {
    return fmt::format(
        "not (old.{0} <=> new.{0} and cast(old.{0} as binary) <=> cast(new.{0} as binary))",
        quote(column));
  });
}

class TriggerFeed final : public EntryFeed {
 public:
  explicit TriggerFeed(const FeedOptions& options)
      : EntryFeed(options),
        options_{Settings(options.source.url), options.source.cancellation, options.source.timeout},
        control_(options_),
        snapshots_(options_) {
    // At this level a delete locks no gap, into which a trigger might have to insert.
    control_.execute("set session transaction isolation level read committed, read write");
    be_impatient(control_, false);
  }

  Faults check(const std::vector<Followed>& tables) override {
    const std::string grants = join(control_.fetch("show grants"), " ",
                                    [](const TextRow& row) { return row[0].value_or(""); });
    for (const char* right : {"TRIGGER", "CREATE", "DROP", "INSERT", "UPDATE", "DELETE"}) {
      if (!grants.contains(right) && !grants.contains("ALL PRIVILEGES")) {
        throw Error(fmt::format("changes: trigger needs the right {}", right),
                    fmt::format("grant trigger, create, drop, insert, update, delete on {}.* to "
                                "this user, or leave changes out.",
                                quote(options_.settings.database)));
      }
    }
    return faults_of(tables, [&](const Followed& table) { wanted(table); });
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    return snapshots_.take(tables);
  }

  std::optional<std::int64_t> log_bytes() override {
    const TextRow sum =
        control_.fetch("select sum(data_length) " + ours("tables", "table", own_prefix())).at(0);
    return sum[0] ? std::optional(std::stoll(sum[0].value_or(""))) : std::nullopt;
  }

 private:
  static std::string ours(const char* view, const char* kind, const std::string& start) {
    return fmt::format(
        "from information_schema.{0} where {1}_schema = database() and left({1}_name, {2}) = '{3}'",
        view, kind, start.size(), start);
  }

  std::vector<Part> wanted(const Followed& table) override {
    const TableName& name = table.table.name;
    const Definition definition = Definition::of(control_, name);
    std::string columns;
    std::string declared;
    for (std::size_t index = 0; index < table.key.size(); ++index) {
      const Definition::Attribute& own =
          definition.attributes[definition.place_of(table.key[index])];
      columns += fmt::format(", k{}", index);
      declared += fmt::format(", k{} {}{} null", index, own.type,
                              own.collation.empty() ? "" : " collate " + own.collation);
    }
    std::vector<Part> parts{
        {"table", entries_name(name), "",
         fmt::format("create table {} (id bigint primary key, delta bigint not null{}) engine = "
                     "InnoDB",
                     entries(name), declared)}};

    const std::string note_change =
        fmt::format("insert into {} (id, delta) values ({}, 0);", entries(name), next_id);
    const auto note = [&](const char* row, int delta) {
      return fmt::format("insert into {} (id, delta{}) values ({}, {}{});", entries(name), columns,
                         next_id, delta, join(table.key, "", [&](const std::string& column) {
                           return fmt::format(", {}.{}", row, quote(column));
                         }));
    };
    const auto add = [&](const std::string& on, const char* event, const std::string& work) {
      const std::string rest = fmt::format("after {} on {} for each row {}", event, quote(on),
                                           fmt::format(trigger_body, note_change, work));
      const std::string trigger = fmt::format("{}_{}_{}", entries_name(name), parts.size(),
                                              digest(declared + rest).substr(0, 8));
      parts.push_back({"trigger", trigger, on, "create trigger " + quote(trigger) + " " + rest});
    };
    const auto note_if = [](const std::vector<std::string>& changed, const std::string& work) {
      return fmt::format("if {} then {} end if;", any_differs(changed), work);
    };
    add(name.name, "insert", note("new", 1));
    add(name.name, "delete", note("old", -1));
    add(name.name, "update",
        (table.key.empty() ? "" : note_if(table.key, note("old", 0)) + " ") + note("new", 0));
    for (const Cascade& cascade : definition.cascades) {
      if (cascade.parent.schema != name.schema) {
        throw Error("a foreign key cascades to it from another database, and fires no trigger",
                    "Give it changes: auto or log.");
      }
      if (cascade.on_delete) {
        add(cascade.parent.name, "delete", note_change);
      }
      if (cascade.on_update) {
        add(cascade.parent.name, "update", note_if(cascade.columns, note_change));
      }
    }
    return parts;
  }

  std::vector<Part> installed() override {
    std::vector<Part> parts;
    const auto add = [&](const char* kind, const std::string& select) {
      for (const TextRow& row : control_.fetch(select)) {
        const std::string name = row[0].value_or("");
        parts.push_back({kind, name, row[1].value_or(""),
                         fmt::format("drop {} if exists {}", kind, quote(name)),
                         row[2].value_or("")});
      }
    };
    add("trigger",
        "select trigger_name, event_object_table, created " + ours("triggers", "trigger", prefix));
    add("table", "select table_name, '', '' " + ours("tables", "table", prefix));
    return parts;
  }

  void alter(const std::string& sql) override { control_.execute(sql); }

  [[nodiscard]] std::string entries(const TableName& table) const override {
    return quote(entries_name(table));
  }
  TextTable fetch(const std::string& sql) override { return control_.fetch(sql); }
  TextTable fetch(Snapshot& snapshot, const TableName& /*table*/, const std::string& sql) override {
    return dynamic_cast<FeedSnapshot&>(snapshot).leader()->fetch(sql);
  }
  [[nodiscard]] std::string first_rows(const std::string& rest, std::size_t count) const override {
    return fmt::format("select {} limit {}", rest, count);
  }
  [[nodiscard]] std::string deletion(const TableName& table,
                                     const std::string& ids) const override {
    return fmt::format("delete e from {} e force index (primary) where id in ({})", entries(table),
                       ids);
  }

  void transact(const std::function<void()>& statements) override {
    control_.execute("start transaction");
    const std::optional<Error> fault = fault_of(statements);
    control_.execute(fault ? "rollback" : "commit");
    if (fault) {
      throw Error(*fault);
    }
  }

  /// These bits hold the server's id and the second in which it started.
  std::string era(Snapshot& /*snapshot*/) override {
    if (era_.empty()) {
      era_ = control_.fetch("select uuid_short() >> 24").at(0).at(0).value_or("");
    }
    return era_;
  }

  void read_dirty(Snapshot& any, const FeedRead& table, const std::string& from) override {
    auto& snapshot = dynamic_cast<FeedSnapshot&>(any);
    const Relation& relation = snapshot.relation(table.selection);
    std::vector<std::string> key = names_of(table.key);
    std::ranges::transform(key, key.begin(), quote);
    const std::string dirty = fmt::format("(select {} from {})", noted_as(key), from);
    const auto scan = [&](const Columns& columns, const std::string& rest) {
      return Scan{columns, {[&, rest] {
                    const std::vector<Field> fields = relation.fields_for(columns);
                    return read_rows(snapshot.leader(),
                                     "select " + values_of(fields) + " from " + rest, fields);
                  }}};
    };
    table.sink->add_gone(scan(table.key, dirty + " dirty"));
    table.sink->add_present(
        scan(table.columns, relation.from + where_clause(both("(" + join(key) + ") in " + dirty,
                                                              table.selection.where))));
  }

  ConnectionOptions options_;
  Connection control_;
  BatchSnapshots snapshots_;
  std::string era_;
};

}  // namespace

std::unique_ptr<ChangeFeed> open_trigger_feed(const FeedOptions& options) {
  return std::make_unique<TriggerFeed>(options);
}

}  // namespace martsync::mysql
