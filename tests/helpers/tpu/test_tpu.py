"""`tpu.compile`, on the real compiler where libtpu is installed, and on its recordings."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from helpers import tpu
from helpers.tpu import fingerprint, process, program, reading, recordings
from tests.support import ROOT, learners_environment, python
from tools.course.outputs import shown

live = pytest.mark.skipif(not tpu.available(), reason="needs libtpu (x86-64 Linux): the extra tpu")
pytestmark = pytest.mark.usefixtures("jax")


def spec(*shape, dtype="float32"):
    return sys.modules["jax"].ShapeDtypeStruct(shape, dtype)


def double(x):
    return 2 * x


def product(a, b):
    return a @ b


@pytest.fixture
def no_libtpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "libtpu", None)


@pytest.fixture
def own_style():
    """The lesson's `setup` restyles matplotlib."""
    import matplotlib

    with matplotlib.rc_context():
        yield


def test_importing_loads_no_framework():
    heavy = "{'jax', 'libtpu', 'pandas', 'matplotlib'}"
    done = python("-c", f"import sys, helpers.tpu; print({heavy} & set(sys.modules))")
    assert done.stdout == "set()\n", done.stderr


# The compiler's process


@live
def test_a_crash_and_an_interrupt_cost_only_the_question_that_was_being_asked():
    crash = threading.Timer(0.2, lambda: process._child.process.kill())
    interrupt = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    question = program.trace(double, (spec(11, 11),), "v5e", None)
    process.stop()  # a new process takes seconds to load, so both timers fire during the wait
    crash.start()
    with pytest.raises(tpu.CompileError, match=r"stopped .* out of memory"):
        process.ask(question)
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        process.ask(question)
    assert tpu.compile(double, spec(12, 12)).inputs[0].shape == (12, 12)

    started = process._child.process.pid
    tpu.compile(double, spec(13, 13))
    assert process._child.process.pid == started


