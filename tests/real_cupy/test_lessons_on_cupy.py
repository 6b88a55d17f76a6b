"""Every CuPy lesson, solutions and GPU-only cells included, on real CuPy and the mock."""

import runpy

import pytest

import helpers
from helpers.timing import measuring
from tools.course import lessons

# This environment has no TensorFlow, which the clinic needs too.
CUPY_LESSONS = [
    lesson
    for lesson in lessons.sources()
    if "cupy" in lessons.needs(lesson) and "tensorflow" not in lessons.needs(lesson)
]
# The mock cannot capture a stream. The others take it minutes, and also run at a small size.
NOT_RUN = ("cupy_graph", "one_graph", "array_code", "fused", "one_stream", "three_streams")
# This has one size, with an array of 2 GB.
NOT_RUN += ("kernel_stride",)


@pytest.mark.parametrize("lesson", CUPY_LESSONS, ids=lambda path: path.stem)
def test_lesson_runs_on_real_cupy(runtime, lesson, monkeypatch, capsys):
    sweep, recorded, timeline = helpers.sweep, helpers.recorded, helpers.timeline
    run_comparison, timed, places = measuring.run_comparison, [], set()

    def one_round(fns, budget, overtime, *others):
        """A sweep would go on until it had enough rounds for an interval."""
        return run_comparison(fns, 0.001, 0, *others)

    def smallest_size(make, sizes, **options):
        return sweep(make, [min(sizes)], **options)

    def run_and_forget(name, run=None, **options):
        """Run what only a GPU would. The times mean nothing, so the lesson gets the recording."""
        if run and name not in NOT_RUN:
            result = run()
            timed.append(name)
            found = [s.comparison for s in result.steps] if hasattr(result, "steps") else [result]
            places.update(each[name].placement.kind for each in found for name in each)
        return recorded(name, **options)

    def run_untraced(name, fn):
        if name not in NOT_RUN:
            fn()
        return timeline(name, fn)

    monkeypatch.setenv("ACCELERATED_ARRAYS_STRICT", "1")
    if most := {"12": 40, "14": 12}.get(lesson.stem[:2]):  # too slow for the mock at full size
        terrain = helpers.terrain
        monkeypatch.setattr(helpers, "terrain", lambda size=most: terrain(min(size, most)))
    monkeypatch.setattr(measuring, "run_comparison", one_round)
    monkeypatch.setattr(helpers, "sweep", smallest_size)
    monkeypatch.setattr(helpers, "recorded", run_and_forget)
    monkeypatch.setattr(helpers, "timeline", run_untraced)
    try:
        namespace = runpy.run_path(str(lesson))
    finally:
        printed = capsys.readouterr().out  # kept out of the report: it holds times

    assert namespace["cp"].__name__ == "cupy"
    checked = printed.count("Passed.") + printed.count("Left out: this needs")
    # Lesson 12 checks each of the learner's versions again, before it adds it to `ports`.
    again = {"Numba", "JAX", "TensorFlow XLA", "CuPy kernel"} & set(namespace.get("ports", ()))
    assert checked == lesson.read_text("utf-8").count('tags=["check"]') + len(again)
    assert "gpu" in places or not timed
