"""Files as a source: each is read as it was meant, or refused with the option that settles it."""

import gzip
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest

from tests.harness.duckdb_database import DuckdbDatabase
from tests.harness.patterns import traces
from tests.harness.run import REPOSITORY

SPECTRUM = REPOSITORY.parent / "shared/data/csv-spectrum"


def types_of(project, table):
    return {name: it.type for name, it in project.warehouse.columns(f"shop.{table}").items()}


def numbered(count, rest):
    """More rows than martsync samples."""
    return "".join(f"{number}{rest}\n" for number in range(count))


HEADER = "id,name,zip,price,sold\n"
BODY = '1,"Zoë, Ltd",01234,1234.50,2026-03-25\n2,"say ""hi""",99999,0.25,2026-04-03\n3,,,,\n'
CLEAN = HEADER + BODY
CLEAN_TYPES = ["BIGINT", "VARCHAR", "VARCHAR", "DECIMAL(18,2)", "DATE"]
CLEAN_ROWS = [
    (1, "Zoë, Ltd", "01234", Decimal("1234.50"), date(2026, 3, 25)),
    (2, 'say "hi"', "99999", Decimal("0.25"), date(2026, 4, 3)),
    (3, None, None, None, None),
]
TABS = (
    "id\tname\tzip\tprice\tsold\n1\tZoë, Ltd\t01234\t1234.50\t2026-03-25\n"
    '2\tsay "hi"\t99999\t0.25\t2026-04-03\n3\t\t\t\t\n'
)
GERMAN = (
    "id;name;zip;price;sold\r\n1;Zoë, Ltd;01234;1.234,50;25.03.2026\r\n"
    '2;"say ""hi""";99999;0,25;03.04.2026\r\n3;;;;\r\n'
)
AS_SAVED = {
    "clean.csv": CLEAN,
    "german.csv": GERMAN,
    "excel.csv": "\ufeffsep=;\r\n" + GERMAN,
    "tabs.tsv": TABS,
    "pipes.csv": TABS.replace("\t", "|"),
    "marked.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "mixed_ends.csv": CLEAN.replace("\n", "\r\n", 2),
    "unended.csv": CLEAN.rstrip(),
    "gaps.csv": "\n\n" + CLEAN.replace("\n", "\n\n,,,,\n") + "  \n,,\n",
    "titled.csv": "Sales in March\n" + CLEAN,
    "titled_twice.csv": "Sales, all shops\nExported:,2026-04-04\n\n" + CLEAN,
    "padded_title.csv": "Sales;;;;\r\nBy;Ann;;;\r\n;;;;\r\n" + GERMAN,
    "blank_columns.csv": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "american.csv": CLEAN.replace("1234.50,2026-03-25", '"1,234.50",3/25/2026').replace(
        "2026-04-03", "4/3/2026"
    ),
    "british.csv": CLEAN.replace("2026-03-25", "25/03/2026").replace("2026-04-03", "03/04/2026"),
    "spaced_header.csv": " id ,name ,zip,price,sold \n" + BODY.replace(",0.25,", ", 0.25 ,"),
    "packed.CSV.gz": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "odd [1]*.csv": CLEAN,
    "lines.jsonl": (
        '\ufeff{"id": 1, "name": "Zo\\u00eb, Ltd", "zip": "01234", "price": 1234.50, '
        '"sold": "2026-03-25"}\r\n\r\n{"sold":"2026-04-03","ID":2,"name":"say \\"hi\\"",'
        '"zip":"99999","price":0.25}\r\n{"id":3,"name":null}'
    ),
}


def test_a_file_as_people_save_it_gives_the_same_table_as_a_clean_one(project, exports):
    for name, content in AS_SAVED.items():
        exports.put(name, content)
    exports.export(
        "squeezed.csv.zst", f"from read_csv('{exports.path}/clean.csv', all_varchar = 1)"
    )
    for passed_by in (".hidden.csv", "~$clean.csv", "README.md", "clean.csv.part"):
        exports.put(passed_by, "not,a\ntable")

    report = project.sync()

    tables = [name.split(".")[0] for name in (*AS_SAVED, "squeezed")]
    assert sorted(report.tables) == sorted(f"shop.{table}" for table in tables)
    for table in tables:
        types = dict(zip(HEADER.strip().split(","), CLEAN_TYPES, strict=True))
        assert (types_of(project, table), project.copy(table)) == (types, CLEAN_ROWS), table
    assert "header on line 2 is skipped as a title" in project.run("plan", "shop.titled").output


