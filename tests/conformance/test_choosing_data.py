"""The project file chooses columns, rows and names, for the rows already loaded too."""

from tests.harness.patterns import traces
from tests.harness.shop import create_orders


def test_columns_and_names_follow_the_project_file(project, source, warehouse):
    source.sql("""
        create table "OrderLines" (
            "LineID" integer primary key, "UnitPrice" integer, addr1 text, "Secret" text);
        insert into "OrderLines" values (1, 10, 'High St', 'hush-1'), (2, 20, null, 'hush-2')""")

    def sync_with(**settings):
        project.configure({"shop.OrderLines": settings}, naming="snake_case")
        project.sync()
        assert [it.status for it in project.sync().tables.values()] == ["unchanged"]
        return sorted(warehouse.columns("shop.order_lines"))

    assert sync_with(columns=["Line*", "addr1"]) == ["addr1", "line_id"]

    renamed = {"rename": {"addr1": "street"}}
    assert sync_with(**renamed) == ["line_id", "secret", "street", "unit_price"]
    assert warehouse.rows(
        "select line_id, unit_price, street, secret from shop.order_lines order by 1"
    ) == [(1, 10, "High St", "hush-1"), (2, 20, None, "hush-2")]

    assert sync_with(exclude_columns=["SECRET"], **renamed) == ["line_id", "street", "unit_price"]
    assert traces(project, "hush-") == []

    assert sync_with(columns=["UnitPrice"]) == ["unit_price"]
    assert warehouse.contents("shop.order_lines") == [(10,), (20,)]


def test_a_row_that_leaves_the_filter_leaves_the_copy(project, source):
    create_orders(source)

    def ids():
        return sorted(row[0] for row in project.copy("orders"))

    project.configure({"shop.orders": {"where": "amount > 7 or id = 1 -- the first is special"}})
    project.sync()
    assert ids() == [1, 8, 9, 10]

    source.sql("""
        update orders set amount = null where id = 8;
        update orders set amount = 50 where id in (2, 9);
        update orders set item = 'unseen' where id = 3""")
    assert project.sync()["orders"].changes == (1, 1, 1)
    assert ids() == [1, 2, 9, 10]

    project.configure({"shop.orders": {"where": "id < 4"}})
    assert project.sync("--full")["orders"].changes == (1, 0, 2)
    assert ids() == [1, 2, 3]

    project.configure({"shop.orders": {"where": "no_such_column = 1"}})
    assert "no_such_column" in project.failed_sync()["orders"].problem
    assert ids() == [1, 2, 3]

    project.configure()
    assert project.sync()["orders"].changes == (7, 0, 0)
    project.assert_exact()


def test_a_query_runs_at_the_source_and_its_result_is_kept_exact(project, source, warehouse):
    source.sql("""
        create table regions (id integer primary key, name text);
        create table deals (id integer primary key, region integer, amount integer);
        insert into regions values (1, 'north'), (2, 'south'), (3, null);
        insert into deals values (1, 1, 10), (2, 1, 5), (3, 2, 7), (4, 3, 1)""")
    joined = "from deals d join regions r on r.id = d.region"

    def configure(sql):
        revenue = {"sql": sql, "key": ["name"], "as": "mart.revenue"}
        project.configure({"shop.revenue": revenue}, exclude=["deals", "regions"])

    configure(f"select r.name, sum(d.amount) as amount {joined} group by r.name;")
    project.sync()
    assert project.copies() == ["mart.revenue"]
    assert warehouse.contents("mart.revenue") == [("north", 15), ("south", 7), (None, 1)]

    source.sql("update deals set region = 3 where id = 3")
    assert project.sync()["revenue"].changes == (0, 1, 1)
    assert project.sync()["revenue"].status == "unchanged"

    configure(f"select r.name, sum(d.amount) as amount, count(*) as deals {joined} group by r.name")
    project.sync()
    assert warehouse.contents("mart.revenue") == [("north", 15, 2), (None, 8, 2)]

    configure(f"select r.name, d.amount {joined}")
    assert "name = north" in project.failed_sync()["revenue"].problem
    assert warehouse.contents("mart.revenue") == [("north", 15, 2), (None, 8, 2)]


def test_naming_that_comes_later_renames_the_copy_and_its_history(project, source, warehouse):
    source.sql("""
        create table "Notes" ("NoteID" integer primary key, "Body" text);
        insert into "Notes" values (1, 'a')""")
    project.configure({"shop.*": {"history": True}})
    project.sync()
    project.configure({"shop.*": {"history": True}}, naming="snake_case")

    assert [it.target for it in project.report("plan").tables.values()] == ["shop.notes"]
    project.sync()

    assert project.copies() == ["shop.notes", "shop.notes__history"]
    assert list(warehouse.columns("shop.notes")) == ["note_id", "body"]
    assert warehouse.rows("select note_id, body from shop.notes__history") == [(1, "a")]
