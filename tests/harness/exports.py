"""A folder of files as people and programs save them."""

from contextlib import closing

import duckdb


class Exports:
    """A folder that the tests fill byte by byte."""

    def __init__(self, path):
        self.path = path
        self.url = f"file:{path}"
        path.mkdir()

    def put(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def export(self, name, select, options=""):
        with closing(duckdb.connect(config={"threads": 1})) as connection:
            connection.execute(f"copy ({select}) to '{self.put(name, '')}' {options}")
        return self.path / name
