import contextlib
from types import SimpleNamespace

import pytest

import practice_gpu as practice
from practice_gpu import observer

pytest.register_assert_rewrite("tests.practice_gpu.shared_behaviour")


@pytest.fixture
def cp():
    return practice


@pytest.fixture
def copies(monkeypatch):
    @contextlib.contextmanager
    def counting():
        events, counts = [], SimpleNamespace()
        monkeypatch.setattr(observer, "_listeners", [])
        observer.subscribe(lambda event, nbytes: nbytes and events.append(event))
        yield counts
        counts.uploads, counts.downloads = events.count("upload"), events.count("download")

    return counting
