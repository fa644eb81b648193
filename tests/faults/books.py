"""Seeded transactions on two small tables, with every state that they have passed through."""

from collections import Counter
from typing import NamedTuple

TABLES = """
    create table accounts (
        id integer primary key, branch integer, balance integer, note varchar(200), version integer
    );
    create table ledger (account integer, amount integer)"""
_ACCOUNTS = 120


class Account(NamedTuple):
    id: int
    branch: int | None
    balance: int
    note: str
    version: int  # The transaction that wrote it, so no row ever returns to an earlier value.


class State(NamedTuple):
    accounts: frozenset
    ledger: Counter


class Books:
    """No two states have the same accounts. The first is empty."""

    def __init__(self, chance):
        self.chance = chance
        self.states = [State(frozenset(), Counter())]
        self._accounts = {}
        self._ledger = Counter()

    @property
    def latest(self):
        return len(self.states) - 1

    def number_of(self, accounts):
        """Which state has just these accounts, each of them once."""
        rows = frozenset(accounts)
        assert len(rows) == len(accounts), "an account is doubled"
        gaps = [state.accounts ^ rows for state in self.states]
        nearest = min(gaps, key=len)
        assert not nearest, f"the source never had these rows; {gaps.index(nearest)} is nearest"
        return gaps.index(nearest)

    def change(self):
        """Moves to a new state. Gives the statements that do the same."""
        if not self._accounts:
            statements = [self._open(id_) for id_ in range(_ACCOUNTS)]
        else:
            steps = [self._reopen, self._close, self._renumber, self._settle, self._pay_interest]
            chosen = self.chance.choices(steps, [5, 5, 3, 3, 1], k=self.chance.randint(0, 4))
            statements = [step() for step in chosen]
        statements += [self._pay() for _ in range(3)]
        self.states.append(State(frozenset(self._accounts.values()), +self._ledger))
        return statements

    def _some_id(self):
        return self.chance.choice(sorted(self._accounts))

    def _free_id(self):
        return self.chance.choice(sorted(set(range(2 * _ACCOUNTS)) - self._accounts.keys()))

    def _open(self, id_):
        note = self.chance.randbytes(80).hex()
        self._accounts[id_] = Account(id_, id_ % 4, 10, note, len(self.states))
        return f"insert into accounts values {tuple(self._accounts[id_])}"

    def _reopen(self):
        return self._open(self._free_id())

    def _close(self):
        return f"delete from accounts where id = {self._accounts.pop(self._some_id()).id}"

    def _update(self, id_, **values):
        values["version"] = len(self.states)
        account = self._accounts.pop(id_)._replace(**values)
        self._accounts[account.id] = account
        changes = ", ".join(f"{name} = {value}" for name, value in values.items())
        return f"update accounts set {changes.replace('None', 'null')} where id = {id_}"

    def _renumber(self):
        return self._update(self._some_id(), id=self._free_id())

    def _pay(self):
        id_, amount = self._some_id(), self.chance.randint(1, 3)
        branch = self.chance.choice([None, 0, 1, 2, 3])
        self._ledger[id_, amount] += 2
        update = self._update(id_, branch=branch, balance=self._accounts[id_].balance + amount)
        return f"{update}; insert into ledger values ({id_}, {amount}), ({id_}, {amount})"

    def _settle(self):
        amount = self.chance.randint(1, 3)
        self._ledger = Counter({row: n for row, n in self._ledger.items() if row[1] != amount})
        return f"delete from ledger where amount = {amount}"

    def _pay_interest(self):
        for id_, account in list(self._accounts.items()):
            self._update(id_, balance=account.balance + 1)
        return f"update accounts set balance = balance + 1, version = {len(self.states)}"
