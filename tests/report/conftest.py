import os

import pytest

import lsa_dask
from benchmarks import chromium
from tests.cli.conftest import cli  # noqa: F401
from tests.report.support import AWKWARD, BANKS, DEMO, awkward_table


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Of several parts, and with dimensions on both the fine grids and the coarse."""
    folder = tmp_path_factory.mktemp("report") / "demo"
    return lsa_dask.fit(DEMO, folder, 14, keep=["label", "split"], shard_size="8kB", tol=1e-6)


@pytest.fixture(scope="session")
def banks(tmp_path_factory):
    return lsa_dask.fit(BANKS, tmp_path_factory.mktemp("report") / "banks", 2, keep="label")


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "<i>{{7*7}}"
    return lsa_dask.fit(awkward_table(), folder, 3, preset="raw", text="text", keep=AWKWARD[:2])


@pytest.fixture(scope="session")
def sampled_page(demo, tmp_path_factory):
    page = tmp_path_factory.mktemp("report") / "demo.html"
    demo.report(page, sample=120, with_=demo.discriminant("label"))
    return page


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright runs an event loop in this thread, which other tests must not find."""
    if not (path := chromium.find()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium: run .ci/install-browser")
    with chromium.launch(path) as launched:
        yield launched


class Tab:
    def __init__(self, page):
        self.page = page

    def choose(self, **controls):
        for name, label in controls.items():
            if name == "find":
                self.page.fill("#find", label)
            else:
                self.page.select_option(f"#{name}", **{"index" if isinstance(label, int) else "label": label})
        self.settle()

    def settle(self):
        self.page.evaluate("report.settled().then(() => report.views.map.runAsync()).then(() => {})")

    def drawn(self, mark, fields):
        """Those expressions over each item `m` of one of the map's marks."""
        return self.page.evaluate(f"(report.views.map.data('{mark}') ?? []).map((m) => [{fields}])")

    def point(self, x, y):
        """Where on the screen a place in the map is."""
        self.page.locator("#map canvas").scroll_into_view_if_needed()
        box = self.page.locator("#map canvas").bounding_box()
        padding = self.page.evaluate("report.views.map.padding()")
        return box["x"] + padding["left"] + x, box["y"] + padding["top"] + y


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if that ever asks for anything else, or complains on the console."""
    context, trouble = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True), []

    def open_page(path):
        page, url = context.new_page(), path.as_uri()
        page.on("request", lambda r: r.url == url or r.url.startswith("blob:") or trouble.append(r.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(url)
        page.wait_for_selector("body[data-ready]")
        return Tab(page)

    yield open_page
    context.close()
    assert trouble == []
