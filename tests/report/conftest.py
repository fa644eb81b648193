from contextlib import closing

import pytest

from tests.harness.browser import Browser
from tests.harness.receivers import Webhook


@pytest.fixture
def webhook():
    with closing(Webhook()) as receiver:
        yield receiver


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("chromium"))) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.call("Page.navigate", url="about:blank")
    chromium.complaints.clear()
    chromium.requests.clear()
    return chromium
