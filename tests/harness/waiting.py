"""Waiting on a condition. The deadline only turns a hang into a failure."""

import time

DEADLINE_SECONDS = 90


def wait_until(condition, what, pause=0.005):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
