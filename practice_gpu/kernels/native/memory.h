// Checks each access to memory: is it inside an array, and does it race with another thread's?
#pragma once
#include <stdlib.h>
#include <string.h>

#include "report.h"

// The accesses to one cell that a later one could race with.
struct History {
    Event write, read, atomic;
};

// One __shared__ variable, or the memory under one or more overlapping arguments.
struct Region {
    char* start;
    long size;
    bool shared;
    bool writable;   // if not, nothing can race, and no history is kept
    bool unwritten;  // holds nothing until the kernel writes it
    int cell_shift;  // a cell has 1 << cell_shift bytes: as many as the narrowest access so far
    History* history;

    long cells() const { return (size >> cell_shift) + 1; }
};

const unsigned WARP = 32;
static Region* regions;
static int region_count;
static uint32_t first_thread_of_block;
static char* current_stack;
const size_t STACK_SIZE = 576 << 10;  // a GPU thread may have 512 kB of local memory

template <class T>
static T* allocate(long count) {
    T* items = (T*)calloc(count + 1, sizeof(T));
    if (!items) give_up("calloc");
    return items;
}

// Makes the cells small enough for this access to cover whole ones. Otherwise, threads that
// write neighbouring bytes would seem to race.
static void fit_cells(Region& region, long offset, long size) {
    int shift = __builtin_ctzl(offset | size | 8);
    if (region.history && shift >= region.cell_shift) return;
    History* coarse = region.history;
    int split = region.cell_shift - shift;
    region.cell_shift = shift;
    region.history = allocate<History>(region.cells());
    if (!coarse) return;
    for (long cell = 0; cell < region.cells(); cell++) region.history[cell] = coarse[cell >> split];
    free(coarse);
}

// In the warp that is running, lane a comes after all that lane b did before phase synced[a][b].
static uint32_t synced[WARP][WARP];
static uint32_t phase_of_barrier;

// Only a barrier or a __syncwarp orders two threads, and nothing orders two blocks.
static inline bool concurrent(const Event& earlier) {
    if (!earlier.thread || earlier.thread == current_thread) return false;
    if (earlier.thread < first_thread_of_block) return true;
    if (earlier.phase < phase_of_barrier) return false;
#ifdef _PRACTICE_WITH_WARPS
    uint32_t ours = current_thread - first_thread_of_block;
    uint32_t theirs = earlier.thread - first_thread_of_block;
    return ours / WARP != theirs / WARP || earlier.phase >= synced[ours % WARP][theirs % WARP];
#else
    return true;
#endif
}

// Threads that all store the same value, such as a flag, do no harm. A store is announced before
// it happens, so the verdict waits until the next store or the end of the thread's turn.
static Problem second_write;
static char first_value[8];

static void judge_second_write() {
    if (!second_write.kind) return;
    const char* value = regions[second_write.subject].start + second_write.offset;
    if (memcmp(value, first_value, second_write.size)) report(second_write);
    second_write.kind = nullptr;
}

static void check_cell(Region& region, History& history, Event event, long offset, long size) {
    auto problem = [&](const char* kind, Event other) {
        return Problem{kind, event, other, &region - regions, offset, size};
    };
    bool atomic = event.action >= ATOMIC;

    if (concurrent(history.write)) {
        if (event.action != WRITE || size > 8) report(problem("race", history.write));
        second_write = problem("race", history.write);
        memcpy(first_value, region.start + offset, size);
    }
    // A loop around atomicCAS starts with a plain read, and tries again if that was stale.
    if (event.action != READ && event.action != COMPARE_AND_SWAP && concurrent(history.read))
        report(problem("race", history.read));
    if (!atomic && concurrent(history.atomic) &&
        (event.action == WRITE || history.atomic.action != COMPARE_AND_SWAP))
        report(problem("race", history.atomic));

    // Threads run in order, so whatever could race with this event also races with an earlier
    // concurrent one, which can race with this thread as well. That one is worth more.
    Event& kept = atomic ? history.atomic : event.action == WRITE ? history.write : history.read;
    if (!concurrent(kept)) kept = event;
}

// This and check_access are not inlined, so that an access which returns early saves no registers.
__attribute__((noinline)) static void check_cells(Region& region, long offset, long size,
                                                  Action action, const void* caller) {
    Event event = now(caller, action);
    fit_cells(region, offset, size);
    long end = (offset + size) >> region.cell_shift;
    // One written cell is enough, because copying a struct also reads its padding.
    bool written = !region.unwritten || action == WRITE;
    for (long cell = offset >> region.cell_shift; cell < end; cell++) {
        History& history = region.history[cell];
        written = written || history.write.thread || history.atomic.thread;
        check_cell(region, history, event, offset, size);
    }
    if (!written && !unwritten_read.kind)
        unwritten_read = {"unwritten", event, {}, &region - regions, offset, size};
}

// Arguments lie far apart (see plan.h), so the nearest region is the one that was overrun.
[[noreturn]] static void fail_outside(const char* address, long size, Event event) {
    Problem problem = {"stray", event, {}, -1, 0, size};
    unsigned long nearest = 1ul << 36;
    for (int number = 0; number < region_count; number++) {
        long offset = address - regions[number].start;
        unsigned long distance = offset < 0 ? -offset : labs(offset - regions[number].size);
        if (distance >= nearest) continue;
        nearest = distance;
        problem = {"bounds", event, {}, number, offset, size};
    }
    fail(problem);
}

extern "C" char __executable_start, _end;

__attribute__((noinline)) static void check_access(const char* address, long size, Action action,
                                                   const void* caller) {
    if (action != READ) judge_second_write();

    for (Region* region = regions; region < regions + region_count; region++) {
        long offset = address - region->start;
        if (offset < 0 || size < 0 || offset > region->size - size) continue;
        if (region->writable)
            check_cells(*region, offset, size, action, caller);
        else if (action != READ)
            fail({"constant", now(caller, action), {}, region - regions, offset, size});
        return;
    }

    bool in_program = address >= &__executable_start && address < &_end;
    if (!in_program) fail_outside(address, size, now(caller, action));
    if (action != READ) fail("variable", caller);
}

static void forget_shared_memory() {
    for (Region* region = regions; region < regions + region_count; region++)
        if (region->shared && region->history)
            memset(region->history, 0, region->cells() * sizeof(History));
}