# A column's cells, the type that it gets, and its first value.
COLUMNS = [
    (["-9223372036854775808", "9223372036854775807"], "BIGINT", -(2**63)),
    (["9223372036854775808", "1"], "DECIMAL(38,0)", 2**63),
    (["9" * 39, "1"], "VARCHAR", "9" * 39),
    (["12345678901234567.891", ".5"], "DECIMAL(38,3)", Decimal("12345678901234567.891")),
    (["1.234", "2.345"], "DECIMAL(18,3)", Decimal("1.234")),
    (['"1,234"', "5"], "BIGINT", 1234),
    (["1.5e-7", "2"], "DOUBLE", 1.5e-7),
    (["9007199254740993", "1.5e3"], "VARCHAR", "9007199254740993"),
    (['"0042"', "42"], "VARCHAR", "0042"),
    (["+4930123", "1"], "VARCHAR", "+4930123"),
    (["12E3", "1"], "VARCHAR", "12E3"),
    (["555 123 456", "1"], "VARCHAR", "555 123 456"),
    (["192.168.100.200", "1"], "VARCHAR", "192.168.100.200"),
    (['"1,2"', '"3,4"'], "VARCHAR", "1,2"),
    (['""', "NULL"], "VARCHAR", ""),
    (["NA", "1"], "VARCHAR", "NA"),
    (["TRUE", "false"], "BOOLEAN", True),
    (["no", "yes"], "VARCHAR", "no"),
    (["09:05:01.5", "1:00:00 PM"], "TIME", time(9, 5, 1, 500000)),
    (["16:10", "12:30"], "VARCHAR", "16:10"),
    (["2026-02-30", "2026-02-28"], "VARCHAR", "2026-02-30"),
    (["03/04/26", "25/04/26"], "VARCHAR", "03/04/26"),
    (["12/25/2026 12:05 AM", "2026-01-01"], "TIMESTAMP", datetime(2026, 12, 25, 0, 5)),
    (["2026-01-01 00:00:00.1234567", ""], "VARCHAR", "2026-01-01 00:00:00.1234567"),
    (["2026-01-01T01:00+01:00", ""], "TIMESTAMP WITH TIME ZONE", datetime(2026, 1, 1, tzinfo=UTC)),
    (["2026-01-01T01:00Z", "2026-01-01T01:00"], "VARCHAR", "2026-01-01T01:00Z"),
    ([str(UUID(int=2**127 + 10)), ""], "UUID", UUID(int=2**127 + 10)),
    (["", ""], "VARCHAR", None),
]


def test_a_column_gets_a_type_only_if_that_holds_every_value(project, exports):
    rows = [["n", *(f"c{at}" for at in range(len(COLUMNS)))]]
    rows += [[str(row), *(cells[row] for cells, _, _ in COLUMNS)] for row in (0, 1)]
    exports.put("cells.csv", "".join(",".join(row) + "\n" for row in rows))

    project.sync()

    found = zip(types_of(project, "cells").values(), project.copy("cells")[0], strict=True)
    assert list(found)[1:] == [(type_, first) for _, type_, first in COLUMNS]


