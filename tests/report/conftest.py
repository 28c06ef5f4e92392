import functools

import pytest

from tests.support import browser


# Not for the whole session: Playwright holds this thread's event loop while it is open.
@pytest.fixture(scope="module")
def visit():
    with browser.chromium() as chromium:
        yield functools.partial(browser.visit, chromium)
