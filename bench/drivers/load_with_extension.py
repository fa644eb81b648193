"""Copies a source with DuckDB's postgres extension."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb

Plan = dict[str, Any]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def in_parallel(database: duckdb.DuckDBPyConnection, streams: list[list[str]]) -> None:
    """Runs each list of statements as one transaction."""

    def run(statements: list[str]) -> None:
        database.cursor().execute(";".join(["begin", *statements, "commit"]))

    with ThreadPoolExecutor(len(streams)) as pool:
        list(pool.map(run, filter(None, streams)))


def to_duckdb(database: duckdb.DuckDBPyConnection, plan: Plan) -> None:
    """The extension splits a large table between threads by itself."""
    schema, count = plan["schema"], plan["parallelism"]
    database.execute(f"attach {literal(plan['warehouse'])} as copy; create schema copy.{schema}")
    copies = [f"create table copy.{schema}.{t} as from live.public.{t}" for t in plan["tables"]]
    in_parallel(database, [copies[stream::count] for stream in range(count)])


def to_postgres(database: duckdb.DuckDBPyConnection, plan: Plan) -> None:
    """The extension writes on one connection for each statement, so the plan's streams help."""

    def remotely(statements: list[str]) -> str:
        return f"call postgres_execute('copy', {literal(';'.join(statements))}, prepare = false)"

    schema, count = plan["schema"], plan["parallelism"]
    database.execute(f"attach {literal(plan['warehouse'])} as copy (type postgres)")
    database.execute(remotely([f"create schema {schema}", *plan["create"]]))
    database.execute("call postgres_clear_cache()")
    inserts = [
        [
            f"insert into copy.{schema}.{piece['table']} "
            f"from postgres_query('live', {literal(piece['query'])})"
            for piece in pieces
        ]
        for pieces in plan["streams"]
    ]
    in_parallel(database, inserts)
    shares = [plan["add_keys"][stream::count] for stream in range(count)]
    in_parallel(database, [[remotely(share)] for share in shares if share])


def main() -> None:
    plan = json.loads(Path(sys.argv[1]).read_text())
    with duckdb.connect(config={"preserve_insertion_order": False}) as database:
        database.execute(f"load {literal(plan['extension'])}")
        database.execute(f"attach {literal(plan['source'])} as live (type postgres, read_only)")
        (to_duckdb if plan["engine"] == "duckdb" else to_postgres)(database, plan)


if __name__ == "__main__":
    main()
