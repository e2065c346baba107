import os
import shutil

import pytest
from hypothesis import settings

# Test processes run in parallel, so each uses one BLAS thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest.register_assert_rewrite("tests.factories")

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


# Playwright runs an event loop in the main thread, which must end before tests of other modules start.
@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable_path:
        pytest.skip("chromium is not on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def page(browser):
    """A browser tab. The test fails on an uncaught exception, or on a request for anything but a file."""
    tab = browser.new_page(viewport={"width": 1400, "height": 900})
    errors, urls = [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: urls.append(request.url))
    yield tab
    tab.close()
    assert errors == []
    assert [url for url in urls if not url.startswith("file:")] == []
