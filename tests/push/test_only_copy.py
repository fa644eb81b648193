"""A push table is the only copy of its rows: no command and no change of settings loses them."""

from contextlib import closing

import pytest

from tests.harness.patterns import MASK_KEY, hashed, read_parquet
from tests.harness.run import KILLED
from tests.harness.sqlite_database import SqliteDatabase
from tests.push.conftest import SALES

embedded = pytest.mark.warehouses("duckdb")
both = pytest.mark.warehouses("duckdb", "postgres")
TEA = (1, "tea", 2)


def typed(**types):
    return SALES["types"] | types


def refusal(till):
    return till.folder.failed_sync().tables["till.sales"].problem


@both
@pytest.mark.long
def test_commands_that_reload_or_repair_leave_it_alone(till):
    till.push("id,item,qty", "1,tea,2")
    till.folder.sync("--full", "--allow-deletes")
    till.folder.report("verify", "--repair")
    assert "only copy" in till.folder.run("rollback", "till.sales").expect(1).output
    assert till.rows() == [TEA]


@both
def test_deleted_keys_stay_buried_through_new_types_names_and_masks(till):
    till.settings["mask_key"] = MASK_KEY
    till.configure(sequence="qty")
    till.push("id,item,qty,_delete", "1,tea,2,", "77123,,8,true")
    late = ("id,item,qty", "77123,late,7")
    wider = {"sequence": "qty", "types": typed(id="text", qty="bigint"), "rename": {"qty": "n"}}
    for settings in (wider, wider | {"mask": {"id": "hash"}}):
        till.configure(**settings)
        assert till.push(*late).changes == (0, 0, 0)

    assert till.rows("select id, item, n from till.sales") == [(hashed(1), "tea", 2)]
    assert not any("77123" in repr(till.warehouse.contents(it)) for it in till.warehouse.tables())


@both
@pytest.mark.long
def test_a_narrower_key_still_finds_its_rows(till):
    till.configure(types=typed(id="text"))
    till.push("id,item,qty", "1,tea,2", "a,jam,1")
    till.configure()
    till.push("id,qty", "1,5")
    assert till.rows() == [("1", "tea", 5), ("a", "jam", 1)]


@embedded
def test_a_refused_push_buries_nothing_and_fails_no_table(till):
    till.configure(sequence="qty", after="select error('no') from till.sales where item = 'bad'")
    till.push("id,item,qty,_delete", "1,bad,1,", "2,,8,true", status=1)
    assert till.folder.report("status").tables["till.sales"].state == "ok"
    assert till.push("id,item,qty", "2,jam,7").changes == (1, 0, 0)


@embedded
@pytest.mark.long
def test_a_key_that_its_rows_do_not_bear_is_refused(till):
    till.push("id,item,qty", "1,tea,2", "2,tea,")
    for key, fault in (("item", "is not unique"), ("qty", "NULL in the key")):
        till.configure(key=[key])
        assert fault in refusal(till)

    till.configure(key=["id", "item"])
    till.push("id,item,qty", "1,jam,3", "2,tea,4")
    assert till.rows() == [(1, "jam", 3), TEA, (2, "tea", 4)]


@embedded
def test_hashes_that_later_pushes_would_not_match_are_refused(till):
    till.settings["mask_key"] = MASK_KEY
    till.configure(mask={"id": "hash", "qty": "hash"})
    till.push("id,item,qty", "1,tea,2")

    till.configure(mask={"qty": "hash"})
    assert "under another mask" in refusal(till)
    till.settings["mask_key"] = "a-mistyped-key-of-the-masks"
    till.configure(mask={"id": "hash", "qty": "hash"})
    assert "mask_key is not the one" in refusal(till)

    till.settings["mask_key"] = MASK_KEY
    till.configure(mask={"id": "hash"})
    till.folder.sync()
    assert till.rows("select id, qty, qty__old from till.sales") == [(hashed(1), None, hashed(2))]


@embedded
def test_rows_that_were_marked_as_deleted_do_not_come_back_without_the_mark(till):
    till.configure(deletes="soft")
    till.push("id,item,qty", "1,tea,2", "2,jam,1")
    till.push("id,_delete", "2,true")
    assert till.rows("select id from till.sales where _deleted_at is not null") == [(2,)]

    till.configure()
    till.folder.sync()
    assert till.rows() == [TEA]


@embedded
def test_neither_another_name_nor_another_source_takes_its_place(till):
    till.push("id,item,qty", "1,tea,2")
    till.configure(**{"as": "till.sold"})
    assert "its rows are in till.sales" in refusal(till)

    with closing(SqliteDatabase(till.folder.path / "till.db")) as other:
        other.sql("create table sales (id integer primary key, item text, qty integer)")
        other.insert("sales", [(9, "oil", 1)])
    till.folder.write(f"sources: {{till: till.db}}\nwarehouse: {till.warehouse.url}")
    assert "only copy" in refusal(till)
    assert till.rows() == [TEA]


@embedded
@pytest.mark.long
def test_a_table_that_is_dropped_starts_again(till):
    till.configure(sequence="qty", history=True)
    till.push("id,item,qty,_delete", "1,tea,2,", "2,,8,true")
    till.warehouse.sql("drop table till.sales")
    till.push("id,item,qty", "2,jam,1")

    assert till.rows() == [(2, "jam", 1)]
    assert till.rows("select id from till.sales__history where _valid_to is null") == [(2,)]


@embedded
@pytest.mark.long
def test_a_lake_in_another_folder_starts_with_every_row(till):
    for lake, row in (("first", "1,tea,2"), ("second", "2,jam,1")):
        till.configure(lake=lake)
        till.push("id,item,qty", row)
    assert sorted(read_parquet(till.folder.path / "second/till/sales/*", "id")) == [(1,), (2,)]


@pytest.mark.warehouses("postgres")
def test_a_kill_amid_a_new_mask_lets_no_direct_write_in(till):
    till.push("id,item,qty", "1,tea,2")
    till.configure(mask={"item": "redact"})
    till.folder.run("sync", failpoint="before_publish:kill").expect(KILLED)

    with pytest.raises(Exception, match="takes no direct writes"):
        till.warehouse.sql("insert into till.sales (id, item) values (2, 'secret')")
    assert till.rows() == [(1, "[redacted]", 2)]
