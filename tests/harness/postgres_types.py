"""PostgreSQL's types by family: hard values for each, and the type that each warehouse gives it."""

from dataclasses import dataclass

USER_TYPES = """
    create schema kinds;
    create type kinds.mood as enum ('sad', 'so so', 'it''s "fine", really');
    create type kinds.address as (street text, number integer, moods kinds.mood[]);
    create type kinds.span as range (subtype = float8);
    create domain kinds.price as numeric(8, 2) check (value >= 0);
    create domain kinds.low_price as kinds.price check (value < 100);
    create domain kinds.tags as text[];
    create extension hstore schema kinds;
    create extension citext schema kinds"""


@dataclass(frozen=True)
class Case:
    type: str  # As PostgreSQL prints it.
    values: list[str]
    duckdb: str | None = "VARCHAR"  # None: any type that holds the values.
    postgres: str | None = "the same"
    since: int = 13  # The first version that has it.

    def type_in(self, engine):
        wanted = getattr(self, engine)
        return self.type if wanted == "the same" else wanted


_NINES = "9" * 38
_SPECIAL = ["NaN", "Infinity", "-Infinity"]
_ENDLESS = ["infinity", "-infinity"]
_JSON = [
    '{"id": 1234567890123456789, "price": 1.10, "far": 1e400}',
    '{ "b":1,  "a":2, "a":3 }',
    '"\\u00e9 \\" 😀"',
    "null",
    "[]",
]
_UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

