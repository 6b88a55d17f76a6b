"""Alternative text, for the figures that helpers draws and for those that a lesson does."""

import html.parser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from helpers import alt_text, show
from helpers.base import descriptions
from helpers.results import charts

AWKWARD = '"><script>$a$ & b'


def displayed(figure, monkeypatch):
    ipython = pytest.importorskip("IPython.display")
    calls = []
    monkeypatch.setattr(ipython, "display", lambda data, **options: calls.append((data, options)))
    figure._ipython_display_()
    ((data, options),) = calls
    return data, options["metadata"]


def test_the_text_reaches_the_image_and_stays_text(monkeypatch):
    plt.plot([0, 1])
    alt_text(AWKWARD)
    data, metadata = displayed(plt.gcf(), monkeypatch)
    tags, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)["alt"]))
    parser.feed(data["text/html"])
    assert tags == [("img", AWKWARD)]
    assert metadata == {"image/png": {"alt": AWKWARD}}
    assert data["image/png"] in data["text/html"]


def test_a_chart_says_its_own_numbers_after_a_title_that_was_set_later():
    rows = [("a", 10, 1.0), ("b", 10, 0.5), ("a", 2000, 1.0), ("b", 2000, 12.0)]
    table = pd.DataFrame(rows, columns=["name", "size", "speedup"])
    table = table.assign(seconds=1.0, speedup_low=0.0, speedup_high=np.inf, note="")
    left, right = plt.figure().subfigures(1, 2)
    charts.speedups(table, left.subplots()).set_title("Quoted.")
    charts.gains(table[2:], right.subplots(), baseline="a")
    assert descriptions.description(plt.gcf()) == (
        "Quoted. Line chart of the speed-up over a against size. b: 0.5x at 10, 12x at 2,000. "
        "Dot chart of the speed-up over a. a: 1x. b: 12x."
    )
    assert hasattr(plt.gcf(), "_ipython_display_")


def test_an_image_says_its_range_unless_given_other_words():
    show({"$5": np.array([[1.0, np.nan, 3]]), "gaps": np.full((1, 1), np.nan)}, unit="m")
    assert descriptions.description(plt.gcf()) == (
        "$5. Map of 1 by 3 grid points, showing m, from 1 to 3. "
        "gaps. Map of 1 by 1 grid points, showing m, with no finite value."
    )
    alt_text("Two maps.")
    assert descriptions.description(plt.gcf()) == "Two maps."


def test_a_wrong_call_is_explained():
    with pytest.raises(ValueError, match="after you draw"):
        alt_text("Nothing is drawn yet.")
    assert plt.get_fignums() == []
    with pytest.raises(ValueError, match="a description"):
        alt_text(" ")