# A file, what the refusal says, the settings that it names, and the rows that they give.
UNSETTLED = {
    "dates": (
        "a,sold\nx,2026-01-01\ny,03/04/2026\n",
        'column sold of row 2 has "03/04/2026", which is ambiguous',
        {"read": {"date_order": "mdy"}},
        [("x", date(2026, 1, 1)), ("y", date(2026, 3, 4))],
    ),
    "thousands": (
        "a;weight\nx;1.234\n",
        'column weight of row 1 has "1.234", which is ambiguous',
        {"read": {"decimal_mark": "comma"}},
        [("x", 1234)],
    ),
    "kept": (
        'a,code\nx,"1,234"\n',
        '"1,234", which is ambiguous',
        {"types": {"code": "text"}},
        [("x", "1,234")],
    ),
    "windows": (
        "a,b\nx,y\nz,5 €\n".encode("cp1252"),
        "line 3 is not UTF-8",
        {"read": {"encoding": "windows-1252"}},
        [("x", "y"), ("z", "5 €")],
    ),
    "wide": (
        "a\tb\r\nß\t😀\r\n".encode("utf-16"),
        "line 1 is not UTF-8",
        {"read": {"encoding": "utf-16"}},
        [("ß", "😀")],
    ),
    "headless": (
        "1,Ann\n2,Bob\n",
        "looks like a row of values",
        {"read": {"header_line": 0}},
        [(1, "Ann"), (2, "Bob")],
    ),
    "prose": (
        "Sales, March\na,b,c\nx,y,z\n",
        "line 2 has more fields than the header's 2",
        {"read": {"header_line": 2}},
        [("x", "y", "z")],
    ),
    "either": (
        "a;b,c\nx;y,z\n",
        "its delimiter is ambiguous",
        {"read": {"delimiter": ";"}},
        [("x", "y,z")],
    ),
    "backslash": (
        'a,b\nx,"say \\"hi\\" now"\n',
        "line 2 has a quote",
        {"read": {"escape": "\\"}},
        [("x", 'say "hi" now')],
    ),
}


def test_a_refusal_names_the_cause_and_the_option_that_settles_it(project, exports):
    for name, (content, *_) in UNSETTLED.items():
        exports.put(f"{name}.csv", content)

    for command in ("plan", "sync"):
        report = project.report(command, status=1)
        for name, (_, cause, settings, _) in UNSETTLED.items():
            [(group, options)] = settings.items()
            for words in (f"{name}.csv", cause, group, *options):
                assert words in report[name].problem
    assert project.copies() == []

    project.configure({f"shop.{name}": it[2] for name, it in UNSETTLED.items()})
    project.sync()
    for name, (*_, rows) in UNSETTLED.items():
        assert project.copy(name) == rows, name


