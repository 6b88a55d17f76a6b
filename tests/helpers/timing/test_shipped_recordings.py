"""Each shipped recording belongs to its lesson's code, and the texts quote it rightly."""

import difflib
import re

import pytest

import helpers
from helpers import recorded, timeline
from helpers.results.recordings import RECORDINGS
from tests.support import ROOT
from tools.course import lessons
from tools.record import recorded_code

TIMINGS = sorted(RECORDINGS.glob("*.json"))
FILES = [*TIMINGS, *sorted(RECORDINGS.glob("timelines/*.json"))]
SOURCES = {lesson.stem[:2]: lesson.read_text("utf-8") for lesson in lessons.sources()}
IN_LESSONS = {n: c for text in SOURCES.values() for n, c in recorded_code.extract(text).items()}


def kept(name):
    return (RECORDINGS / "code" / f"{name}.txt").read_text("utf-8")


def require_same_code(name, now):
    if recorded_code.meaning(now) != recorded_code.meaning(kept(name)):
        changes = difflib.unified_diff(kept(name).split("\n"), now.split("\n"), "recorded", "now")
        pytest.fail(
            f"The recording {name!r} was made by other code than the lesson has now. Undo the "
            "change, or record it again on a GPU: see docs/recordings.md.\n" + "\n".join(changes),
            pytrace=False,
        )


@pytest.mark.parametrize("file", FILES, ids=lambda path: path.stem)
def test_the_lesson_still_computes_what_was_recorded(file):
    assert file.stem in IN_LESSONS, "no lesson shows this recording"
    require_same_code(file.stem, IN_LESSONS[file.stem])


@pytest.mark.parametrize(
    ("number", "name", "old", "new"),
    [
        ("00", "cupy_shade", "1024, 4096]", "1024, 2048]"),
        ("02", "cupy_first_call", "lambda: a_device @ b_device", "lambda: b_device @ a_device"),
        ("03", "cupy_dtypes", "wide.astype(cp.float32)", "wide.astype(cp.float16)"),
        ("03", "with_downloads", "if z.max() > cap", "if z.min() > cap"),
        ("04", "cupy_fusion", "cover = 1 / (1 + exp(", "cover = 1 / (1 + sin("),
        ("12", "capstone", "north_south + west_east", "north_south + north_south"),
        ("12", "capstone", "(32, 8)", "(8, 32)"),
        ("13", "dask_cupy", "(d / 30) ** 2", "(d / 30) ** 3"),
    ],
)
def test_a_change_to_the_computation_is_noticed(number, name, old, new):
    changed = recorded_code.extract(SOURCES[number].replace(old, new))[name]
    with pytest.raises(pytest.fail.Exception, match=re.escape(new)):
        require_same_code(name, changed)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pulls", "changes"),
        ("north_south", "vertical"),
        (
            "def pull(d):\n    return 0.2 * d / (1 + (d /",
            "def pull(z):\n    return 0.2 * z / (1 + (z /",
        ),
        ("The change in height of each inner point", "Another docstring"),
        ("    float here", "\n float   here"),
        ("fori_loop(0, steps", "fori_loop(1, steps"),  # a port that the recording leaves out
    ],
)
def test_names_layout_and_other_code_may_change(old, new):
    assert old in SOURCES["12"]
    changed = recorded_code.extract(SOURCES["12"].replace(old, new))["capstone"]
    assert recorded_code.meaning(changed) == recorded_code.meaning(kept("capstone"))


@pytest.mark.parametrize("name", ["cupy_shade", "jax_precision", "leaky_relu_on_gpu"])
def test_code_that_no_cupy_lesson_holds_runs_at_its_smallest_size(jax, monkeypatch, name):
    """The real-CuPy lane runs the other recorded cells."""
    sweep = helpers.sweep
    monkeypatch.setenv("ACCELERATED_ARRAYS_STRICT", "1")
    monkeypatch.setattr(
        helpers, "sweep", lambda f, sizes, **k: sweep(f, sizes[:1], **k | {"budget": 0.001})
    )
    results = []
    monkeypatch.setattr(helpers, "recorded", lambda name, run: results.append(run()))
    exec(IN_LESSONS[name], {})
    now, then = (found.steps[0].comparison for found in (*results, recorded(name).result))
    assert [(n, now[n].dtype) for n in now] == [(n, then[n].dtype) for n in then]


@pytest.mark.parametrize("file", TIMINGS, ids=lambda path: path.stem)
def test_a_display_is_one_line_and_the_table(file):
    line, *table = repr(found := recorded(file.stem)).splitlines()
    assert "2026-12-25 on NVIDIA H100" in line
    assert len(table) == 1 + found.table.iloc[:, 0].nunique()


@pytest.mark.parametrize("name", ["capstone", "cupy_matmul_float64"])
def test_the_largest_size_has_a_verdict_after_a_few_rounds(name):
    assert "unclear" not in repr(recorded(name))


@pytest.mark.parametrize("number", ["00", "02", "03", "04", "05", "07", "10", "12", "13"])
def test_a_solved_lesson_shows_a_real_gpu_and_no_excuse(number):
    text = lessons.solved_path(lessons.sources(number)[0]).read_text("utf-8")
    assert "2026-12-25 on NVIDIA H100" in text
    assert not re.search(r"Not measured|cell needs a GPU|\(needs a GPU\)", text)


def row(name, function, size=None):
    table = recorded(name).table
    at_size = table if size is None else table[table["size"] == size]
    return at_size.set_index("name").loc[function]


