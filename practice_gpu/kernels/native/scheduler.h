// Runs the blocks one after another. Between two barriers, so do the warps of a block.
#pragma once
#include "fibers.h"

#ifdef _PRACTICE_WITH_WARPS
#include "warps.h"

static void run_to_barrier() {
    for (unsigned first = 0; first < blockDim.count(); first += WARP) run_warp(first);
}
#else
static void run_to_barrier() {
    for (unsigned thread = 0; thread < blockDim.count(); thread++) run_turn(thread);
}
#endif

static void run_block() {
    forget_shared_memory();
    do {
        phase_of_barrier = ++current_phase;
        run_to_barrier();
        for (unsigned thread = 1; thread < blockDim.count(); thread++)
            if (fibers[thread].barrier != fibers[0].barrier)
                report({"barrier", waiting(0), waiting(thread), -1});
        if (unwritten_read.kind) report(unwritten_read);
    } while (fibers[0].barrier);
}

static void run_grid() {
    fibers = allocate<Fiber>(blockDim.count());
    for (unsigned thread = 0; thread < blockDim.count(); thread++) {
        fibers[thread].index = blockDim.unravel(thread);
        start_fiber(fibers[thread]);
    }
    for (unsigned block = 0; block < gridDim.count(); block++) {
        blockIdx = gridDim.unravel(block);
        first_thread_of_block = block * blockDim.count() + 1;
        run_block();
    }
}
