// Reads the launch that launch.py describes, as integers on standard input, and hands the kernel
// its arguments.
#pragma once
#include <fcntl.h>
#include <sys/mman.h>

#include "bridge.h"
#include "scheduler.h"

struct Axis {
    long length, stride;
};

struct Array {
    char* data;
    long size;
    int axis_count;
    Axis* axes;
};

static Array* arrays;
static long* arguments;  // an address, or a number in the low bytes

// Every `extern __shared__` array is another name for this one. Python knows where the other
// __shared__ variables lie relative to it.
extern "C" {
__thread char _practice_dynamic_shared[48 << 10] __attribute__((aligned(65536)));
}

static long next() {
    long number;
    if (scanf("%ld", &number) != 1) give_up("reading the launch");
    return number;
}

static Index read_index() { return {(unsigned)next(), (unsigned)next(), (unsigned)next()}; }

// Asks for addresses so far apart that no 32-bit index leads from one argument into another. The
// margins keep small overruns apart on a system that ignores the request.
static char* map_argument(int file, long position, long size, int number) {
    const long margin = 1 << 20;
    void* wanted = (void*)((number + 4l) << 38);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char* memory = (char*)mmap(wanted, size + 2 * margin, PROT_NONE, flags, -1, 0);
    if (memory == MAP_FAILED) give_up("mmap");
    char* start = memory + margin;
    int access = PROT_READ | PROT_WRITE;
    if (size && mmap(start, size, access, MAP_SHARED | MAP_FIXED, file, position) == MAP_FAILED)
        give_up("mmap");
    return start;
}

static void read_regions(const char* path) {
    int file = open(path, O_RDWR);
    if (file < 0) give_up("open");
    region_count = next();
    regions = allocate<Region>(region_count);
    for (int number = 0; number < region_count; number++) {
        Region& region = regions[number];
        long position = next();
        region.size = next();
        region.shared = next();
        region.writable = next();
        region.unwritten = next();
        long skew = position % 256;  // a view starts as far into an aligned allocation as on a GPU
        region.start = region.shared
                           ? _practice_dynamic_shared + position
                           : map_argument(file, position - skew, region.size + skew, number) + skew;
        // Shared memory that the kernel cannot write is one of g++'s guard flags. Setting it skips
        // a shared variable's constructor, which a GPU never runs.
        if (region.shared && !region.writable) *region.start = 1;
    }
}

static void read_arrays() {
    int count = next();
    arrays = allocate<Array>(count);
    for (Array* array = arrays; array < arrays + count; array++) {
        array->data = regions[next()].start;
        array->data += next();
        array->size = next();
        array->axis_count = next();
        array->axes = allocate<Axis>(array->axis_count);
        for (int axis = 0; axis < array->axis_count; axis++) array->axes[axis] = {next(), next()};
    }
}

static void read_arguments() {
    int count = next();
    arguments = allocate<long>(count);
    for (int position = 0; position < count; position++) {
        bool pointer = next();
        long value = next();
        arguments[position] = pointer ? (long)arrays[value].data : value;
    }
}

// The bytes that Python has put into a module's __constant__ variables.
static void read_constants() {
    for (int number = 0, count = next(); number < count; number++) {
        char* address = (char*)_practice::constant(number);
        for (long size = next(); size > 0; size--) *address++ = next();
    }
}

static void read_loops() {
    loop_count = next();
    loops = allocate<Loop>(loop_count);
    for (int number = 0; number < loop_count; number++)
        loops[number] = {(uintptr_t)next(), (uintptr_t)next()};
}

static void read_plan(const char* memory_path) {
    gridDim = read_index();
    blockDim = read_index();
    read_regions(memory_path);
    read_arrays();
    read_arguments();
    read_constants();
    read_loops();
}

void _practice::read_argument(int position, void* into, int size) {
    memcpy(into, &arguments[position], size);
}

long _practice::array_size(int array) { return arrays[array].size; }

void* _practice::array_element(int number, long index, const void* caller) {
    const Array& array = arrays[number];
    if (index < 0 || index >= array.size) fail({"element", now(caller), {}, number, index});
    char* address = array.data;
    for (int axis = array.axis_count - 1; axis > 0; axis--) {
        address += index % array.axes[axis].length * array.axes[axis].stride;
        index /= array.axes[axis].length;
    }
    return array.axis_count ? address + index * array.axes[0].stride : address;
}
