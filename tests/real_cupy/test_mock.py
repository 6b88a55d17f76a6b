"""The mock itself: it must run what a GPU runs, and fail where a GPU fails."""

import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("runtime")

BLOCK_SUMS = """
extern "C" __global__ void block_sums(const float* x, float* total, int n) {
    extern __shared__ float part[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    part[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    for (int step = blockDim.x / 2; step; step /= 2) {
        if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, part[0]);
}
"""


def test_barriers_shared_memory_and_atomics(cp):
    x, total = cp.arange(1000, dtype="float32"), cp.zeros(1, "float32")
    cp.RawKernel(BLOCK_SUMS, "block_sums")((8,), (128,), (x, total, np.int32(1000)), shared_mem=512)
    assert float(total[0]) == 499_500


def test_cupys_own_scans_and_reductions_across_blocks(cp):
    host = np.random.default_rng(0).integers(100, size=5000)
    x = cp.asarray(host)
    np.testing.assert_array_equal(cp.cumsum(x).get(), host.cumsum())
    np.testing.assert_array_equal(x.reshape(50, 100).sum(0).get(), host.reshape(50, 100).sum(0))


def test_nvrtc_judges_each_kernel_for_a_t4(cp):
    newer = "#if __CUDA_ARCH__ == 750\n#error needs more than a T4\n#endif\n" + BLOCK_SUMS
    with pytest.raises(cp.cuda.compiler.CompileException, match="needs more than a T4"):
        cp.RawKernel(newer, "block_sums").compile()


def test_an_oversized_block_is_refused(cp):
    x = cp.zeros(1, "float32")
    with pytest.raises(cp.cuda.driver.CUDADriverError, match="invalid argument"):
        cp.RawKernel(BLOCK_SUMS, "block_sums")((1,), (64, 32), (x, x, np.int32(1)))


def test_a_function_that_the_mock_lacks_fails_by_name(cp):
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError, match="the mock has no cudaMallocManaged"):
        cp.cuda.malloc_managed(8)


def test_a_stream_is_not_done_until_someone_waits(cp):
    with cp.cuda.Stream() as stream:
        cp.ones(2)
    assert not stream.done


def test_events_pinned_memory_and_the_profiler_run(cp):
    import cupyx
    from cupyx.profiler import benchmark

    x, host = cp.arange(4.0), cupyx.empty_pinned(4)
    with cp.cuda.Stream(non_blocking=True) as stream:
        cp.from_dlpack(x).get(out=host, blocking=False)
        stream.record().synchronize()
    assert host.tolist() == [0, 1, 2, 3]
    assert benchmark(cp.exp, (x,), n_repeat=3, n_warmup=1).gpu_times.shape == (1, 3)


@pytest.mark.parametrize(("options", "shown"), [([], ""), (["--keep-output"], "6.0 x\n")])
def test_a_script_runs_to_a_clean_exit(tmp_path, options, shown):
    script = tmp_path / "script.py"
    script.write_text("import sys, cupy\nkept = cupy.arange(4.0)\nprint(kept.sum(), sys.argv[1])")
    command = [sys.executable, "-m", "tests.real_cupy.run", *options, script, "x"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, shown, "")


def test_the_ledger_and_drain_are_harmless_on_cupy_with_no_mock_under_it():
    script = (
        "import cupy; from helpers import transfers\n"
        "from helpers.backends.arrays import drain\n"
        "with transfers() as ledger: drain()\n"
        "assert (ledger.uploads, ledger.downloads) == (0, 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
