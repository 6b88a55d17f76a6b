import re
import sys

import pytest

from tests.support import ROOT

pytest.register_assert_rewrite("tests.lanes.support", "tests.lanes.colab", "tests.lanes.lab")

from tests.lanes.support import call, program, publish_locally  # noqa: E402

LONGEST = ["binder", "colab_cpu", "site", "browser", "conda", "kaggle", "package", "colab_tpu"]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Start the long lanes first, so that both workers finish at about the same time."""
    place = {f"test_{name}": number for number, name in enumerate(LONGEST)}
    items.sort(key=lambda item: place.get(item.path.stem, len(place)))


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """A git repository of the course, whose notebooks fetch `helpers` from it."""
    return publish_locally(tmp_path_factory.mktemp("published") / "course")


@pytest.fixture(scope="session")
def handed_out(tmp_path_factory, published):
    """For each way into Colab, the folder that holds its notebooks."""
    bundle = tmp_path_factory.mktemp("bundle")
    call(sys.executable, "run.py", "bundle", "--out", bundle, cwd=ROOT)
    return {"bundle": bundle, "git": published / "notebooks"}


@pytest.fixture
def page():
    """A page in Chromium that can reach this machine alone. `page.outside` lists other attempts."""
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    chromium = program("chromium", "google-chrome", "chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        page.outside = []
        outside = re.compile(r"https?://(?!127\.0\.0\.1[:/])")
        page.on("request", lambda sent: outside.match(sent.url) and page.outside.append(sent.url))
        yield page
        browser.close()
