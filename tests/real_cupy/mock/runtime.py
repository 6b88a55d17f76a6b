"""A CUDA runtime and driver whose devices are two T4s made of host memory.

CuPy 14.3 takes its CUDA functions from the tables that `cuda.bindings` exports, when it is
imported. Replacing the entries first puts the methods of `Runtime` in their place. All work is
done at once, but a stream still says "not ready" once if no one has waited for it.
"""

import bisect
import ctypes
import functools
import itertools
import sys
import threading
import traceback

from . import machine_code

SUCCESS, INVALID_VALUE, OUT_OF_MEMORY = 0, 1, 2
INVALID_DEVICE, NOT_FOUND, NOT_READY, NOT_SUPPORTED = 101, 500, 600, 801
_ERRORS = {
    INVALID_VALUE: ("cudaErrorInvalidValue", "invalid argument"),
    OUT_OF_MEMORY: ("cudaErrorMemoryAllocation", "out of memory"),
    INVALID_DEVICE: ("cudaErrorInvalidDevice", "invalid device ordinal"),
    NOT_FOUND: ("CUDA_ERROR_NOT_FOUND", "named symbol not found"),
}
DEVICES, MEMORY, HOST = 2, 15 * 2**30, -1
NAME = b"a mocked CUDA runtime (no GPU)"
_ATTRIBUTES = {
    1: 1024,  # threads in a block
    8: 48 * 1024,  # bytes of shared memory in a block
    10: 32,  # threads in a warp
    16: 40,  # multiprocessors
    75: 7,  # compute capability, major
    76: 5,  # and minor
}
_LARGEST_GRID_AND_BLOCK = (2**31 - 1, 65535, 65535, 1024, 1024, 64)
# Offsets into CUDA 12's cudaDeviceProp, and a size that does not pass its end.
_PROPERTIES = {308: 32, 320: 1024, 360: 7, 364: 5, 388: 40}
_TOTAL_MEMORY_OFFSET, _PROPERTIES_SIZE = 288, 1024
_NOTHING_TO_DO = """
    cudaEventDestroy cudaStreamDestroy cudaStreamWaitEvent cudaGetLastError cuModuleUnload
    cudaDeviceEnablePeerAccess cuFuncSetAttribute
"""

_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype = ctypes.c_void_p
_libc.aligned_alloc.argtypes = [ctypes.c_size_t, ctypes.c_size_t]
_libc.free.argtypes = [ctypes.c_void_p]


def _int(register):
    """A C int argument. Every argument arrives as 64 bits, whose upper half may be anything."""
    return ctypes.c_int(register).value


def _put_int(address, value):
    ctypes.c_int.from_address(address).value = value


def _put_word(address, value):
    ctypes.c_size_t.from_address(address).value = value


@functools.cache
def _c_string(text):
    return ctypes.create_string_buffer(text.encode())


class _Thread(threading.local):
    device = 0


