import pytest
from playwright.sync_api import sync_playwright
from tests.e2e.site import Site


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.close()
    assert [name for name in site.processes if "Traceback" in site.log(name)] == []


@pytest.fixture
def page(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, errors = browser.new_page(viewport={"width": 1400, "height": 900}), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert errors == []
