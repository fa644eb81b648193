"""Rows that reach a push table from a file, a pipe or a request."""

import gzip
import json
import random
from contextlib import closing

import duckdb
import pytest

from tests.harness.serve import LISTEN, TOKEN, Serve
from tests.harness.shop import add_orders, create_orders
from tests.harness.sqlite_database import SqliteDatabase
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.warehouses("duckdb", "postgres", "sqlserver")
embedded = pytest.mark.warehouses("duckdb")


def test_rows_are_written_by_key_and_a_repeat_changes_nothing(till):
    assert till.push("id,item,qty", "1,tea,2", "2,jam,1", "1,tea,3").changes == (2, 0, 0)
    feed = ("id,qty,_delete", "1,4,", "2,,true", "3,9,false", "7,,true")

    assert till.push(*feed).changes == (1, 1, 1)
    assert till.push(*feed).changes == (0, 0, 0)
    assert till.rows() == [(1, "tea", 4), (3, None, 9)]


def test_a_member_left_out_keeps_its_value_and_null_clears_it(till):
    till.push("id,item,qty", "1,tea,2", "2,jam,1", "3,oil,5")
    till.push(
        {"id": 1, "qty": 3},
        {"id": 2, "item": None},
        {"id": 3, "_delete": True},
        {"id": 3, "qty": 6},
    )
    assert till.rows() == [(1, "tea", 3), (2, None, 1), (3, None, 6)]


def test_a_sequence_keeps_late_rows_out_even_after_a_delete(till):
    till.configure(sequence="qty")
    till.push("id,item,qty,_delete", "1,new,5,", "1,old,4,", "2,,8,true")
    till.push("id,item,qty", "1,older,3", "2,late,7")
    assert till.rows() == [(1, "new", 5)]

    till.push("id,item,qty", "2,back,9")
    assert till.rows() == [(1, "new", 5), (2, "back", 9)]


@pytest.mark.warehouses("duckdb", "postgres")
def test_random_pushes_equal_their_rows_applied_one_by_one(till):
    draw = random.Random(6)
    wanted = {}
    for _ in range(5):
        rows = []
        for _ in range(40):
            row = {"id": draw.randrange(12)}
            if draw.random() < 0.25:
                wanted.pop(row["id"], None)
                row["_delete"] = True
            else:
                values = {"item": draw.choice(["a", "b", None]), "qty": draw.randrange(5)}
                row |= {name: value for name, value in values.items() if draw.random() < 0.6}
                wanted[row["id"]] = wanted.get(row["id"], {"item": None, "qty": None}) | row
            rows.append(row)
        till.push(*rows)
        assert set(till.rows()) == {(id_, it["item"], it["qty"]) for id_, it in wanted.items()}


@embedded
def test_each_format_comes_from_a_file_or_a_pipe(till):
    path = till.folder.path
    duckdb.sql(f"copy (select 1 id, 'tea' item, 2 qty) to '{path}/a.parquet'")
    (path / "b.csv.gz").write_bytes(gzip.compress("\ufeffID;Item;Qty\r\n2;thé;1\r\n".encode()))
    (path / "c").write_text('{"id": 3, "item": "oil", "qty": 5}\n')
    wanted = [(1, "tea", 2), (2, "thé", 1), (3, "oil", 5)]
    for name in ("a.parquet", "b.csv.gz", "c"):
        till.folder.run("push", "till.sales", name).expect(0)
    assert till.rows() == wanted

    till.push("id,_delete", "1,true", "2,true", "3,true")
    for name in ("a.parquet", "b.csv.gz", "c"):
        pipe = ("sh", "-c", f'cat {name} | "$0" "$@"')
        till.folder.run("push", "till.sales", "-", wrapper=pipe).expect(0)
    assert till.rows() == wanted


@embedded
def test_a_bad_push_names_its_fault_and_changes_nothing(till):
    till.push("id,item,qty", "1,tea,2")
    for rows, fault in [
        (("id,qty", "1,5", ",6"), "row 2 has no id"),
        (("id,qyt", "1,5"), "Did you mean qty?"),
        (("id,qty", "1,5", "2,many"), "many"),
    ]:
        assert fault in till.push(*rows, status=1).problem
    assert till.rows() == [(1, "tea", 2)]
    assert "till.sales?" in till.folder.run("push", "till.sale", "rows.csv").expect(2).stderr


@pytest.mark.warehouses("duckdb", "postgres")
def test_masks_history_and_models_go_with_a_push(till):
    till.settings["models"] = {"mart.sold": {"sql": "select sum(qty) as qty from till.sales"}}
    till.configure(mask={"item": "nullify"}, history=True)
    till.push("id,item,qty", "1,secret,2", "2,secret,1")
    till.push("id,qty", "1,5")

    assert till.rows() == [(1, None, 5), (2, None, 1)]
    assert till.rows("select qty from till.sales__history where id = 1") == [(2,), (5,)]
    assert till.rows("select qty from mart.sold") == [(6,)]
    assert not any(table.status == "synced" for table in till.folder.sync().tables.values())
    till.folder.report("verify")
    till.folder.report("check")
    assert till.folder.report("plan").tables["till.sales"].method == "push"


@pytest.mark.warehouses("duckdb", "postgres")
def test_serve_answers_a_push_once_it_is_durable(till):
    till.settings["serve"] = LISTEN
    till.configure()
    with Serve(till.folder) as serve:
        url = "/api/push/till.sales"
        assert serve.request(url, b"id,item\n1,tea\n").status == 401
        assert serve.request(url, b"id,item\n,tea\n", TOKEN).status == 400
        assert serve.request(url + "s", b"id,item\n1,tea\n", TOKEN).status == 400
        too_big = serve.request(url, b"id\n", TOKEN, Content_Length=str(2**30 + 1))
        assert (too_big.status, "1 GB at most" in too_big.text) == (400, True)
        assert till.push("id,item,qty", "2,jam,1").changes == (1, 0, 0)
        answer = serve.request(url, b'{"id": 1, "item": "tea"}', TOKEN)
    assert json.loads(answer.text)["tables"][0]["inserted"] == 1
    assert till.rows() == [(1, "tea", None), (2, "jam", 1)]


@pytest.mark.warehouses("duckdb", "postgres")
@pytest.mark.long
def test_pushes_and_a_followed_table_meet_in_one_model(till):
    with closing(SqliteDatabase(till.folder.path / "shop.db")) as shop:
        create_orders(shop, 1)
        sql = "select o.id, s.qty from shop.orders o join till.sales s on s.id = o.id"
        till.settings["sources"]["shop"] = shop.url
        till.settings |= {"serve": LISTEN, "models": {"mart.sold": {"sql": sql, "key": ["id"]}}}
        till.configure({"shop.orders": {"changes": "trigger"}})
        till.folder.sync()

        def sold():
            if till.warehouse.engine == "duckdb":
                return int(serve.query("select count(*) from mart.sold")[1][0])
            return till.warehouse.value("select count(*) from mart.sold")

        with Serve(till.folder) as serve:
            for id_ in range(2, 6):
                add_orders(shop, [id_])
                rows = f"id,qty\n{id_ + 1},1\n".encode()
                assert serve.request("/api/push/till.sales", rows, TOKEN).status == 200
            assert serve.request("/api/push/till.sales", b"id\nx\n", TOKEN).status == 400
            add_orders(shop, [6])
            wait_until(lambda: sold() == 4, "the model has every pair")
            serve.stop()
    assert till.rows("select * from mart.sold") == [(id_, 1) for id_ in range(3, 7)]
