"""The data sets: how large each is, and which files in sql/ make and change it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

SQL_FOLDER = Path(__file__).parent / "sql"


@dataclass(frozen=True)
class DataSet:
    name: str
    script: str
    rows: int  # In each table.
    tables: int = 1
    engine: str = "postgres"

    @property
    def database(self) -> str:
        """Carries the size, so that a kept server holds several scales side by side."""
        return f"{self.script}_{self.rows * self.tables}"

    @property
    def create_script(self) -> Path:
        return SQL_FOLDER / f"{self.script}.sql"

    @property
    def change_script(self) -> Path:
        return SQL_FOLDER / f"{self.script}_change.sql"

    def scaled(self, scale: float) -> Self:
        """Keeps enough rows for a change of 1% to touch some."""
        if self.tables > 1:
            return replace(self, tables=max(10, round(self.tables * scale)))
        return replace(self, rows=max(2000, round(self.rows * scale)))


ORDERS = DataSet("orders", "orders", 5_000_000)
ORDERS_50M = DataSet("orders-50m", "orders", 50_000_000)
FOLLOWED = DataSet("orders", "followed", 5_000_000)
MARIADB_ORDERS = DataSet("orders", "mariadb_orders", 5_000_000, engine="mariadb")
PUSHED = DataSet("orders", "orders", 1_000_000)
STAR = DataSet("star", "star", 5_000_000)
SMALL = DataSet("small", "small", 200, tables=500)
DATA_SETS = (
    ORDERS,
    DataSet("wide", "wide", 100_000),
    DataSet("uuid", "uuid", 1_000_000),
    SMALL,
)
