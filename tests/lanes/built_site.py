"""What the tests of the pages and of the slides share: one build of the site, and two checks."""

import fcntl
import os
import sys
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

from tests.lanes.support import call
from tests.support import BRIEF, copy_course


def built_site(tmp_path_factory) -> Path:
    """The first worker that asks builds the site. Another one waits for that build."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    course = shared / "site-course"
    with (shared / "site.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not course.exists():
            call(sys.executable, "-m", "tools.site", cwd=copy_course(course), **BRIEF)
    assert (course / "build/site").exists(), "The site was not built. See the first error."
    return course / "build/site"


def serious_findings(page):
    found = Axe().run(page).response["violations"]
    return [
        (page.url, each["id"], [node["html"][:120] for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


def move_sliders(picture):
    """Move each slider from end to end with the keyboard, and see another picture."""
    for slider in picture.locator("input").all():
        seen = set()
        for key in ("Home", "End"):
            slider.press(key)
            image = picture.locator(".frame:visible img")
            assert image.evaluate("async i => (await i.decode(), i.naturalWidth)") > 500
            seen.add((image.get_attribute("src"), slider.get_attribute("aria-valuetext")))
        assert [len(set(kind)) for kind in zip(*seen, strict=True)] == [2, 2]
