#include "connectors/odbc/drivers.h"

#include <algorithm>
#include <array>

#include "data/names.h"

namespace martsync::odbc {
namespace {

constexpr std::array<Driver, 7> drivers{{
    {.engine = "postgresql",
     .settings = "UseDeclareFetch=1;Fetch=4096;BoolsAsChar=0;ByteaAsLongVarBinary=1;LFConversion=0;"
                 "UnknownSizes=2;UpdatableCursors=0",
     .session = "set timezone = 'UTC'; set extra_float_digits = 3; set intervalstyle = postgres; "
                "set row_security = off; set client_encoding = 'UTF8'",
     .default_schema = "select current_schema()",
     .system_schemas = "information_schema pg_catalog",
     .has_snapshots = true,
     .isolation = SQL_TXN_REPEATABLE_READ,
     .first_read = "select 1",
     .partial_indexes = "select relname from pg_index join pg_class on oid = indexrelid "
                        "where indpred is not null or indexprs is not null or not indisvalid",
     .time_as_text = "cast({} as text)",
     .time_literal = "'{}'"},
    {.engine = "sqlite",
     .settings = "StepAPI=1;NoCreat=1;BigInt=1",
     .default_schema = "select 'main'",
     .has_snapshots = true,
     .isolation = 0,
     .first_read = "select count(*) from sqlite_master",
     .primary_key = "select name from pragma_table_info({}) where pk > 0 order by pk",
     .partial_indexes =
         "select i.name from sqlite_master t, pragma_index_list(t.name) i where partial "
         "or exists (select 1 from pragma_index_info(i.name) where name is null)",
     .cell_as_text = "case typeof({0}) when 'real' then quote({0}) else {0} end",
     .first_cell_type = "select typeof({0}) from {1} where {0} is not null limit 1",
     .time_literal = "'{}'"},
    {.engine = "oracle",
     .session = "alter session set nls_numeric_characters = '.,' time_zone = '+00:00'",
     .default_schema = "select sys_context('userenv', 'current_schema') from dual",
     .system_schemas = "sys system xdb mdsys ctxsys wmsys ordsys orddata olapsys lbacsys dvsys "
                       "audsys dbsnmp outln appqossys gsmadmin_internal",
     .has_snapshots = true,
     .isolation = SQL_TXN_SERIALIZABLE,
     .first_read = "select 1 from dual"},
    {.engine = "teradata",
     .default_schema = "select database",
     .system_schemas = "dbc syslib sysudtlib"},
    {.engine = "vertica",
     .default_schema = "select current_schema()",
     .system_schemas = "v_catalog v_monitor v_internal v_func v_txtindex"},
    {.engine = "db2",
     .default_schema = "select rtrim(current schema) from sysibm.sysdummy1",
     .system_schemas = "sysibm sysibmadm syscat sysstat systools"},
    {.engine = "", .system_schemas = "information_schema sys"},
}};

}  // namespace

const Driver& driver_for(std::string_view name) {
  const std::string engine = lower_case(name);
  return *std::ranges::find_if(
      drivers, [&](const Driver& driver) { return engine.starts_with(driver.engine); });
}

bool is_narrow(const Connection& connection) {
  const std::string library = lower_case(connection.info_text(SQL_DRIVER_NAME));
  return library.starts_with("sqlite") || library.ends_with("a.so");
}

}  // namespace martsync::odbc
