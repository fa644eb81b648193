"""Keeps a warehouse and its datamarts in step with live databases.

Each function is the command of its name. It reads `project`, by default martsync.yaml in the
current folder, or else takes the URLs `source` and `warehouse`. It logs to the logger "martsync".
"""

import tempfile
from pathlib import Path

lazy import pyarrow
lazy from pyarrow import parquet

from ._program import StrPath, run
from .results import (
    Error,
    Failed,
    Report,
    Table,
    TableResult,
    TableStatus,
    TableVerdict,
    UsageError,
)

__all__ = [
    "Error",
    "Failed",
    "Report",
    "Table",
    "TableResult",
    "TableStatus",
    "TableVerdict",
    "UsageError",
    "push",
    "query",
    "status",
    "sync",
    "verify",
]


def sync(
    *names: str,
    project: StrPath | None = None,
    source: StrPath | None = None,
    warehouse: StrPath | None = None,
    full: bool = False,
    allow_deletes: bool = False,
    accept_columns: bool = False,
) -> Report[TableResult]:
    """Brings the named tables and models up to date, or all of them."""
    flags = _flags(full=full, allow_deletes=allow_deletes, accept_columns=accept_columns)
    return _given(run(["sync", *flags], names, TableResult, project, source, warehouse))


def verify(
    *names: str,
    project: StrPath | None = None,
    source: StrPath | None = None,
    warehouse: StrPath | None = None,
    counts: bool = False,
    repair: bool = False,
    allow_deletes: bool = False,
) -> Report[TableVerdict]:
    """Compares the warehouse with its sources. A difference that is left raises Failed."""
    flags = _flags(counts=counts, repair=repair, allow_deletes=allow_deletes)
    return _given(run(["verify", *flags], names, TableVerdict, project, source, warehouse))


def status(
    *, project: StrPath | None = None, warehouse: StrPath | None = None
) -> Report[TableStatus]:
    """How each table stands."""
    return _given(run(["status"], [], TableStatus, project, warehouse=warehouse))


def push(table: str, file: StrPath, *, project: StrPath | None = None) -> Report[TableResult]:
    """Applies a CSV, JSON Lines or Parquet file to a push table."""
    return _given(run(["push"], [table, file], TableResult, project))


def query(
    sql: str, *, project: StrPath | None = None, warehouse: StrPath | None = None
) -> pyarrow.Table:
    """The result of one SELECT on the warehouse."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.parquet")
        run(["query", "--output", str(file)], [sql], Table, project, warehouse=warehouse)
        with parquet.ParquetFile(file) as result:
            return result.read()


def _flags(**wanted: bool) -> list[str]:
    return ["--" + name.replace("_", "-") for name, is_wanted in wanted.items() if is_wanted]


def _given[T: Table](report: Report[T] | None) -> Report[T]:
    if report is None:
        raise Error("martsync gave no report")
    return report