SECOND_NOTEBOOK = """
import os, signal
import helpers
from helpers import tpu

helpers.setup()
import jax.numpy as jnp

before = dict(os.environ)
print(tpu.compile(lambda x: x + 1, jnp.ones((129, 129))).argument_bytes)
print(before == dict(os.environ), "libtpu.so" in open("/proc/self/maps").read(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@live
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, to watch system calls")
def test_a_second_notebook_is_silent_offline_and_leaves_nothing_behind(tmp_path):
    tpu.compile(double, spec(14, 14))  # so that another copy of libtpu is loaded meanwhile
    log = tmp_path / "calls"
    watch = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=%network,openat", "-o", log]
    # strace returns only when every process that it follows has ended.
    done = subprocess.run(
        [*watch, sys.executable, "-c", SECOND_NOTEBOOK],
        cwd=ROOT,
        env=learners_environment(JAX_PLATFORMS="cpu"),
        capture_output=True,
        text=True,
        timeout=200,
    )
    if done.stderr.startswith("strace:") and not done.stdout:
        pytest.skip(f"strace may not follow processes here: {done.stderr}")
    assert (done.stdout.splitlines()[-2:], done.stderr) == (["139264", "True False"], "")
    calls = log.read_text()
    assert "libtpu.so" in calls
    assert not re.findall(r".*(?:connect|sendto|sendm?msg)\(.*AF_INET.*", calls)
    assert not re.findall(r".*(?:tpu_driver|lockfile).*O_CREAT.*", calls)


def test_the_compiler_inherits_none_of_the_notebooks_accelerator_settings(monkeypatch):
    theirs = {"JAX_PLATFORMS": "tpu", "TPU_WORKER_ID": "3", "XLA_FLAGS": "--some-flag"}
    for name, value in theirs.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("TPU_SKIP_MDS_QUERY")
    ours = process.environment()
    assert [ours.get(name) for name in theirs] == ["cpu", None, None]
    assert ours["TPU_SKIP_MDS_QUERY"] == "1"


# Live answers


@live
def test_closures_jitted_functions_and_containers_compile(jax):
    weights = jax.numpy.ones((128, 128)) * 2  # JAX has run, and the closure holds its array
    assert tpu.compile(lambda x: x @ weights, np.ones((128, 128), "f")).flops == 2 * 128**3
    report = tpu.compile(jax.jit(lambda pair, unused: pair["a"]), {"a": spec(8)}, np.ones(3))
    assert [i.name for i in report.inputs] == ["pair['a']", "unused"]
    assert "unused is float64, and JAX made it float32" in repr(report)


@live
@pytest.mark.parametrize("chip", ["v5e", "v6e"])
def test_the_layouts_add_up_to_the_compilers_own_total(jax, chip):
    dtypes = ["float32", "bfloat16", "int8", "int4", "bool", "complex64"]
    shapes = [(), (5,), (5000,), (0, 3), (1, 300), (1000, 3), (129, 129), (9, 5, 3, 3)]
    arrays = [spec(*shape, dtype=dtype) for shape in shapes for dtype in dtypes]
    report = tpu.compile(lambda xs, key: xs[0], arrays, jax.random.key(0), chip=chip)
    assert sum(i.padded_bytes for i in report.inputs) == report.argument_bytes
    assert [i.shape for i in report.inputs[:-1]] == [array.shape for array in arrays]


@live
def test_the_chips_memory_is_the_line_between_fitting_and_not():
    room = tpu.compile(double, spec(8)).chip_bytes
    for share, fits in [(0.98, True), (1.02, False)]:
        report = tpu.compile(double, spec(int(share * room / 2 / 4096), 1024))
        assert (report.fits, report.source) == (fits, "live")
        assert report.peak_bytes == pytest.approx(share * room, rel=0.002)


@live
def test_sharded_figures_are_for_one_chip():
    report = tpu.compile(product, spec(512, 256), spec(256, 128), shard=(-1, 0))
    assert [i.shape for i in report.inputs] == [(512, 64), (64, 128)]
    assert report.collectives == ("all-reduce",)
    assert "between chips: all-reduce" in repr(report)


# Recordings


@live
def test_the_recordings_are_what_the_live_compiler_says(own_style):
    pytest.importorskip("jupytext")
    from tools import record_tpu

    recorded, fresh = recordings.read(recordings.PATH), record_tpu.collect()
    again = "Run: python -m tools.record_tpu"
    assert fresh.keys() <= recorded.keys(), again
    for key, now in fresh.items():
        then = recorded[key]
        exact = then.keys() - {"text", "compiler"}
        if now["compiler"] != then["compiler"]:
            # Versions differ in how they schedule loops and buffer collectives.
            close = {"flops": 0.01, "chip_bytes": 0.001}
            close["cycles"] = 0.3 if then.get("branches") else 0
            close["peak_bytes"] = 0.3 if then.get("collectives") else 0.001
            for field in exact & close.keys():
                assert now[field] == pytest.approx(then[field], rel=close[field]), then["about"]
            exact -= {*close, "steps"}
        assert {f: now.get(f) for f in exact} == {f: then[f] for f in exact}, again


def run_without_jupyter(path, capsys):
    """Each code cell of a notebook, with what it prints."""
    notebook, namespace = pytest.importorskip("nbformat").read(path, 4), {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
            printed = capsys.readouterr()
            assert printed.err == ""
            yield cell, printed.out, namespace


def test_without_libtpu_the_solved_lesson_prints_the_same(no_libtpu, own_style, capsys):
    ran = run_without_jupyter(ROOT / "notebooks/solutions/09_tpu_compiler.ipynb", capsys)
    compared = [
        (printed.replace("\n", ""), shown(cell).replace("\n", ""))
        for cell, printed, _ in ran
        if {"check", "nbval-check-output"} & set(cell.metadata.get("tags", []))
    ]
    assert len(compared) >= 8
    assert [(now, then) for now, then in compared if now.strip() != then.strip()] == []


def test_the_recorder_asks_only_questions_whose_answers_are_recorded(own_style, monkeypatch):
    pytest.importorskip("jupytext")
    from tools import record_tpu

    monkeypatch.setattr(tpu, "available", lambda: True)
    monkeypatch.setattr(process, "ask", recordings.look_up)  # raises NoCompiler for any other
    about = [answer["about"] for answer in record_tpu.collect().values()]
    assert sum("float32[65536, 65536]" in text for text in about) == 9


def test_without_libtpu_the_estimate_judges_as_the_compiler_did(jax, no_libtpu, own_style, capsys):
    *_, (_, _, lesson) = run_without_jupyter(ROOT / "notebooks/09_tpu_compiler.ipynb", capsys)

    def distances(point, q):
        return jax.numpy.sum((point - q) ** 2, axis=-1)

    versions = [
        lesson["nearest_broken"],
        lambda p, q: jax.lax.map(lambda x: distances(x, q).min(), p, batch_size=1000),
        lambda p, q: jax.lax.map(lambda x: distances(x, q), p, batch_size=1000).min(axis=1),
        lambda p, q: ((p**2).sum(1)[:, None] + (q**2).sum(1) - 2 * p @ q.T).min(1),
    ]
    clouds = [spec(100_000, 3)] * 2
    for fn in versions:
        recorded = tpu.compile(fn, *clouds).peak_bytes
        assert lesson["largest_array"](fn, *clouds) == pytest.approx(recorded, rel=0.02, abs=3e6)


def test_a_recorded_answer_is_labelled_with_its_compiler(no_libtpu):
    report = tpu.compile(lambda renamed: 2 * renamed, spec(1000, 3))
    assert (report.source, report.inputs[0].name) == ("recorded", "renamed")
    for display in (repr(report), report._repr_html_()):
        assert re.search(r"recorded answer from the TPU compiler \(libtpu [\d.]+\)", display)
        assert "estimate" in display


@pytest.mark.parametrize(
    ("system", "machine", "advice"),
    [("Darwin", "arm64", "only on Linux x86_64"), ("Linux", "x86_64", "Install it")],
)
def test_no_recording_names_the_platform_and_the_command(
    jax, no_libtpu, monkeypatch, system, machine, advice
):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    with pytest.raises(tpu.NoCompiler) as caught:
        tpu.compile(double, spec(1001, 3))
    for part in (f"{system} {machine}", advice, f'pip install "jax[tpu]=={jax.__version__}"'):
        assert part in str(caught.value)


def test_a_recording_never_answers_for_another_program(jax):
    def key(fn, shape=(8, 8), dtype="float32", chip="v5e", shard=None):
        return fingerprint.key(program.trace(fn, (spec(*shape, dtype=dtype),), chip, shard))

    keys = [
        key(double),
        key(double, shape=(8, 9)),
        key(double, dtype="bfloat16"),
        key(double, chip="v6e"),
        key(double, shard=(0,)),
        key(double, shard=(1,)),
        key(lambda x: 3 * x),
        key(lambda x: x - x.T),
        key(lambda x: x.T - x),
        key(lambda x: x.sum(0)),
        key(lambda x: x.sum(1)),
        key(lambda x: x @ x),
        key(lambda x: jax.numpy.matmul(x, x, precision="highest")),
        key(lambda x: x + np.eye(8)),
        key(lambda x: x + np.tri(8)),
        key(lambda x: jax.lax.map(double, x)),
        key(lambda x: jax.lax.map(jax.numpy.sin, x)),
        key(lambda x: jax.lax.map(double, x, batch_size=2)),
    ]
    assert len(set(keys)) == len(keys)
    assert key(jax.jit(double)) == key(lambda y: 2 * y) == keys[0]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("{", "damaged"),
        (json.dumps({"format": "other", "version": 1}), "did not write it"),
        (json.dumps({"format": recordings.FORMAT, "version": 2}), "Update the course"),
    ],
)
def test_an_unreadable_recording_is_explained(tmp_path, document, message):
    (tmp_path / "answers.json").write_text(document)
    with pytest.raises(ValueError, match=message):
        recordings.read(tmp_path / "answers.json")


# Displays and refusals, which are the same with and without libtpu


def test_a_function_that_does_not_fit_gives_the_amounts():
    report = tpu.compile(lambda a: a @ a, spec(70_000, 70_000))
    assert (report.fits, report.argument_bytes, report.cycles) == (False, None, None)
    assert report.logical_bytes == 4 * 70_000**2
    assert re.search(r"does not fit .* 39\.2 GB .* 16\.9 GB", repr(report))
    with pytest.raises(ValueError, match="no tiles"):
        report.plot()


def test_the_picture_shows_the_axes_in_the_compilers_order():
    import matplotlib.pyplot as plt

    tpu.compile(double, spec(1000, 3)).plot()
    (ax,) = plt.gcf().axes
    sizes = {p.get_label(): (p.get_height(), p.get_width()) for p in ax.patches}
    assert sizes == {"data": (3, 1000), "padding": (4, 1024)}
    assert ax.get_xlabel().startswith("axis 0")


def stores_in_numpy(x):
    out = np.zeros(1)
    out[0] = x[0, 0]
    return out


@pytest.mark.parametrize(
    ("fn", "options", "error", "message"),
    [
        (np.sin, {}, tpu.CompileError, "Use jax.numpy"),
        (stores_in_numpy, {}, tpu.CompileError, "Use jax.numpy"),
        (lambda x: None, {}, tpu.CompileError, "returns no array"),
        (lambda x: x @ x, {}, TypeError, "contracting dimensions"),
        (np.ones(3), {}, TypeError, r"not f\(x\)"),
        (double, {"chip": "v9"}, ValueError, "'v5e' or 'v6e'"),
        (double, {"shard": 0}, ValueError, "for each argument"),
        (double, {"shard": (0, 0)}, ValueError, "for each argument"),
        (double, {"shard": (2,)}, ValueError, "no axis 2"),
        (double, {"shard": (1,)}, ValueError, "multiple of 4"),
    ],
)
def test_a_bad_question_gets_a_short_explanation(fn, options, error, message):
    with pytest.raises(error, match=message) as caught:
        tpu.compile(fn, spec(8, 6), **options)
    assert len(str(caught.value)) < 300


def test_a_shape_is_not_taken_for_an_array():
    with pytest.raises(TypeError, match="ShapeDtypeStruct"):
        tpu.compile(double, (128, 128))


def test_an_unsupported_operation_is_named(jax):
    with pytest.raises(tpu.CompileError, match="calls back into Python"):
        tpu.compile(lambda x: jax.pure_callback(np.sin, x, x), spec(8))
    with jax.enable_x64(True), pytest.raises(tpu.CompileError, match="FFT: c128") as caught:
        tpu.compile(jax.numpy.fft.fft, spec(256, dtype="complex128"))
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize(
    ("message", "amounts"),
    [
        ("temporaries (1.50T) exceeds available HBM (15.75G).", (3 << 39, 63 << 28)),
        ("in memory space hbm. Used 20.00G of 15.75G hbm.", (20 << 30, 63 << 28)),
        ("Allocation (size=9) would exceed memory (size=8) :: [shape = f32, space=hbm]", (9, 8)),
        ("in memory space vmem. Used 200.00M of 128.00M vmem.", None),
    ],
)
def test_only_a_shortage_of_main_memory_counts_as_not_fitting(message, amounts):
    assert reading.shortage(message) == amounts


# What cannot be honoured is refused or named


def cautions(fn, *args):
    return " ".join(program.trace(fn, args, "v5e", None).cautions)


def rows_over(jax, devices, **options):
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:devices]), ("rows",))
    return jax.sharding.NamedSharding(mesh, jax.P("rows"), **options)


def transposed(jax):
    from jax.experimental.layout import Format, Layout

    return Format(Layout((1, 0)), rows_over(jax, 1))


def test_what_an_argument_has_besides_its_shape_and_dtype_is_named(jax):
    x = np.ones((8, 8), "f")
    placements = {
        "sharding of x": rows_over(jax, 2),
        "layout of x": transposed(jax),
        "x is in pinned_host": rows_over(jax, 1, memory_kind="pinned_host"),
    }
    for said, placement in placements.items():
        assert said in cautions(double, jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=placement))
        assert said in cautions(double, jax.device_put(x, placement))
    sparse = pytest.importorskip("scipy.sparse").csr_array(x)
    for odd in (sparse, np.ma.array(x), jax.new_ref(x)):
        assert f"x is of type {type(odd).__name__}" in cautions(double, odd)
    for plain in (x, x[0, 0], jax.numpy.asarray(x), spec(8), jax.random.key(0)):
        assert cautions(lambda x: x, plain) == ""


def test_a_weakly_typed_argument_stays_weak(jax):
    args = (spec(8, dtype="bfloat16"), jax.numpy.asarray(2.0))
    traced = program.trace(jax.numpy.multiply, args, "v5e", None)
    assert traced.jaxpr.out_avals[0].dtype == "bfloat16"


def test_donation_unused_arguments_and_constants_are_named(jax, no_libtpu):
    donating, weights = jax.jit(double, donate_argnums=0), np.tri(500, dtype="f")
    assert "Donation" in repr(tpu.compile(donating, spec(1000, 3)))
    assert "Donation" in cautions(lambda x: jax.lax.map(donating, x), spec(8))
    assert "memory is counted: spare." in cautions(lambda x, spare: x, spec(8), spec(8))
    assert "holds 1 MB" in cautions(lambda x: x @ weights @ weights, spec(500))


def test_the_options_of_jit_that_cannot_be_honoured_are_refused(jax):
    for options in [
        {"in_shardings": (rows_over(jax, 2), None)},
        {"out_shardings": rows_over(jax, 1)},
        {"out_shardings": transposed(jax)},
        {"compiler_options": {"xla_embed_ir_in_executable": True}},
        {"static_argnums": 1},
    ]:
        with pytest.raises(tpu.CompileError, match=f"does not support .*{next(iter(options))[:6]}"):
            tpu.compile(jax.jit(lambda x, n: x * n, **options), spec(8, 8), np.int32(3))
    with pytest.raises(ValueError, match=r"^Incompatible .* broadcasting"):
        tpu.compile(jax.jit(lambda x: jax.numpy.broadcast_to(x, (3,))), spec(8))


def total_over(jax, devices):
    mesh = jax.sharding.AbstractMesh((devices,), ("i",), axis_types=(jax.sharding.AxisType.Auto,))
    specs = {"in_specs": jax.P("i"), "out_specs": jax.P()}
    return jax.shard_map(lambda x: jax.lax.psum(x, "i"), mesh=mesh, **specs)


@pytest.mark.parametrize(("devices", "shard"), [(4, None), (1, (0,)), (8, (0,))])
def test_a_mesh_of_the_wrong_size_says_what_to_pass(jax, devices, shard):
    with pytest.raises(tpu.CompileError, match=rf"mesh of {devices} device.* shard="):
        tpu.compile(total_over(jax, devices), spec(8, 8), shard=shard)


@live
def test_a_mesh_of_four_is_honoured(jax):
    assert tpu.compile(total_over(jax, 4), spec(8, 8), shard=(0,)).collectives == ("all-reduce",)


@live
def test_a_pallas_kernel_is_not_counted_as_free_and_its_shortage_keeps_the_amounts():
    from jax.experimental import pallas

    def kernel(x, out):
        out[...] = x[...] + 1

    def ask(n, **options):
        call = pallas.pallas_call(kernel, out_shape=spec(n, n), **options)
        return tpu.compile(lambda x: call(x) * x, spec(n, n))

    report = ask(128)
    assert (report.flops, report.cycles, "Pallas" in repr(report)) == (None, None, True)
    stated = pallas.CostEstimate(flops=5, transcendentals=0, bytes_accessed=0)
    assert ask(128, cost_estimate=stated).flops == 5 + 128 * 128
    with pytest.raises(tpu.CompileError, match=r"(?s)size=268435456.*size=134217728.*smaller"):
        ask(8192)


def test_a_complaint_keeps_amounts_that_come_late():
    instruction = "fusion(" + "%operand, " * 60 + '%last), metadata={op_name="jit(f)"}'
    message = f"INTERNAL: E1:\nNo vmem for {instruction}. Size 64.00M, limit 16.00M.\n\nStack"
    said = reading.complaint(message)
    assert said.startswith("E1: No vmem") and said.endswith("%last). Size 64.00M, limit 16.00M.")
