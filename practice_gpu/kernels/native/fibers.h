// Each thread of a block is a fiber, which runs until it has to wait for other threads, or ends.
#pragma once
#include <sys/mman.h>
#include <ucontext.h>

#include "bridge.h"
#include "memory.h"

struct Index {
    unsigned x, y, z;

    unsigned count() const { return x * y * z; }
    Index unravel(unsigned flat) const { return {flat % x, flat / x % y, flat / x / y}; }
};

// The kernel declares these const, so it cannot assign to them.
extern "C" {
Index threadIdx, blockIdx, blockDim, gridDim;
int warpSize = WARP;
}

typedef void* Place[5];  // where a fiber or the scheduler goes on, as __builtin_setjmp stores it

struct Fiber {
    Place resume;
    char* stack;
    Index index;
    const void* barrier;  // where it waits; null once the thread has ended
};

static Fiber* fibers;
static Fiber* current_fiber;
static Place scheduler;

// g++ does not allow this in the function that calls __builtin_setjmp.
__attribute__((noinline)) static void jump(Place to) { __builtin_longjmp(to, 1); }

// Switches are much of a reduction's time. swapcontext makes a system call at each, and the C
// library's longjmp does several times the work of the compiler's.
static void switch_fiber(Place from, Place to) {
    if (!__builtin_setjmp(from)) jump(to);
}

void _practice::barrier(const void* caller) {
    current_fiber->barrier = caller;
    switch_fiber(current_fiber->resume, scheduler);
}

// One fiber serves the same thread of every block.
static void fiber_main() {
    for (;;) {
        _practice::barrier(nullptr);
        _practice::run_kernel();
    }
}

static void start_fiber(Fiber& fiber) {
    const size_t guard = 64 << 10;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char* memory = (char*)mmap(nullptr, guard + STACK_SIZE, PROT_NONE, flags, -1, 0);
    if (memory == MAP_FAILED) give_up("mmap");
    fiber.stack = memory + guard;
    if (mprotect(fiber.stack, STACK_SIZE, PROT_READ | PROT_WRITE)) give_up("mprotect");

    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = STACK_SIZE;
    makecontext(&context, fiber_main, 0);
    current_fiber = &fiber;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static void run_turn(unsigned thread) {
    current_fiber = &fibers[thread];
    current_stack = current_fiber->stack;
    current_thread = first_thread_of_block + thread;
    threadIdx = current_fiber->index;
    switch_fiber(scheduler, current_fiber->resume);
    judge_second_write();
}

static Event waiting(unsigned thread) {
    Event event = now(fibers[thread].barrier);
    event.thread = first_thread_of_block + thread;
    return event;
}