FAMILIES = {
    "numbers": [
        Case("boolean", ["t", "f"], "BOOLEAN"),
        Case("smallint", ["-32768", "32767"], "SMALLINT"),
        Case("integer", ["-2147483648", "2147483647"], "INTEGER"),
        Case("bigint", ["-9223372036854775808", "9223372036854775807"], "BIGINT"),
        Case("oid", ["0", "4294967295"], None),
        Case("real", ["7.654321", "1e-45", "3.4028235e38", *_SPECIAL, "-0"], "FLOAT"),
        Case("double precision", ["0.30000000000000004", "5e-324", *_SPECIAL, "-0"], "DOUBLE"),
        Case("numeric", _SPECIAL, since=14),
    ],
    "decimals": [
        Case("numeric(4,2)", ["-99.99", "0.01", "0", "10"], "DECIMAL(4,2)"),
        Case("numeric(9,9)", ["0.000000001", "-0.999999999"], "DECIMAL(9,9)"),
        Case("numeric(12,6)", ["0.04321", "10000", "-0.000001"], "DECIMAL(12,6)"),
        Case("numeric(18,1)", ["99999999999999999.9", "100000000"], "DECIMAL(18,1)"),
        Case("numeric(38,0)", [_NINES, f"-{_NINES}", "1e37", "1"], "DECIMAL(38,0)"),
        Case("numeric(38,37)", [f"9.{_NINES[1:]}", "-1e-37"], "DECIMAL(38,37)"),
        Case("numeric(39,0)", [f"9{_NINES}", "0"]),
        Case("numeric(3,-2)", ["99900", "-100"], None, since=15),
        Case("numeric(2,5)", ["0.00099", "-0.00001"], None, since=15),
        Case("numeric", ["12345678901234567.891", "1.0", "1.00", "1e400", "-1e-400", "NaN"]),
        Case("money", ["1234.56", "-92233720368547758.08", "0"], None, None),
    ],
    "text": [
        Case("text", ["", "NULL", "a\\b\tc\n", "😀" * 5000]),
        Case("character varying(5)", ["ab ", "ab", "äöüäö"]),
        Case("character(5)", ["ab", "", "äöüäö"]),
        Case('"char"', ["a", "", "\\351"]),
        Case("name", ["pg", "n" * 63]),
        Case("bytea", ["\\x", "\\x00ff00", "\\x5c783431", "\\x41000000"], "BLOB"),
        Case("uuid", [_UUID, "0" * 32, "f" * 32], "UUID"),
        Case("json", _JSON, "JSON"),
        Case("jsonb", _JSON, "JSON"),
        Case("xml", ["<a b='1'>é</a>", "loose <i/> text"]),
        Case("bit(3)", ["101", "001"], None),
        Case("bit varying", ["", "0", "000000001"], None),
    ],
    "time": [
        Case("date", ["0044-03-15 BC", "1999-12-31", "5874897-12-31", *_ENDLESS], "DATE"),
        Case(
            "timestamp without time zone",
            ["4713-01-01 00:00 BC", "1969-12-31 23:59:59.999999", "200000-01-01", *_ENDLESS],
            "TIMESTAMP",
        ),
        Case(
            "timestamp with time zone",
            ["2024-10-27 02:30+02", "2024-10-27 02:30+01", "0044-03-15 12:00Z BC", *_ENDLESS],
            "TIMESTAMP WITH TIME ZONE",
        ),
        Case("time without time zone", ["00:00", "23:59:59.999999", "24:00"], "TIME"),
        Case("time with time zone", ["12:00+00", "13:00+01", "00:00:00.5-15:59"], None),
        Case(
            "interval",
            ["1 day", "24 hours", "1 mon", "30 days", "-300:10:00.5", "-1 year 2 days -00:00:01"],
            "INTERVAL",
        ),
    ],
    "arrays": [
        Case("integer[]", ["{}", "{1,NULL,3}", "{NULL}", str(set(range(5000)))], "INTEGER[]"),
        Case("text[]", ['{"",NULL,"NULL"}', '{"a,b","{c}","\\"\\\\"}', '{"a","b"}'], "VARCHAR[]"),
        Case("character(3)[]", ["{a,abc}", "{}"], "VARCHAR[]"),
        Case("boolean[]", ["{t,f,NULL}", "{}"], "BOOLEAN[]"),
        Case("double precision[]", ["{NaN,0}", "{5e-324,0}"], "DOUBLE[]"),
        Case("numeric(6,2)[]", ["{1.5,-0.01}", "{}"], "DECIMAL(6,2)[]"),
        Case("numeric[]", ["{1.0,NaN}", "{1.00,NaN}"], "VARCHAR[]"),
        Case("bytea[]", ['{"\\\\x00",NULL}', '{"\\\\x"}'], "BLOB[]"),
        Case("uuid[]", [f"{{{_UUID}}}", "{}"], "UUID[]"),
        Case("date[]", ["{infinity,2024-02-29}", "{}"], "DATE[]"),
        Case("interval[]", ["{1 day}", "{24:00}"], "INTERVAL[]"),
        Case("jsonb[]", ['{"{\\"a\\": 1}","null",NULL}', "{}"], None),
        Case("inet[]", ["{192.0.2.1,2001:db8::/32}", "{}"], None),
        Case("money[]", ["{1.50,NULL}", "{}"], None, None),
    ],
    "built_in_text": [
        Case("int4range", ["empty", "[1,5)", "(,)"]),
        Case("numrange", ["[1.0,2)", "[1.00,2)"]),
        Case("tstzrange", ["[2024-01-01 10:00+02,infinity)", "empty"]),
        Case("datemultirange", ["{}", "{[2024-01-01,2024-02-01),[2025-01-01,)}"], since=14),
        Case("inet", ["192.0.2.1", "192.0.2.1/24", "2001:db8::1"]),
        Case("cidr", ["192.0.2.0/24", "192.0.2.1/32"]),
        Case("macaddr", ["08:00:2b:01:02:03", "ff:ff:ff:ff:ff:ff"]),
        Case("tsvector", ["a:1A fat:2,4 'it''s'", ""]),
        Case("tsquery", ["fat & !(rat | cat:*)", "a <-> b"]),
        Case("jsonpath", ["$.a[*] ? (@ > 1)", "$"]),
        Case("point", ["(0.30000000000000004,2)", "(0.3,2)"]),
        Case("box", ["(2,2),(0,0)", "(4,1),(0,0)"]),
        Case("polygon", ["((0,0),(1,1),(1,0))", "((0,0))"]),
        Case("circle", ["<(0,0),1>", "<(5,5),1>"]),
        Case("pg_lsn", ["0/0", "FFFFFFFF/FFFFFFFF"]),
        Case("tid", ["(0,1)", "(7,7)"]),
        Case("regclass", ["pg_class", "kinds.address"], postgres="text"),
        Case("regtype", ["integer", "kinds.mood"], postgres="text"),
        Case("aclitem", ["postgres=r/postgres", "=w/postgres"], postgres=None),
    ],
    "user_defined": [
        Case("kinds.mood", ["sad", "so so", 'it\'s "fine", really'], postgres="text"),
        Case("kinds.mood[]", ['{sad,"so so",NULL}', "{}"], None, None),
        Case("kinds.address", ["(,,)", '("High St, 1",2,"{sad,sad}")'], postgres="text"),
        Case("kinds.address[]", ['{"(a,1,{sad})",NULL,"(,,)"}', "{}"], None, None),
        Case("kinds.span", ["[0.1,0.30000000000000004]", "empty"], postgres="text"),
        Case("kinds.price", ["0.5", "999999.99"], "DECIMAL(8,2)", "numeric(8,2)"),
        Case("kinds.low_price", ["0.5", "99"], "DECIMAL(8,2)", "numeric(8,2)"),
        Case("kinds.price[]", ["{0.5,NULL}", "{}"], None, None),
        Case("kinds.tags", ["{a,b}", "{}"], "VARCHAR[]", "text[]"),
        Case("kinds.hstore", ["a=>1, b=>NULL", ""], postgres="text"),
        Case("kinds.citext", ["Case", "CASE"], postgres="text"),
    ],
}
