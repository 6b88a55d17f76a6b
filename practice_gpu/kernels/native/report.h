// Ends the launch and tells Python why, as one line of JSON. reports.py puts it into words.
#pragma once
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum Action { READ, WRITE, ATOMIC, COMPARE_AND_SWAP };

// One thing that one thread did. Three are kept for each element, so it is packed.
struct Event {
    uint32_t thread;  // counted from 1 across the whole grid; 0 means that nothing happened
    uint32_t phase;   // goes up at each barrier, __syncwarp and new block
    uint32_t code : 30;  // an address in the program, which is linked at a low, fixed address
    uint32_t action : 2;
};

struct Problem {
    const char* kind;  // null when there is none
    Event event;
    Event other;  // the second thread of a race or a barrier
    long subject;  // the region or array concerned, or -1
    long offset;   // where in it
    long size;
    const char* type = "";
};

static uint32_t current_thread, current_phase;

static Event now(const void* caller, Action action = READ) {
    return {current_thread, current_phase, (uint32_t)(uintptr_t)caller, action};
}

// A GPU also drops what is printed beyond its buffer of 1 MB.
static char printed[1 << 20];
static size_t printed_size;

extern "C" int _practice_printf(const char* format, ...) {
    size_t room = sizeof printed - printed_size;
    va_list values;
    va_start(values, format);
    int size = vsnprintf(printed + printed_size, room, format, values);
    va_end(values);
    if (size > 0) printed_size += (size_t)size < room ? size : room - 1;
    return size;
}

[[noreturn]] static void finish(int status) {
    fwrite(printed, 1, printed_size, stdout);
    fflush(stdout);
    _exit(status);
}

static void print_event(const char* name, Event event) {
    dprintf(STDERR_FILENO, "\"%s\": {\"thread\": %ld, \"code\": %u, \"action\": %u}, ", name,
            (long)event.thread - 1, (unsigned)event.code, (unsigned)event.action);
}

static void print_problem(const Problem& problem) {
    dprintf(STDERR_FILENO, "{\"kind\": \"%s\", ", problem.kind);
    print_event("event", problem.event);
    print_event("other", problem.other);
    dprintf(STDERR_FILENO, "\"subject\": %ld, \"offset\": %ld, \"size\": %ld, \"type\": \"%s\"}\n",
            problem.subject, problem.offset, problem.size, problem.type);
}

[[noreturn]] static void report(const Problem& problem) {
    alarm(0);
    print_problem(problem);
    finish(3);
}

// The first shuffle that read a lane outside its group. CUDA leaves that value undefined, and
// correct code may fetch it and not use it. So each of its bytes is `undefined_byte`, and
// launch.py tries other bytes to see whether the result depends on them.
static Problem undefined_shuffle;
static int undefined_byte;

// A read of memory that nothing wrote is held back until the next barrier. If another thread
// writes there in the meantime, the real mistake is a missing barrier, and a race says so better.
static Problem unwritten_read;

// Whatever goes wrong after such a read may be its consequence, so the read is reported instead.
[[noreturn]] static void fail(const Problem& problem) {
    report(unwritten_read.kind ? unwritten_read : problem);
}

[[noreturn]] static void fail(const char* kind, const void* caller = nullptr) {
    fail({kind, now(caller), {}, -1});
}

[[noreturn]] static void give_up(const char* call) {
    perror(call);
    _exit(4);
}
