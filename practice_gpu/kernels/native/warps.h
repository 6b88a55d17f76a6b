// Runs one warp up to its next barrier, and carries out its shuffles, votes and __syncwarp calls.
#pragma once
#include "counters.h"
#include "fibers.h"

// What one lane brought to a warp operation.
struct Offer {
    _practice::WarpOperation operation;
    uint32_t mask;
    uint64_t value, result;
    int source;  // the lane that a shuffle reads
};

static Offer offers[WARP];
static uint32_t offering;  // one bit for each lane that waits at a warp operation

#define EACH_LANE(lane, mask) \
    for (uint32_t rest = mask, lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

// A shuffle works within groups of `width` lanes. A lane with no partner keeps its own value.
static int source_lane(_practice::WarpOperation operation, int own, int operand, int width) {
    int first = own & -width, last = first + width - 1;
    operand &= WARP - 1;
    switch (operation) {
        case _practice::SHUFFLE: return first + operand % width;
        case _practice::SHUFFLE_UP: return own - operand >= first ? own - operand : own;
        case _practice::SHUFFLE_DOWN: return own + operand <= last ? own + operand : own;
        case _practice::SHUFFLE_XOR: return (own ^ operand) <= last ? own ^ operand : own;
        default: return own;
    }
}

void _practice::meet(WarpOperation operation, unsigned mask, void* value, int size, int lane,
                     int width, const void* caller) {
    int own = (current_thread - first_thread_of_block) % WARP;
    if (!(mask >> own & 1)) fail("mask", caller);
    if (width < 1 || width > (int)WARP || width & (width - 1)) fail("width", caller);
    Offer& offer = offers[own] = {operation, mask, 0, 0, source_lane(operation, own, lane, width)};
    memcpy(&offer.value, value, size);
    offering |= 1u << own;
    barrier(caller);
    memcpy(value, &offer.result, size);
}

// From now on, each lane of the group comes after all that any of them came after.
static void order_accesses(uint32_t group) {
    uint32_t latest[WARP] = {};
    current_phase++;
    EACH_LANE(lane, group) {
        for (unsigned other = 0; other < WARP; other++)
            if (synced[lane][other] > latest[other]) latest[other] = synced[lane][other];
        latest[lane] = current_phase;
    }
    EACH_LANE(lane, group) memcpy(synced[lane], latest, sizeof latest);
}

static uint64_t shuffled(unsigned first, int lane, uint32_t group) {
    int source = offers[lane].source;
    if (group >> source & 1) return offers[source].value;
    if (!undefined_shuffle.kind)
        undefined_shuffle = {"shuffle", waiting(first + lane), {}, -1, source};
    return 0x0101010101010101ul * undefined_byte;
}

static void complete(unsigned first, uint32_t group) {
    uint32_t votes = 0;
    EACH_LANE(lane, group) votes |= (uint32_t)(offers[lane].value != 0) << lane;
    EACH_LANE(lane, group) {
        Offer& offer = offers[lane];
        switch (offer.operation) {
            case _practice::BALLOT: offer.result = votes; break;
            case _practice::ANY: offer.result = votes != 0; break;
            case _practice::ALL: offer.result = votes == group; break;
            default: offer.result = shuffled(first, lane, group);
        }
    }
    if (offers[__builtin_ctz(group)].operation == _practice::SYNC) order_accesses(group);
}

// A lane of `group` that has not made the same call as `lane`, or -1.
static int absentee(int lane, uint32_t group) {
    EACH_LANE(other, group)
        if (!(offering >> other & 1) || offers[other].mask != offers[lane].mask ||
            offers[other].operation != offers[lane].operation)
            return other;
    return -1;
}

// The lanes of an operation at which all have arrived. A mask may name lanes that the block lacks.
static uint32_t ready_group(unsigned first, uint32_t lanes) {
    EACH_LANE(lane, offering)
        if (absentee(lane, offers[lane].mask & lanes) < 0) return offers[lane].mask & lanes;
    int lane = __builtin_ctz(offering), absent = absentee(lane, offers[lane].mask & lanes);
    report({"absent", waiting(first + lane), waiting(first + absent), -1, offers[lane].mask});
}

static void run_warp(unsigned first) {
    unsigned count = blockDim.count() - first;
    uint32_t lanes = count < WARP ? (1u << count) - 1 : ~0u;
    EACH_LANE(lane, lanes) run_turn(first + lane);
    while (offering) {
        uint32_t group = ready_group(first, lanes);
        if (counting && group == lanes) close_requests();
        complete(first, group);
        offering &= ~group;
        EACH_LANE(lane, group) run_turn(first + lane);
    }
    if (counting) close_requests();
}
