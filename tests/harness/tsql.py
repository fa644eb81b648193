"""Rewrites the SQL of the shared tests, which is PostgreSQL's and SQLite's, as T-SQL.

It knows only the forms that those tests use. Texts and quoted names are left as they are.
"""

import re

_QUOTED = re.compile(r"""N?'(?:[^']|'')*'|"(?:[^"]|"")*\"""")
_NAME = r"[\w.\0]+"
_EXACT = "collate Latin1_General_BIN2"

_TYPES = [
    (r"(?<=[\w\0] )text\b", "nvarchar(max)"),
    (r"(?<=[\w\0] )boolean\b", "bit"),
    (r"(?<=[\w\0] )timestamptz\b", "datetimeoffset"),
    (r"(?<=[\w\0] )timestamp\b", "datetime2"),
]
_FORMS = [
    (r"\badd column\b", "add"),
    (r"\bnow\(\)", "sysdatetimeoffset()"),
    (r"\bbackup\b", "[backup]"),
    (r"\btrue\b", "1"),
    (r"\bfalse\b", "0"),
    (r"\|\|", "+"),
    # A default fills the rows that are there only if the column takes no NULL.
    (r"^(alter table \S+ add \S+ \S+) (default \S+)$", r"\1 not null \2"),
    (r"^create table (\S+) as (select .*?) from\b", r"\2 into \1 from"),
    (rf"^alter table ({_NAME}) rename to (\w+)$", r"exec sp_rename '\1', '\2', 'OBJECT'"),
    (
        rf"^alter table ({_NAME}) rename column (\w+) to (\w+)$",
        r"exec sp_rename '\1.\2', '\3', 'COLUMN'",
    ),
    (r", (\w+ is null) from\b", r", cast(iif(\1, 1, 0) as bit) from"),
    (r"^drop index shop\.mine$", "drop index mine on shop.orders"),
    (r"^begin$", "begin transaction"),
    (r"^savepoint (\w+)$", r"save transaction \1"),
    (r"^rollback to (\w+)$", r"rollback transaction \1"),
    (r"^release \w+$", "select 1"),
]


def statements(script):
    """Each statement of the script on its own, as CREATE VIEW and CREATE SCHEMA must be."""
    quoted = []

    def hide(match):
        quoted.append(("N" if match[0][0] == "'" and not match[0].isascii() else "") + match[0])
        return f"\0{len(quoted) - 1}\0"

    for statement in filter(None, map(str.strip, _QUOTED.sub(hide, script).split(";"))):
        if re.match(r"(create|alter) table", statement):
            for pattern, spelling in _TYPES:
                statement = re.sub(pattern, spelling, statement)
            if re.search(r"primary key|unique|\bcode\b", statement):
                statement = _with_short_keys(statement)
        for pattern, spelling in _FORMS:
            statement = re.sub(pattern, spelling, statement, flags=re.DOTALL)
        yield re.sub(r"\0(\d+)\0", lambda match: quoted[int(match[1])], statement)


def _with_short_keys(statement):
    """No index takes nvarchar(max)."""
    listed = re.findall(r"(?:primary key|unique) \((.*?)\)", statement)
    names = {"code", *re.findall(r"\w+", " ".join(listed))}
    names |= set(re.findall(r"(\w+) nvarchar\(max\)[^,]*(?:primary key|unique)", statement))
    keys = rf"\b({'|'.join(names)}) nvarchar\(max\)"
    return re.sub(keys, rf"\1 nvarchar(200) {_EXACT}", statement)
