// The kernel is compiled with GCC's sanitizers, but not linked with their libraries. The calls
// that the compiler inserts before each access and each risky operation arrive here instead.
#pragma once
#include "bridge.h"
#include "counters.h"
#include "memory.h"

// A range is a struct with no alignment of its own, which a GPU moves in several pieces.
static void on_access(const void* pointer, long size, Action action, const void* caller,
                      bool range = false) {
    const char* address = (const char*)pointer;
    if ((size_t)(address - current_stack) < STACK_SIZE || !current_thread || !size) return;
    if (counting)
        count_access(address, size, action, caller, range);
    else
        check_access(address, size, action, caller);
}

#define ACCESS_HOOKS(size)                                    \
    void __tsan_read##size(void* address) {                   \
        on_access(address, size, READ, _PRACTICE_CALLER);     \
    }                                                         \
    void __tsan_write##size(void* address) {                  \
        on_access(address, size, WRITE, _PRACTICE_CALLER);    \
    }

// The layouts that the undefined-behaviour sanitizer passes.
struct TypeDescriptor {
    uint16_t kind, info;
    char name[1];

    int bits() const { return 1 << (info >> 1); }
    bool is_signed() const { return info & 1; }
};

struct BoundsData {
    const char* file;
    uint32_t line, column;
    const TypeDescriptor *array, *index;
};

// The undefined value of a shuffle may overflow in a lane that never uses it.
static void on_overflow(const void* caller) {
    if (!undefined_shuffle.kind) fail("overflow", caller);
}

extern "C" {

ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)

void __tsan_read_range(void* address, long size) {
    on_access(address, size, READ, _PRACTICE_CALLER, true);
}
void __tsan_write_range(void* address, long size) {
    on_access(address, size, WRITE, _PRACTICE_CALLER, true);
}
void __tsan_init() {}

void __ubsan_handle_out_of_bounds(BoundsData* data, long index) {
    int spare = 64 - data->index->bits();
    if (data->index->is_signed() && spare > 0)
        index = (long)((unsigned long)index << spare) >> spare;
    fail({"subscript", now(_PRACTICE_CALLER), {}, -1, index, data->column, data->array->name});
}
void __ubsan_handle_type_mismatch_v1() { fail("alignment", _PRACTICE_CALLER); }
void __ubsan_handle_divrem_overflow(void*, long, long divisor) {
    fail(divisor ? "overflow" : "division", _PRACTICE_CALLER);
}
void __ubsan_handle_add_overflow() { on_overflow(_PRACTICE_CALLER); }
void __ubsan_handle_sub_overflow() { on_overflow(_PRACTICE_CALLER); }
void __ubsan_handle_mul_overflow() { on_overflow(_PRACTICE_CALLER); }
void __ubsan_handle_negate_overflow() { on_overflow(_PRACTICE_CALLER); }
void __ubsan_handle_shift_out_of_bounds() { fail("shift", _PRACTICE_CALLER); }
void __ubsan_handle_float_cast_overflow() { fail("conversion", _PRACTICE_CALLER); }
void __ubsan_handle_missing_return() { fail("return", _PRACTICE_CALLER); }

void* _practice_memcpy(void* to, const void* from, size_t size) {
    on_access(from, size, READ, _PRACTICE_CALLER, true);
    on_access(to, size, WRITE, _PRACTICE_CALLER, true);
    return memmove(to, from, size);
}

void* _practice_memset(void* to, int byte, size_t size) {
    on_access(to, size, WRITE, _PRACTICE_CALLER, true);
    return memset(to, byte, size);
}

}  // extern "C"

void _practice::check_atomic(const void* address, int size, bool compares, const void* caller) {
    on_access(address, size, compares ? COMPARE_AND_SWAP : ATOMIC, caller);
}

void _practice::check_read(const void* address, int size, const void* caller) {
    on_access(address, size, READ, caller);
}

void _practice::fail_assertion() { fail("assertion", _PRACTICE_CALLER); }
