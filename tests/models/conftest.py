import pytest

from tests.harness.mart import Mart


@pytest.fixture
def mart(project):
    return Mart(project)


@pytest.fixture
def shop(mart):
    """Three customers and four orders."""
    mart.source.sql("""
        create table customers (id integer primary key, name text, city varchar(20));
        create table orders (
            id integer primary key, customer_id integer, ordered_at timestamp,
            amount numeric(9, 2));
        insert into customers values (1, 'Ada', 'Oslo'), (2, 'Bo', 'Oslo'), (3, 'Cy', 'Rome');
        insert into orders values (1, 1, '2026-01-10 10:00', 10), (2, 1, '2026-03-10 10:00', 20),
            (3, 2, '2026-01-11 23:30', 30), (4, 3, '2026-02-01 00:00', 40)""")
    return mart