class Runtime:
    """Each method is the CUDA function of that name. Returning None means success."""

    def __init__(self, kernels):
        self.kernels = kernels
        self.contexts = set()
        self.failure = ""
        self._thread = _Thread()
        self._handles = itertools.count(4096)
        self._blocks = {}  # address: (size, device)
        self._addresses = []
        self._unfinished = set()  # (device, stream)
        self._events = {}
        self._modules = {}

    def cudaDriverGetVersion(self, out):
        _put_int(out, 12090)

    cudaRuntimeGetVersion = cudaDriverGetVersion

    def cudaGetErrorName(self, error):
        name, _ = _ERRORS.get(_int(error), ("MockFailure", ""))
        return ctypes.addressof(_c_string(name))

    def cudaGetErrorString(self, error):
        _, text = _ERRORS.get(_int(error), ("", self.failure))
        return ctypes.addressof(_c_string(text))

    def cuGetErrorName(self, error, out):
        _put_word(out, self.cudaGetErrorName(error))

    def cuGetErrorString(self, error, out):
        _put_word(out, self.cudaGetErrorString(error))

    # Devices

    def cudaGetDeviceCount(self, out):
        _put_int(out, DEVICES)

    def cudaGetDevice(self, out):
        _put_int(out, self._thread.device)

    def cudaSetDevice(self, device):
        if not 0 <= _int(device) < DEVICES:
            return INVALID_DEVICE
        self._thread.device = _int(device)
        self.contexts.add(self._thread.device)

    def cuCtxGetCurrent(self, out):
        _put_word(out, self._thread.device + 1 if self._thread.device in self.contexts else 0)

    def cudaDeviceGetAttribute(self, out, attribute, device):
        _put_int(out, _ATTRIBUTES.get(_int(attribute), 0))

    def cudaGetDeviceProperties(self, out, device):
        ctypes.memset(out, 0, _PROPERTIES_SIZE)
        ctypes.memmove(out, NAME, len(NAME))
        _put_word(out + _TOTAL_MEMORY_OFFSET, MEMORY)
        for offset, value in _PROPERTIES.items():
            _put_int(out + offset, value)

    def cudaDeviceCanAccessPeer(self, out, device, peer):
        _put_int(out, 1)

    # Memory

    def _used(self, device):
        return sum(size for size, owner in self._blocks.values() if owner == device)

    def _allocate(self, out, size, device):
        self.contexts.add(self._thread.device)
        if self._used(device) + size > MEMORY:
            return OUT_OF_MEMORY
        # The spare page takes a small overrun, as the rounding of a real allocation would.
        address = _libc.aligned_alloc(512, size // 512 * 512 + 4096)
        if not address:
            return OUT_OF_MEMORY
        self._add_block(address, size, device)
        _put_word(out, address)

    def _add_block(self, address, size, device):
        self._blocks[address] = size, device
        bisect.insort(self._addresses, address)

    def cudaMalloc(self, out, size):
        return self._allocate(out, size, self._thread.device)

    def cudaHostAlloc(self, out, size, flags):
        return self._allocate(out, size, HOST)

    def cudaFree(self, address):
        if self._blocks.pop(address, None):
            self._addresses.remove(address)
            _libc.free(address)

    cudaFreeHost = cudaFree

    def cudaMemGetInfo(self, free, total):
        _put_word(free, MEMORY - self._used(self._thread.device))
        _put_word(total, MEMORY)

    def cudaPointerGetAttributes(self, out, address):
        kind, device = 0, -2  # memory that CUDA does not know
        if position := bisect.bisect(self._addresses, address):
            start = self._addresses[position - 1]
            size, owner = self._blocks[start]
            if address < start + size:
                kind, device = (1, 0) if owner == HOST else (2, owner)
        _put_int(out, kind)
        _put_int(out + 4, device)
        _put_word(out + 8, address)
        _put_word(out + 16, address)

    def cudaMemcpy(self, target, source, size, *_):
        ctypes.memmove(target, source, size)

    def cudaMemcpyPeer(self, target, target_device, source, source_device, size, *_):
        ctypes.memmove(target, source, size)

    def cudaMemset(self, target, value, size, *_):
        ctypes.memset(target, _int(value), size)

    cudaMemcpyAsync, cudaMemcpyPeerAsync, cudaMemsetAsync = cudaMemcpy, cudaMemcpyPeer, cudaMemset

    # Streams and events

    def cudaStreamCreate(self, out, *_):
        _put_word(out, next(self._handles))

    cudaStreamCreateWithFlags = cudaStreamCreateWithPriority = cudaStreamCreate
    cudaEventCreate = cudaEventCreateWithFlags = cudaStreamCreate

    def cudaStreamIsCapturing(self, stream, out):
        _put_int(out, 0)

    def cudaStreamSynchronize(self, stream):
        self._unfinished.discard((self._thread.device, stream))

    def cudaStreamQuery(self, stream):
        if (self._thread.device, stream) in self._unfinished:
            self.cudaStreamSynchronize(stream)
            return NOT_READY

    def cudaDeviceSynchronize(self):
        self.contexts.add(self._thread.device)
        self._unfinished = {work for work in self._unfinished if work[0] != self._thread.device}

    def cudaEventRecord(self, event, stream, *_):
        self._events[event] = self._thread.device, stream

    def cudaEventSynchronize(self, event):
        self._unfinished.discard(self._events.pop(event, None))

    def cudaEventQuery(self, event):
        pass

    def cudaEventElapsedTime(self, out, start, stop):
        ctypes.c_float.from_address(out).value = 1.0  # a placeholder: the mock has no clock

    # Kernels

    def cuModuleLoadData(self, out, image):
        module = next(self._handles)
        self._modules[module] = machine_code.read(image)
        self.kernels.add_module(module, self._modules[module])
        _put_word(out, module)

    def cuModuleGetFunction(self, out, module, name):
        name = ctypes.string_at(name).decode()
        if name not in self._modules[module].kernels:
            return NOT_FOUND
        function = next(self._handles)
        self.kernels.add_function(function, module, name)
        _put_word(out, function)

    def cuModuleGetGlobal(self, out, size_out, module, name):
        name = ctypes.string_at(name).decode()
        if (size := self._modules[module].variables.get(name)) is None:
            return NOT_FOUND
        address = self.kernels.address(module, name)
        if address not in self._blocks:
            self._add_block(address, size, self._thread.device)
        _put_word(out, address)
        if size_out:
            _put_word(size_out, size)

    def cuLaunchKernel(self, function, *launch):
        *sizes, shared_bytes, stream, arguments, _ = launch
        sizes = [_int(size) for size in sizes]
        threads = sizes[3] * sizes[4] * sizes[5]
        fits = all(0 < n <= most for n, most in zip(sizes, _LARGEST_GRID_AND_BLOCK, strict=True))
        if not fits or threads > _ATTRIBUTES[1] or _int(shared_bytes) > _ATTRIBUTES[8]:
            return INVALID_VALUE
        self.kernels.launch(function, sizes, arguments)
        self._unfinished.add((self._thread.device, stream))


def _entry_point(runtime, name):
    method = getattr(runtime, name, None)
    is_idle, is_finalizing = name in _NOTHING_TO_DO.split(), sys.is_finalizing

    def call(*arguments):
        # CuPy frees its memory while Python shuts down, when our globals may be gone.
        if is_idle or is_finalizing():
            return 0
        try:
            if method is None:
                raise NotImplementedError(f"the mock has no {name}")
            return method(*arguments) or SUCCESS
        except Exception:
            # An exception cannot cross C, so it travels as the text of a CUDA error.
            runtime.failure = traceback.format_exc()
            return NOT_SUPPORTED

    return call


def install(kernels):
    from cuda.bindings import cydriver, cyruntime

    api = ctypes.pythonapi
    signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    new_capsule = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )(("PyCapsule_New", api))
    runtime = Runtime(kernels)
    for table in (cyruntime.__pyx_capi__, cydriver.__pyx_capi__):
        for name, capsule in table.items():
            signature = signature_of(capsule)
            count = 0 if signature.endswith(b"(void)") else signature.count(b",") + 1
            kind = ctypes.CFUNCTYPE(ctypes.c_size_t, *[ctypes.c_size_t] * count)
            callback = kind(_entry_point(runtime, name))
            table[name] = new_capsule(ctypes.cast(callback, ctypes.c_void_p), signature, None)
            # C holds both for good, so they must outlive even the interpreter's clean-up.
            api.Py_IncRef(ctypes.py_object((callback, signature)))
    return runtime
