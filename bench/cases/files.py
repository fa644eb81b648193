"""A first load of the orders from one CSV or Parquet file, against DuckDB reading it directly."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import duckdb
import psycopg

from bench.referee import Referee
from bench.results import Contest
from bench.source import Source
from bench.tools.duckdb_reader import DuckDBReader
from bench.tools.martsync import Martsync
from bench.tools.tool import Tool

ENDINGS = ("csv", "parquet")


def run(ending: str, referee: Referee, source: Source, tools: Sequence[Tool]) -> None:
    contest = Contest(f"files-{ending}", source.data_set.name)
    readers = [tool for tool in tools if isinstance(tool, Martsync | DuckDBReader)]
    with tempfile.TemporaryDirectory(dir=referee.lab.scratch) as scratch:
        file = export(source, Path(scratch), ending)
        for _ in range(referee.rounds):
            for tool in readers:
                if referee.wants(contest, tool.name):
                    with referee.lab.job(source, "duckdb", tool.name) as job:
                        check = partial(job.warehouse.difference, source, job.schema)
                        referee.time(contest, tool.name, job, tool.load_file(job, file), check)


def export(source: Source, scratch: Path, ending: str) -> Path:
    """The file is named as the table is, in a folder that is named as the database is."""
    table = source.tables[0]
    dump = scratch / "dump"
    with (
        psycopg.connect(source.url) as connection,
        connection.cursor().copy(f"copy {table.name} to stdout csv") as rows,
        dump.open("wb") as output,
    ):
        output.writelines(rows)
    file = scratch / source.database / f"{table.name}.{ending}"
    file.parent.mkdir()
    columns = {column.name: column.type for column in table.columns}
    with duckdb.connect() as database:
        database.execute(f"""
            set timezone = 'UTC'; set enable_progress_bar = false;
            copy (from read_csv('{dump}', header = false, columns = {columns})) to '{file}'""")
    dump.unlink()
    return file
