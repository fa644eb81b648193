import json

import pytest

SALES = {"types": {"id": "integer", "item": "text", "qty": "integer"}, "key": ["id"]}


class Till:
    """A project with the push source till, and its table sales."""

    def __init__(self, folder, warehouse):
        self.folder = folder
        self.warehouse = warehouse
        self.settings = {"sources": {"till": {"push": True}}, "warehouse": warehouse.url}
        self.configure()

    def configure(self, others=None, **sales):
        tables = {"till.sales": SALES | sales, **(others or {})}
        self.folder.write(json.dumps(self.settings | {"tables": tables}))

    def push(self, *rows, status=0):
        """Rows are lines of CSV, or objects."""
        lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        name = "rows.csv" if isinstance(rows[0], str) else "rows.jsonl"
        self.folder.write("\n".join(lines) + "\n", name)
        return self.folder.report("push", "till.sales", name, status=status).tables["till.sales"]

    def rows(self, query="select id, item, qty from till.sales"):
        return sorted(self.warehouse.rows(query), key=repr)


@pytest.fixture
def till(folder, warehouse):
    return Till(folder, warehouse)
