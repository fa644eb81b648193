"""What the commands return and raise. docs/commands.md says what each field means."""

from dataclasses import dataclass
from typing import Literal, TypedDict


class Problem(TypedDict):
    message: str
    hint: str
    code: str


class Event(TypedDict):
    kind: str
    message: str


class Sample(TypedDict):
    key: str
    fault: Literal["missing", "extra", "different"]


@dataclass(frozen=True)
class Table:
    name: str
    target: str


@dataclass(frozen=True)
class TableResult(Table):
    status: Literal["synced", "unchanged", "failed"]
    method: str
    reason: str
    inserted: int
    updated: int
    deleted: int
    rows: int
    seconds: float
    log_bytes: int | None
    notes: list[str]
    events: list[Event]
    error: Problem | None


@dataclass(frozen=True)
class TableVerdict(Table):
    source_rows: int
    warehouse_rows: int
    missing: int
    extra: int
    different: int
    samples: list[Sample]
    equal: bool
    repaired: bool
    error: Problem | None


@dataclass(frozen=True)
class TableStatus(Table):
    state: str
    rows: int | None
    last_success: str | None
    lag_seconds: float | None
    log_bytes: int | None
    notes: list[str]
    last_error: str | None


@dataclass(frozen=True)
class Report[T: Table]:
    ok: bool
    seconds: float
    tables: list[T]
    errors: list[Problem]

    def __getitem__(self, name: str) -> T:
        return {table.name: table for table in self.tables}[name]


class Error(Exception):
    """Any failure of martsync. Its text says what failed and what to do."""


class UsageError(Error):
    """The command could not start: an argument or the project file is wrong."""


class Failed(Error):
    """The command ran, and something failed, was refused or differs."""

    report: Report[Table] | None = None
    """With the tables that succeeded, too. None for a query, or after a crash."""
