// Follows each thread through the code: which calls it is inside, and which pass of each loop.
// The lanes of a warp execute an access together only if they agree on all of that.
//
// g++ calls a hook at the start of each basic block, and on entering and leaving a function.
#pragma once
#include "memory.h"

// The addresses of a loop's first instruction and of its last jump back. loops.py finds them.
struct Loop {
    uintptr_t start, end;
};

static Loop* loops;  // in the order of their starts
static int loop_count;

#ifndef _PRACTICE_COUNTING
extern "C" {
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
}
#else
// A call that a thread is inside, or a loop that it has gone round.
struct Level {
    uint64_t place;   // a hash of this level and all outer ones
    uintptr_t end;    // the thread leaves the level when it passes this address
    uintptr_t block;  // the basic block that the thread was last in, at this level
    void* frame;      // the function's stack pointer
};

const uintptr_t UNTIL_RETURN = UINTPTR_MAX;

struct Path {
    Level *levels, *top, *limit;
};

static Path paths[1024];

static inline Path& current_path() { return paths[current_thread - first_thread_of_block]; }

static inline uint64_t hash(uint64_t place, uint64_t step) {
    uint64_t mixed = (place ^ step) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 32;
}

__attribute__((noinline)) static void grow(Path& path) {
    long depth = path.top - path.levels, capacity = 2 * depth + 8;
    path.levels = (Level*)realloc(path.levels, (capacity + 1) * sizeof(Level));
    if (!path.levels) give_up("realloc");
    path.levels[0] = {0, UNTIL_RETURN};
    path.top = path.levels + depth;
    path.limit = path.levels + capacity;
}

static inline void enter(Path& path, uintptr_t step, uintptr_t end, void* frame) {
    if (path.top == path.limit) grow(path);
    path.top[1] = {hash(path.top->place, step), end, 0, frame};
    path.top++;
}

// The thread has jumped back to `block`, so it starts another pass of the loop that begins there.
__attribute__((noinline)) static void go_round(Path& path, uintptr_t block) {
    const Loop* loop = loops + loop_count - 1;
    while (loop->start > block) loop--;
    while (path.top->end < loop->end) path.top--;
    if (path.top->end == loop->end)
        path.top->place = hash(path.top->place, 1);
    else
        enter(path, loop->end, loop->end, path.top->frame);
    path.top->block = block;
}

extern "C" {

void __tsan_func_entry(void* call) {
    enter(current_path(), (uintptr_t)call, UNTIL_RETURN, __builtin_dwarf_cfa());
}

void __tsan_func_exit() {
    Path& path = current_path();
    while (path.top->end != UNTIL_RETURN) path.top--;
    path.top--;
}

void __sanitizer_cov_trace_pc() {
    Path& path = current_path();
    // CUDA's own functions, such as atomicAdd, do not announce their calls. They have no loops.
    if (!path.top || path.top->frame != __builtin_dwarf_cfa()) return;
    uintptr_t block = (uintptr_t)_PRACTICE_CALLER;
    if (block <= path.top->block) return go_round(path, block);
    while (block > path.top->end) path.top--;
    path.top->block = block;
}

}  // extern "C"
#endif
