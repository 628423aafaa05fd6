import os
import shutil
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import count
from urllib.parse import urlencode

import pytest

from memoryd import Client
from tests.processes import running_server

# `make test-browser` installs Playwright, and fails if it then finds no test.
collect_ignore_glob = [] if find_spec("playwright") else ["test_*.py"]

PATIENCE_MS = 30_000
_users = count()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    found = (shutil.which(name) for name in (os.environ.get("CHROMIUM", "chromium"), "chromium-browser"))
    executable = next(filter(None, found), None)
    assert executable, "Install Chromium, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        yield browser


@contextmanager
def serving(folder, **settings):
    """It outlives a test, so it needs a home and an environment of its own."""
    (folder / "memory.yml").write_text("memory:\n  stale_grace_days: 1000\n")
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.upper().startswith("MEMORY_")]:
                patch.delenv(name)
            patch.setenv("HOME", str(folder))
            started = running_server(config=folder / "memory.yml", state_dir=folder / "state", **settings)
            running = stack.enter_context(started)
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One for most tests, which keep apart by each having a user of their own."""
    with serving(tmp_path_factory.mktemp("web")) as running:
        yield running


@pytest.fixture(scope="session")
def locked_server(tmp_path_factory):
    """The same for tests of keys. Its `http` is the administrator's."""
    with serving(tmp_path_factory.mktemp("locked"), api_key="right-key") as running:
        running.http.headers["Authorization"] = "Bearer right-key"
        yield running


@pytest.fixture
def user():
    return f"user-{next(_users)}"


@pytest.fixture
def agent(server, user):
    with Client(server.url, user=user, project="shop") as client:
        yield client


@pytest.fixture
def refusals():
    """The statuses that the test means to provoke, each of which the browser logs as an error."""
    return set()


@pytest.fixture(scope="session")
def tab(browser):
    """Shared, because opening one costs as much as a short test."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def page(tab, refusals):
    """Fails the test on any error in the console, which is also where a breach of the security policy goes."""
    faults = []
    listeners = {
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "pageerror": lambda error: faults.append(str(error)),
    }
    tab.set_viewport_size({"width": 1280, "height": 800})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")  # so that the next test loads the page afresh
    assert [fault for fault in faults if not any(f"status of {status}" in fault for status in refusals)] == []


@pytest.fixture
def visit(page, server, user):
    return lambda path="", **params: page.goto(
        f"{server.url}/#/{path}?{urlencode({'user': user, 'project': 'shop'} | params)}"
    )
