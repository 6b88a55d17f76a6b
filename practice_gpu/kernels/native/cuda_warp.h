// Shuffles, votes and __syncwarp. The runner makes the threads meet (see warps.h).
#pragma once

#define _PRACTICE_SHUFFLE(name, operation, T, Lane)                                     \
    _PRACTICE_UNCHECKED inline T name(unsigned mask, T value, Lane lane, int width = 32) { \
        _practice::meet(_practice::operation, mask, &value, sizeof value, lane, width,  \
                        _PRACTICE_CALLER);                                              \
        return value;                                                                   \
    }

#define _PRACTICE_SHUFFLES(T)                                      \
    _PRACTICE_SHUFFLE(__shfl_sync, SHUFFLE, T, int)                \
    _PRACTICE_SHUFFLE(__shfl_up_sync, SHUFFLE_UP, T, unsigned)     \
    _PRACTICE_SHUFFLE(__shfl_down_sync, SHUFFLE_DOWN, T, unsigned) \
    _PRACTICE_SHUFFLE(__shfl_xor_sync, SHUFFLE_XOR, T, int)

_PRACTICE_SHUFFLES(int) _PRACTICE_SHUFFLES(unsigned)
_PRACTICE_SHUFFLES(long) _PRACTICE_SHUFFLES(unsigned long)
_PRACTICE_SHUFFLES(long long) _PRACTICE_SHUFFLES(unsigned long long)
_PRACTICE_SHUFFLES(float) _PRACTICE_SHUFFLES(double)

#define _PRACTICE_VOTE(name, operation, Result)                                                \
    _PRACTICE_UNCHECKED inline Result name(unsigned mask, int vote) {                          \
        _practice::meet(_practice::operation, mask, &vote, sizeof vote, 0, 32, _PRACTICE_CALLER); \
        return vote;                                                                           \
    }

_PRACTICE_VOTE(__ballot_sync, BALLOT, unsigned)
_PRACTICE_VOTE(__any_sync, ANY, int)
_PRACTICE_VOTE(__all_sync, ALL, int)

_PRACTICE_UNCHECKED inline void __syncwarp(unsigned mask = 0xffffffff) {
    _practice::meet(_practice::SYNC, mask, &mask, sizeof mask, 0, 32, _PRACTICE_CALLER);
}
