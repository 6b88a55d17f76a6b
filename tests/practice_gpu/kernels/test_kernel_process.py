"""The child process: whatever the kernel does, Python carries on and nothing is left behind."""

import os
import signal
import tempfile
import threading
import time

import numpy as np
import pytest

import practice_gpu as cp
from helpers.backends.adapters.practice import ADAPTER as PRACTICE
from practice_gpu.errors import NotInPractice
from practice_gpu.kernels import KernelError, launch, process
from tests.practice_gpu.kernels import kernel_examples as examples
from tests.practice_gpu.kernels.kernel_examples import small

pytestmark = pytest.mark.usefixtures("compiler")
ENDLESS = small("y[t] = 1; while (t == 2) {}")


@pytest.fixture
def y():
    return cp.zeros(4, cp.float32)


def test_endless_loop(monkeypatch, y):
    assert launch.RUN_SECONDS < 25
    monkeypatch.setattr(launch, "RUN_SECONDS", 1)
    with pytest.raises(KernelError, match="block 0, thread 2 was running after 1 s"):
        cp.RawKernel(ENDLESS, "k")((1,), (4,), (y,))
    assert not y.get().any()


def test_endless_recursion(y):
    code = small("y[t] = 1; y[t] = f(t);", "__device__ int f(int n) { return n ? f(n) + 1 : 0; }")
    with pytest.raises(KernelError, match="thread 1 crashed"):
        cp.RawKernel(code, "k")((1,), (4,), (y,))
    assert not y.get().any()


def test_interrupt_leaves_no_process_and_no_file(monkeypatch, tmp_path, y):
    psutil = pytest.importorskip("psutil", reason="psutil lists the child processes")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    kernel, running = cp.RawKernel(ENDLESS, "k"), []
    kernel.compile()
    others = psutil.Process().children()

    def interrupt():
        deadline = time.monotonic() + 15
        while not running and time.monotonic() < deadline:
            time.sleep(0.2)
            children = [child for child in psutil.Process().children() if child not in others]
            running.extend(child for child in children if child.cpu_times().user > 0.05)
        if running:
            os.kill(os.getpid(), signal.SIGINT)

    # A test run that was started in the background inherits an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            kernel((1,), (4,), (y,))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not any(child.is_running() for child in running)
    assert not list(tmp_path.iterdir())
    assert not y.get().any()


def test_a_second_launch_compiles_nothing_and_counts_as_a_use(monkeypatch, y):
    arguments = (np.float32(2), y + 1, y, 4)
    cp.RawKernel(examples.SAXPY, "saxpy")((1,), (4,), arguments)
    commands, run = [], process.run

    def spy(command, **keywords):
        commands.append(os.path.basename(command[0]))
        return run(command, **keywords)

    monkeypatch.setattr(process, "run", spy)
    before = PRACTICE.uses
    cp.RawKernel(examples.SAXPY, "saxpy")((1,), (4,), arguments)
    assert PRACTICE.uses > before
    assert commands == ["kernel"]
    assert (y.get() == 4).all()


def test_printf_is_shown_even_when_the_kernel_fails(capsys, y):
    kernel = cp.RawKernel(small(r'printf("%d: %.1f\n", t, y[t] + 0.5);'), "k")
    with pytest.raises(KernelError):
        kernel((1,), (5,), (y,))
    assert capsys.readouterr().out == "0: 0.5\n1: 0.5\n2: 0.5\n3: 0.5\n"


def test_printf_is_capped(capsys, y):
    cp.RawKernel(small('for (int n = 0; n < 5000; n++) printf("%999d", n);'), "k")((1,), (1,), (y,))
    assert 1_000_000 < len(capsys.readouterr().out) <= 2**20


def test_a_kernel_may_share_a_name_with_a_system_call(y):
    cp.RawKernel(small("y[t] = t;").replace("void k", "void mmap"), "mmap")((1,), (4,), (y,))
    assert y.get().tolist() == [0, 1, 2, 3]


def test_too_large_a_launch_is_refused_at_once(monkeypatch, y):
    kernel = cp.RawKernel(ENDLESS, "k")
    with pytest.raises(NotInPractice, match="threads"):
        kernel((2**31 - 1,), (1024,), (y,))
    monkeypatch.setattr(launch, "MAX_WRITABLE_ELEMENTS", 3)
    with pytest.raises(NotInPractice, match="4 elements"):
        kernel((1,), (1,), (y,))
