"""What can befall a story. Each fault goes on until it has really struck, and heals nothing."""

import signal
import warnings
from contextlib import contextmanager, nullcontext
from functools import partial
from urllib.parse import urlsplit

from tests.faults.backups import back_up
from tests.harness.disk import NO_MOUNTS, can_mount, small_disk
from tests.harness.proxy import Proxy
from tests.harness.run import KILLED
from tests.harness.serve import Serve
from tests.harness.waiting import wait_until

_MOST_TRIES = 30


def _until_it_strikes(attempt):
    assert any(attempt() for _ in range(_MOST_TRIES)), "the fault never struck"


def _kill_at_a_failpoint(story):
    failpoint = story.some_failpoint()
    with story.running(failpoint=f"{failpoint}:kill") as run:
        struck = story.end(run, KILLED).status == KILLED
    if not struck:
        story.missed(failpoint)
    story.tally["kills at failpoints"] += struck
    return struck


def _kill_at_random(story):
    with story.running() as run:
        story.way.change()
        story.wait_a_part_of_a_run()
        run.send(signal.SIGKILL)
        struck = story.end(run, KILLED).status == KILLED
    story.seconds *= 1 if struck else 0.8
    story.tally["kills at random moments"] += struck
    return struck


def _kill_a_follower(story):
    with Serve(story) as serve:
        for _ in range(story.chance.randint(1, 3)):
            story.way.change()
            story.wait_a_part_of_a_run()
        serve.run.send(signal.SIGKILL)
        serve.run.finish().expect(KILLED)
    story.tally["kills of serve"] += 1
    return True


def kills(story, count):
    ways = [_kill_at_a_failpoint, _kill_at_random] * 5 + [_kill_a_follower] * story.way.is_followed
    for _ in range(count):
        _until_it_strikes(lambda: story.chance.choice(ways)(story))


def _restart(story, server):
    """Cleanly, or by a crash that loses no commit."""
    crash = story.chance.random() < 0.5
    if server.engine == "mysql":
        server.execute("flush engine logs")
    server.stop(crash=crash)
    server.start()


def restart(story, database):
    with story.in_mid_run() as (run, go_on):
        _restart(story, database.server)
        go_on()
        story.end(run, 1)


@contextmanager
def _through_a_proxy(story, database):
    url, port = database.url, urlsplit(database.url).port
    with Proxy(port) as proxy:
        database.url = url.replace(f":{port}/", f":{proxy.port}/")
        story.configure(**({"timeout": "1s"} if database is story.way.source else {}))
        yield proxy
    database.url = url
    story.configure()


def network(story, database, how):
    """In the midst of any packet of a run."""
    with _through_a_proxy(story, database) as proxy:
        packets = 300

        def attempt():
            nonlocal packets
            before, share = proxy.packets, story.chance.choice([0, 0.5, 1])
            proxy.fail_in_packet(how, before + story.chance.randint(1, packets), share)
            with story.running() as run:
                story.end(run, 1)
            packets = proxy.packets - before
            return proxy.faults > 0

        _until_it_strikes(attempt)


def full_disk(story, on_server=False):
    """With less room each time, until a run fails."""
    rooms = iter([story.chance.randrange(1 << bits) for bits in (19, 17, 15, 13)] + [0] * 3)
    for room in rooms:
        wrapper = () if on_server else small_disk(room)
        with (
            story.warehouse.disk.with_room(room) if on_server else nullcontext(),
            story.running(wrapper=wrapper) as run,
        ):
            result = story.end(run, 1)
        if result.status == 1:
            # PostgreSQL gives no cause where a new session cannot write its cache.
            assert "space" in result.output or "could not write init file" in result.output
            return
    raise AssertionError("the disk never filled")


def two_runs(story):
    """The second waits for the first, or gives up and says why. The first may die meanwhile."""
    with story.in_mid_run() as (first, go_on), story.running() as second:
        story.wait_a_part_of_a_run()
        if story.chance.random() < 0.3:
            first.send(signal.SIGKILL)
        go_on()
        results = [story.end(first, 1, KILLED), story.end(second, 1)]
    for result in results:
        assert result.status != 1 or "PID" in result.output or "lock" in result.output


def older_backup(story):
    """The source has been told by then that it may forget what came after the backup."""
    kills(story, 1)
    story.inspect()
    restore = back_up(story)
    then = story.confirmed, story.together, set(story.audit.seen)
    story.heal()
    kills(story, 1)
    restore()
    story.confirmed, story.together, story.audit.seen = then


def trouble_under_serve(story, databases):
    """A follower catches up by itself after a restart, and after a cut."""

    def catches_up(serve):
        story.way.change()
        versions = "select max(version) from shop.accounts"

        def has_it():
            assert not serve.run.has_ended()
            if story.warehouse.engine == "duckdb":
                return [str(story.books.latest)] in serve.query(versions)
            exists = "shop.accounts" in story.warehouse.tables()
            return exists and story.warehouse.value(versions) == story.books.latest

        try:
            wait_until(has_it, "serve has caught up", pause=0.1)
        except AssertionError as failure:
            failure.add_note(serve.log)
            raise

    database = story.chance.choice(databases)
    with _through_a_proxy(story, database) as proxy, Serve(story) as serve:
        catches_up(serve)
        _restart(story, database.server)
        catches_up(serve)
        proxy.fail_in_packet("cut", proxy.packets + story.chance.randint(2, 30), 0.5)
        while not proxy.faults:
            catches_up(serve)
        catches_up(serve)
        serve.stop()
    story.together = False


def faults_for(story):
    """By name, all but kills. A server that the tests did not start is left alone."""
    warehouse = story.warehouse
    faults = {"two runs at once": two_runs}
    own_servers = []
    for side, database in (("source", story.way.source), ("warehouse", warehouse)):
        if hasattr(database, "server"):
            own_servers.append(database)
            faults[f"{side} restarts"] = partial(restart, database=database)
            for how in ("cut", story.chance.choice(["stall", "partition"])):
                faults[f"{side} connection: {how}"] = partial(network, database=database, how=how)
    if story.way.is_followed and own_servers:
        faults["trouble under serve"] = partial(trouble_under_serve, databases=own_servers)
    if warehouse.engine == "duckdb" or warehouse in own_servers:
        faults["older backup"] = older_backup
    if not can_mount():
        warnings.warn(f"no disk is filled: {NO_MOUNTS}", stacklevel=1)
    elif warehouse.engine == "duckdb" or story.has_lake:
        faults["full disk"] = full_disk
    if getattr(warehouse, "disk", None):
        faults["full disk of the server"] = partial(full_disk, on_server=True)
    return faults
