"""How the books reach the warehouse: read from a source by some method, or pushed."""

import json

from tests.faults.books import TABLES


class Synced:
    tables = ("accounts", "ledger")

    def __init__(self, books, source, method):
        self.books = books
        self.source = source
        self.method = method
        self.is_followed = method in ("log", "trigger")
        source.sql(TABLES)

    def settings(self):
        """Those of the source, of the accounts, and of other tables by name."""
        source = {"url": self.source.url, "retry": {"attempts": 3, "wait": "20ms"}}
        every = {"changes": self.method, "max_deletes": "100%"}
        if self.method == "cursor":
            return source, every | {"cursor": "version"}, {"shop.ledger": {"max_deletes": "100%"}}
        return source, every, {"shop.ledger": every}

    def change(self):
        self.source.sql("; ".join(["begin", *self.books.change(), "commit"]))

    def command(self, folder, since):
        return ["sync"]


class Pushed:
    """A sender that repeats whatever it has no word of."""

    tables = ("accounts",)
    source = None
    is_followed = False

    def __init__(self, books):
        self.books = books

    def settings(self):
        types = dict.fromkeys(["id", "branch", "balance"], "integer")
        types |= {"note": "text", "version": "integer"}
        return {"push": True}, {"types": types, "key": ["id"], "sequence": "version"}, {}

    def change(self):
        self.books.change()

    def command(self, folder, since):
        """Sends every change after the state `since`, and that state's own once more."""
        rows = []
        for number in range(max(since, 1), self.books.latest + 1):
            before, after = (self.books.states[at].accounts for at in (number - 1, number))
            gone = {row.id for row in before} - {row.id for row in after}
            rows += [{"id": id_, "version": number, "_delete": True} for id_ in sorted(gone)]
            rows += [row._asdict() for row in sorted(after - before)]
        name = f"pushes/{since}-{self.books.latest}.jsonl"
        if not (folder.path / name).exists():  # Another run may be reading it.
            folder.write("".join(json.dumps(row) + "\n" for row in rows), name)
        return ["push", "shop.accounts", name]
