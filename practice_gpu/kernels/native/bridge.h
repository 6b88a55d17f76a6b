// What a compiled kernel and the runner know of each other. A kernel sees no system header, so
// this file includes none.
#pragma once

// The address in the calling function, which Python turns into a line of the learner's source.
#define _PRACTICE_CALLER __builtin_return_address(0)

namespace _practice {

enum WarpOperation { SHUFFLE, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR, BALLOT, ANY, ALL, SYNC };

// Defined beside the kernel.
__attribute__((externally_visible)) void run_kernel();
__attribute__((externally_visible)) void describe_kernel();
__attribute__((externally_visible)) void* constant(int number);

// Defined by the runner.
void describe_parameter(char kind, int size, bool pointer, bool writable);
void read_argument(int position, void* into, int size);
long array_size(int array);
void* array_element(int array, long index, const void* caller);
void check_atomic(const void* address, int size, bool compares, const void* caller);
void check_read(const void* address, int size, const void* caller);
void barrier(const void* caller);
// Waits for the threads in `mask`, and replaces `value` with the operation's result.
void meet(WarpOperation operation, unsigned mask, void* value, int size, int lane, int width,
          const void* caller);
void fail_assertion();

}  // namespace _practice