def test_a_damaged_file_fails_its_own_table_only(project, exports):
    many = "id,a\n" + numbered(30_000, ",x")
    packed = gzip.compress(many.encode())
    squeezed = exports.export("cut_zst.csv.zst", "from range(99999)").read_bytes()
    parquet = exports.export("cut_parquet.parquet", "from range(9)").read_bytes()
    damaged = {
        "grows.csv": ("id,a\n" + numbered(48, ",x") + numbered(90, ",x,y"), "line 50 has more"),
        "short.csv": (many + "7\n", "line 30002 has fewer fields"),
        "open.csv": (many + '7,"x\n8,y\n', "line 30002 has a quote that is never closed"),
        "late.csv": (many.encode() + b"7,\xe9\n", "line 30,002 is not UTF-8"),
        "unnamed.csv": ("id,a,\n" + numbered(9000, ",x,") + "7,x,y\n", "column 3 has values"),
        "cut_gz.csv.gz": (packed[: len(packed) // 2], "cut short"),
        "cut_zst.csv.zst": (squeezed[: len(squeezed) // 2], "cut short"),
        "cut_parquet.parquet": (parquet[:-5], "cut short"),
        "cut_json.jsonl": ('{"a": 1}\n{"a":', "not valid JSON"),
        "scalar.jsonl": ('{"a": 1}\n7\n', "not a JSON object"),
        "twice.jsonl": ('{"a": 1, "A": 2}\n', "two members called A"),
        "nothing.csv": ("", "is empty"),
        "both.csv": (CLEAN, "both.csv and both.tsv"),
    }
    for name, (content, _) in damaged.items():
        exports.put(name, content)
    exports.put("both.tsv", TABS)
    exports.put("sound.csv", CLEAN)

    report = project.failed_sync()

    for name, (_, cause) in damaged.items():
        assert name in report[name.split(".")[0]].problem
        assert cause in report[name.split(".")[0]].problem
    assert project.copies() == ["shop.sound"]


def test_no_row_is_taken_for_a_title_or_lost_to_a_line_end(project, exports):
    files = {
        "one_column": ("note\nplain\nthis; that\n", [("plain",), ("this; that",)]),
        "prices": ("price\n1,5\n2,5\n", [(Decimal("1.5"),), (Decimal("2.5"),)]),
        "people": ("name\nDoe, Jane\nRoe, Rick\n", [("Doe, Jane",), ("Roe, Rick",)]),
        "frame": (",a\nx,y\nz,w\n", [("x", "y"), ("z", "w")]),
        "wrapped": ('"unit\nprice",b\r\n1,"x\r\ny"\r\n', [(1, "x\r\ny")]),
        "typed": ("a, b\nx, y\n", [("x", "y")]),
        "half_typed": ('a, b\nx,"y, z"\n', [("x", "y, z")]),
        "totals": ("id,n\n1,2\n2,3\nTotal,5\n", [("1", 2), ("2", 3), ("Total", 5)]),
        "header_only": ("a,b", []),
        "long": (f"a,b\n1,{'x' * 3_000_000}\n", [(1, "x" * 3_000_000)]),
    }
    for name, (content, _) in files.items():
        exports.put(f"{name}.csv", content)

    notes = " ".join(project.sync()["totals"].notes)

    for name, (_, rows) in files.items():
        assert project.copy(name) == rows, name
    assert "column id is text, since row 3" in notes
    assert "looks like a total" in notes


def test_late_rows_count_as_much_as_the_first(project, exports):
    exports.put("numbers.csv", "id,a,b,c\n" + numbered(25_000, ",1,1,") + "-1,2.6,007,5\n")
    exports.put("commas.csv", "id;a\n" + numbered(25_000, ";1") + "-1;1.234\n-2;1.234.567\n")
    exports.put("dates.csv", "id,a\n" + numbered(25_000, ",03/04/2026") + "-1,03/25/2026\n")
    exports.put("appended.csv", "id,a\n" + numbered(25_000, ",x") + "-1,y\r\n")
    exports.put("doubt.csv", "id;a\n" + numbered(25_000, ";1") + "-1;1.234\n")
    project.split_tables()

    report = project.failed_sync()

    def ends(table):
        return project.warehouse.rows(f"from shop.{table} where id in (-1, 0) order by id")

    assert ends("numbers") == [(-1, Decimal("2.6"), "007", 5), (0, 1, "1", None)]
    assert ends("commas") == [(-1, 1234), (0, 1)]
    assert ends("dates") == [(-1, date(2026, 3, 25)), (0, date(2026, 3, 4))]
    assert ends("appended") == [(-1, "y"), (0, "x")]
    assert 'row 25,001 has "1.234"' in report["doubt"].problem
    assert (report["numbers"].rows, report["commas"].rows) == (25_001, 25_002)
    project.configure(exclude=["doubt"])
    assert {table.status for table in project.sync().tables.values()} == {"unchanged"}
    project.report("verify")


def test_types_and_nulls_are_obeyed_to_the_letter(project, exports):
    exports.put("t.csv", "ID,code,paid,amount\n007,1,yes,NA\n8,2,N,1.50\n")
    types = {"id": "integer", "code": "text", "paid": "boolean", "amount": "decimal(4,1)"}
    project.configure({"shop.*": {"read": {"nulls": ["NA"]}}, "shop.t": {"types": types}})
    project.sync()
    assert project.copy("t") == [(7, "1", True, None), (8, "2", False, Decimal("1.5"))]

    for value, place in (("1.55", ""), ("lots", " of row 2")):
        exports.put("t.csv", f"ID,code,paid,amount\n1,1,y,1\n2,2,n,{value}\n")
        problem = project.failed_sync()["t"].problem
        assert f'amount{place} has "{value}", which is not DECIMAL(4,1)' in problem

    project.configure({"shop.t": {"types": {"amuont": "text"}}})
    assert "Did you mean amount?" in project.run("sync").expect(2).output


def test_json_keeps_its_numbers_strings_and_nested_values(project, exports):
    nested = '{"n": 12345678901234567890123, "s": "}\\""}'
    first = f'{{"big": 12345678901234567.891, "code": "42", "doc": {nested}, "mixed": 1}}\n'
    exports.put("t.ndjson", first + '{"mixed": "a"}\n' * 9000 + '{"late": true}\n')
    exports.put("array.json", '[{"a": 1},\n {"a": 2}]')

    project.sync()

    assert project.warehouse.rows("from shop.t where code is not null or late order by late") == [
        (None, None, None, None, True),
        (Decimal("12345678901234567.891"), "42", nested, "1", None),
    ]
    assert (types_of(project, "t")["doc"], project.copy("array")) == ("JSON", [(1,), (2,)])


def test_the_files_of_a_glob_are_united_without_loss(project, exports):
    exports.export("sales/year=2025/a.parquet", "select 1 as id, 2::bigint as amount, 1 as n")
    exports.export(
        "sales/year=2026/b.parquet",
        "select 1.75::double as AMOUNT, 2 as id, 255::utinyint as n, {a: [1]} as extra",
    )
    exports.put("sales/README", "not data")
    exports.put("other/plain.csv", CLEAN)
    project.configure({"shop.sales": {"files": "sales/**", "types": {"year": "integer"}}})

    project.sync()

    assert project.copies() == ["shop.sales", "shop_other.plain"]
    assert project.copy("sales") == [(1, 2.0, 1, None, 2025), (2, 1.75, 255, '{"a":[1]}', 2026)]

    exports.export("sales/year=2026/c.parquet", f"select 3 as id, {2**53 + 1} as amount")
    project.sync()
    amounts = project.warehouse.rows("select amount from shop.sales order by id")
    assert amounts == [("2",), ("1.75",), (str(2**53 + 1),)]


def test_another_letter_case_in_a_header_is_the_same_column(project, exports):
    exports.put("t.csv", "ID,Name\n1,a\n")
    project.configure({"shop.t": {"key": ["id"]}})
    project.sync()
    exports.put("t.csv", "NAME,Id\na,1\nb,2\n")

    table = project.sync()["t"]

    assert (table.changes, table.events) == ((1, 0, 0), [])
    assert list(types_of(project, "t")) == ["id", "Name"]


def test_values_under_a_mask_or_left_out_reach_no_message_and_no_ledger(project, exports):
    exports.put("people.csv", "id,born,email\n1,03/04/1986,jo@customer.test\n")
    exports.put("ragged.csv", "id,email\n1,jo@customer.test,x\n")
    project.configure({"shop.*": {"mask": {"email": "redact"}}})
    output = project.failed_sync().output
    assert "ambiguous" in output

    project.configure({"shop.*": {"mask": {"email": "redact"}, "exclude_columns": ["born"]}})
    report = project.failed_sync()

    assert report["people"].rows == 1
    assert not any(value in output + report.output for value in ("04/1986", "jo@"))
    assert traces(project, "04/1986", "jo@") == []


def test_a_folder_or_one_file_needs_no_project_file(folder, exports):
    exports.put("orders.csv", CLEAN)

    assert list(folder.sync("--from", "exports/").tables) == ["exports.orders"]
    assert list(folder.sync("--from", "exports/orders.csv").tables) == ["orders.orders"]
    assert "no such folder" in folder.run("sync", "--from", "file:typo").expect(1).output


@pytest.mark.skipif(not SPECTRUM.is_dir(), reason="csv-spectrum is not in ../shared/data")
def test_csv_spectrum_gives_its_expected_values(folder):
    folder.sync("--from", f"file:{SPECTRUM}/csvs")

    warehouse = DuckdbDatabase(folder.path / "warehouse.duckdb")
    answers = sorted((SPECTRUM / "json").iterdir())
    assert len(answers) == 11
    for answer in answers:
        table = f"csvs.{answer.stem}"
        rows = warehouse.rows(f"select columns(*)::varchar from {table} order by rowid")
        found = [dict(zip(warehouse.columns(table), row, strict=True)) for row in rows]
        assert found == json.loads(answer.read_text()), table
