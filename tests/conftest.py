import os
import shutil

import pytest
from hypothesis import settings

from oddleaf.kernels import jit

jit.PATIENCE = 0  # Tests run machine code; kernels/test_interpreted.py compares it with Python.

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def save(content, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="module")
def browser():
    """Chromium; or the Firefox that ODDLEAF_FIREFOX names, as `make browsers` does."""
    firefox = os.environ.get("ODDLEAF_FIREFOX")
    program = firefox or shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None and not os.environ.get("ODDLEAF_REQUIRE_BROWSER"):
        pytest.skip("the pages are tested in Chromium, and there is none on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if firefox:
            # Playwright loses track of a page that Back takes from memory, so Back reloads it.
            reloading = {"browser.sessionhistory.max_total_viewers": 0}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=reloading
            )
        else:
            yield playwright.chromium.launch(executable_path=program or "chromium")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker("browser")
