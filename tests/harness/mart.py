"""A project with models, and the ways that tests look at them."""

from collections import Counter


class Mart:
    def __init__(self, project):
        self.project = project
        self.source = project.source
        self.warehouse = project.warehouse
        self.models = {}
        self.tables = {}

    def define(self, tables=None, **models):
        """Adds or replaces models of the schema mart; None removes one."""
        self.models |= {f"mart.{name}": settings for name, settings in models.items()}
        self.models = {name: settings for name, settings in self.models.items() if settings}
        self.tables |= tables or {}
        self.project.settings["models"] = self.models
        self.project.configure({"shop.*": {"max_deletes": "100%"}, **self.tables})

    def sync(self, *arguments, status=0):
        """The report on each model, by its short name."""
        return self.report("sync", *arguments, status=status)

    def report(self, *arguments, status=0):
        tables = self.project.report(*arguments, status=status).tables
        return {name.removeprefix("mart."): table for name, table in tables.items()}

    def rows(self, query):
        return sorted(self.warehouse.rows(query), key=repr)

    def assert_equal_to_sql(self, *names):
        """Judges plain models by what the warehouse's own client makes of their SQL."""
        __tracebackhide__ = True
        for name in names:
            wanted = Counter(self.warehouse.rows(self.models[f"mart.{name}"]["sql"]))
            found = Counter(self.warehouse.rows(f"select * from mart.{name}"))
            assert found == wanted, f"{name} lacks {wanted - found} and has {found - wanted}"
