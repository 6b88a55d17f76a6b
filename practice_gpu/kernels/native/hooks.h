// The kernel is compiled with GCC's sanitizers, but not linked with their libraries. The calls
// that the compiler inserts before each access and each risky operation arrive here instead.
#pragma once
#include "bridge.h"
#include "memory.h"

#define ACCESS_HOOKS(size)                                    \
    void __tsan_read##size(void* address) {                   \
        check_access(address, size, READ, _PRACTICE_CALLER);  \
    }                                                         \
    void __tsan_write##size(void* address) {                  \
        check_access(address, size, WRITE, _PRACTICE_CALLER); \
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

extern "C" {

ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)

void __tsan_read_range(void* address, long size) {
    check_access(address, size, READ, _PRACTICE_CALLER);
}
void __tsan_write_range(void* address, long size) {
    check_access(address, size, WRITE, _PRACTICE_CALLER);
}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}

void __ubsan_handle_out_of_bounds(BoundsData* data, long index) {
    int spare = 64 - data->index->bits();
    if (data->index->is_signed() && spare > 0)
        index = (long)((unsigned long)index << spare) >> spare;
    fail({"subscript", now(_PRACTICE_CALLER), {}, -1, index, data->column, data->array->name});
}
void __ubsan_handle_divrem_overflow() { fail("division", _PRACTICE_CALLER); }
void __ubsan_handle_shift_out_of_bounds() { fail("shift", _PRACTICE_CALLER); }
void __ubsan_handle_float_cast_overflow() { fail("conversion", _PRACTICE_CALLER); }
void __ubsan_handle_missing_return() { fail("return", _PRACTICE_CALLER); }

void* _practice_memcpy(void* to, const void* from, size_t size) {
    check_access(from, size, READ, _PRACTICE_CALLER);
    check_access(to, size, WRITE, _PRACTICE_CALLER);
    return memmove(to, from, size);
}

void* _practice_memset(void* to, int byte, size_t size) {
    check_access(to, size, WRITE, _PRACTICE_CALLER);
    return memset(to, byte, size);
}

}  // extern "C"

void _practice::check_atomic(const void* address, int size, bool compares, const void* caller) {
    check_access(address, size, compares ? COMPARE_AND_SWAP : ATOMIC, caller);
}

void _practice::fail_assertion() { fail("assertion", _PRACTICE_CALLER); }