def gain(name, function, size=None):
    return row(name, function, size).speedup


def ms(name, function, size=None):
    return 1000 * row(name, function, size).seconds


def idle(name):
    found = timeline(name, list)
    return 100 * found.idle / found.seconds


ROWS, PRODUCT = "cupy_row_by_row", "cupy_matmul_float64"
QUOTED = [
    ("README.md", "{:.0f} times slower", lambda: 1 / gain("cupy_shade", "CuPy", 16)),
    ("README.md", "{:.0f} times faster", lambda: gain("cupy_shade", "CuPy", 4096)),
    ("README.md", "{:.0f} times faster", lambda: gain("cupy_shade", "CuPy with copies", 4096)),
    ("00", "it is {:.0f} times slower", lambda: 1 / gain("cupy_shade", "CuPy", 16)),
    ("00", "it is {:.0f} times faster", lambda: gain("cupy_shade", "CuPy", 4096)),
    ("00", "at most {:.0f} times", lambda: gain("cupy_shade", "CuPy with copies", 4096)),
    ("02", "from {:.0f} ms", lambda: ms(ROWS, "CuPy, row by row", 1024)),
    ("02", "to {:.2f} ms", lambda: ms(ROWS, "CuPy, all at once", 1024)),
    ("02", "**{:.0f} times faster**", lambda: gain("cupy_first_call", "CuPy")),
    ("02", "**{:.2f} times faster**", lambda: gain("cupy_first_call", "CuPy with copies")),
    ("02", "it is {:.0f} times slower", lambda: 1 / gain(PRODUCT, "CuPy with copies", 100)),
    ("03", "work) for {:.0f}%", lambda: idle("with_downloads")),
    ("03", "idle for {:.0f}%", lambda: idle("small_launches")),
    ("03", "to {:.1f} times faster", lambda: gain("cupy_downloads", "without", 1024)),
    ("03", "faster**: {:.2f} ms", lambda: ms("cupy_dtypes", "float64", 4096)),
    ("03", "against {:.2f} ms", lambda: ms("cupy_dtypes", "float32", 4096)),
    ("03", "in {:.0f} µs", lambda: 1000 * ms("cupy_add", "CuPy", 10**8)),
    ("03", "about {:.0f} times faster", lambda: gain("cupy_pinned", "pinned", 10**7)),
    ("03", "graph is {:.0f} times", lambda: gain("cupy_graph", "one graph", 64)),
    ("04", "also takes {:.0f} µs", lambda: 1e6 * timeline("fused", list).seconds),
    ("04", "fused code is {:.1f} times", lambda: gain("cupy_fusion", "fuse", 4096)),
    ("05", "TF32 is {:.0f} times", lambda: gain("jax_precision", "float32, default", 8192)),
    ("05", "bfloat16 is {:.0f} times", lambda: gain("jax_precision", "bfloat16", 8192)),
    ("07", "is {:.2f}x at n = 100", lambda: gain(PRODUCT, "CuPy", 100)),
    ("07", "falls to {:.2f}x", lambda: gain(PRODUCT, "CuPy with copies", 1000)),
    ("10", "**{:.0f} to", lambda: 1 / gain("leaky_relu_on_gpu", "Greater", 10**6)),
    ("10", "to {:.0f} times slower", lambda: 1 / gain("leaky_relu_on_gpu", "Sign", 10)),
    ("12", "{:,.0f} times faster", lambda: round(gain("capstone", "CuPy kernel", 1024), -1)),
    (
        "12",
        "{:.0f} times faster than Numba",
        lambda: ms("capstone", "Numba", 1024) / ms("capstone", "CuPy kernel", 1024),
    ),
    ("13", "is {:.0f} times faster", lambda: gain("dask_cupy", "CuPy chunks", 1024)),
    ("15", "is {:.1f} times slower", lambda: 1 / gain("kernel_stride", "strided", 8)),
    ("15", "only {:.1f} times faster", lambda: gain("kernel_axes", "x along a row", 8192)),
    ("15", "kernel is {:.1f} times", lambda: gain("kernel_transpose", "tiled", 8192)),
    (
        "15",
        "is {:.1f} times faster than the naive",
        lambda: gain("kernel_transpose", "padded", 8192),
    ),
    ("15", "bins is {:.0f} times", lambda: gain("kernel_histogram", "private bins", 8192)),
    ("15", "shuffles is {:.0f} times", lambda: gain("kernel_sum", "warp shuffles", 8192)),
    (
        "15",
        "but it is {:.1f} times faster",
        lambda: (
            ms("kernel_transpose", "padded", 8192)
            / ms("kernel_transpose", "four cells a thread", 8192)
        ),
    ),
    (
        "15",
        "`z.sum()` is {:.1f} times",
        lambda: ms("kernel_sum", "warp shuffles", 8192) / ms("kernel_sum", "z.sum()", 8192),
    ),
    (
        "15",
        "`a @ b` is {:.1f} times",
        lambda: ms("kernel_product", "tiled", 4096) / ms("kernel_product", "a @ b", 4096),
    ),
    ("15", "take {:.0f} µs", lambda: 1000 * ms("kernel_transpose", "naive", 256)),
]


@pytest.mark.parametrize(("where", "words", "number"), QUOTED)
def test_a_text_quotes_the_recorded_number(pretend, where, words, number):
    text = SOURCES.get(where) or (ROOT / where).read_text("utf-8")
    assert words.format(number()) in re.sub(r"\s*\n#?\s*", " ", text)
