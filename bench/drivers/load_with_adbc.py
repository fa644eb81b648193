"""Copies a source as streams of Arrow batches, read with ADBC."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import pyarrow
from adbc_driver_postgresql import dbapi  # type: ignore[import-not-found]

Plan = dict[str, Any]
Pieces = list[dict[str, str]]


def to_duckdb(plan: Plan) -> None:
    def copy(pieces: Pieces) -> None:
        with dbapi.connect(plan["source"]) as source, source.cursor() as reader:
            writer = warehouse.cursor()
            writer.begin()
            for piece in pieces:
                reader.execute(piece["query"])
                writer.register("batches", reader.fetch_record_batch())
                writer.execute(f"insert into {plan['schema']}.{piece['table']} from batches")
            writer.commit()

    with duckdb.connect(plan["warehouse"], config={"preserve_insertion_order": False}) as warehouse:
        create = ["begin", f"create schema {plan['schema']}", *plan["create"], "commit"]
        warehouse.execute(";".join(create))
        with ThreadPoolExecutor(plan["parallelism"]) as pool:
            list(pool.map(copy, plan["streams"]))


def writable(batches: Any) -> Any:
    """ADBC reads numeric as text and uuid as opaque bytes, and writes neither back as it is."""

    def convert(column: Any) -> Any:
        if not isinstance(column.type, pyarrow.BaseExtensionType):
            return column
        is_numeric = getattr(column.type, "type_name", "") == "numeric"
        return column.storage.cast(pyarrow.decimal128(18, 2) if is_numeric else pyarrow.binary())

    def convert_batch(batch: Any) -> Any:
        return pyarrow.record_batch([convert(c) for c in batch.columns], names=batch.schema.names)

    schema = convert_batch(pyarrow.RecordBatch.from_pylist([], batches.schema)).schema
    return pyarrow.RecordBatchReader.from_batches(schema, map(convert_batch, batches))


def to_postgres(plan: Plan) -> None:
    def execute(statements: list[str]) -> None:
        with dbapi.connect(plan["warehouse"]) as warehouse, warehouse.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            warehouse.commit()

    def copy(pieces: Pieces) -> None:
        with (
            dbapi.connect(plan["source"]) as source,
            dbapi.connect(plan["warehouse"]) as warehouse,
            source.cursor() as reader,
            warehouse.cursor() as writer,
        ):
            for piece in pieces:
                reader.execute(piece["query"])
                batches = writable(reader.fetch_record_batch())
                writer.adbc_ingest(piece["table"], batches, "append", db_schema_name=plan["schema"])
            warehouse.commit()

    count = plan["parallelism"]
    execute([f"create schema {plan['schema']}", *plan["create"]])
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(copy, plan["streams"]))
        list(pool.map(execute, [plan["add_keys"][stream::count] for stream in range(count)]))


def main() -> None:
    plan = json.loads(Path(sys.argv[1]).read_text())
    (to_duckdb if plan["engine"] == "duckdb" else to_postgres)(plan)


if __name__ == "__main__":
    main()
