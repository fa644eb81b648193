"""Judges a warehouse against the states that the books have had."""

from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.books import Account
from tests.harness.patterns import History, Lake

COLUMNS = ", ".join(Account._fields)
# A change that is lost or doubled stays in these totals for good.
_TOTALS = {
    "mart.branches": "select branch, sum(balance) as total, count(*) as accounts "
    "from shop.accounts group by branch",
    "mart.flows": "select a.branch, sum(l.amount) as amount "
    "from shop.ledger l join shop.accounts a on a.id = l.account group by a.branch",
}
_MEMBERS = "select id, branch, balance from shop.accounts"


class Audit:
    def __init__(self, story):
        self.story = story
        self.books = story.books
        self.warehouse = story.warehouse
        self.has_ledger = "ledger" in story.way.tables
        self.totals = dict(list(_TOTALS.items())[: 1 + self.has_ledger])
        self.seen = {0}  # The states that the copy is known to have shown.

    def models(self):
        dimension = {"kind": "dimension", "sql": _MEMBERS, "key": ["id"], "track": ["branch"]}
        totals = {name: {"sql": sql, "key": ["branch"]} for name, sql in self.totals.items()}
        return {**totals, "mart.dim_account": dimension}

    def damaged(self, at_least, together):
        """After a fault, and before any run has healed it. Gives the state that the copy shows.

        The tables show one state if they are `together`, and else each shows some state.
        """
        number, ledger, stale = self._settled_look()
        assert number >= max(at_least, *self.seen), "the copy has gone back"
        self.seen.add(number)
        if self.has_ledger:
            states = self.books.states[number : number + 1] if together else self.books.states
            assert ledger in [state.ledger for state in states], "the ledger is of another instant"
        if stale:
            told = self.story.report("status").tables
            silent = [name for name in stale if told[name].state == "ok"]
            assert not silent, "a model is stale in silence"
        return number

    def healed(self):
        number, ledger, stale = self._look(self.models().keys() | {"shop.accounts", "shop.ledger"})
        assert number == self.books.latest
        assert not self.has_ledger or ledger == self.books.states[number].ledger
        assert stale == []
        self.seen.add(number)
        self._judge_history()
        self._judge_dimension()

    def lake(self):
        rows = Lake(self.story, "accounts", "disk/lake").replayed(COLUMNS)
        assert self.books.number_of(rows) == self.books.latest

    def _settled_look(self):
        """A server may still be committing for a run that has been killed."""
        looks = [None, self._look(self.warehouse.tables())]
        while hasattr(self.warehouse, "server") and looks[-1] != looks[-2]:
            looks.append(self._look(self.warehouse.tables()))
        return looks[-1]

    def _look(self, tables):
        """The state of the accounts, the ledger, and the models that differ from their SQL."""

        def rows(table, columns="*", where="1 = 1"):
            query = f"select {columns} from {table} where {where}"
            return self.warehouse.rows(query) if table in tables else []

        number = self.books.number_of(rows("shop.accounts", COLUMNS))
        ledger = Counter(rows("shop.ledger", "account, amount") if self.has_ledger else [])
        built = {name: (rows(name), sql) for name, sql in self.totals.items()}
        members = rows("mart.dim_account", "id, branch, balance", "_valid_to is null and id >= 0")
        built["mart.dim_account"] = (members, _MEMBERS)
        stale = [
            name
            for name, (found, sql) in built.items()
            if name in tables and Counter(found) != Counter(self.warehouse.rows(sql))
        ]
        return number, ledger, stale

    def _judge_history(self):
        history = History(self.warehouse, "accounts", COLUMNS)
        rows = [row for row, *_ in history.versions]
        assert len(set(rows)) == len(rows), "a version is doubled"
        numbers = [self.books.number_of(state) for state in history.states()]
        assert numbers == sorted(set(numbers))
        assert self.seen <= {0, *numbers}, "the history has lost a state"

    def _judge_dimension(self):
        members = defaultdict(list)
        versions = self.warehouse.rows("""
            select id, account_key, branch, _valid_from, _valid_to from mart.dim_account
            where account_key <> -1 order by account_key""")
        assert len({key for _, key, *_ in versions}) == len(versions)
        for id_, _, *version in versions:
            members[id_].append(version)
        for id_, past in members.items():
            for (before, _, end), (after, start, _) in pairwise(past):
                assert end < start or (end == start and before != after), f"{id_} is doubled"
