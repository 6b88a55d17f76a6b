// The program that each kernel is linked into.
//
//     runner                        prints the kernel's parameters, one to a line
//     runner MEMORY SECONDS BYTE    runs the launch on standard input over the arrays in the file
//                                   MEMORY. An undefined shuffle gives a value made of BYTE
//
// It is one translation unit with C headers only, because a learner waits for it to compile.
#include <signal.h>
#include <sys/resource.h>

#include "hooks.h"
#include "plan.h"

void _practice::describe_parameter(char kind, int size, bool pointer, bool writable) {
    _practice_printf("%c %d %d %d\n", kind, size, pointer, writable);
}

static void on_signal(int number) { fail(number == SIGALRM ? "timeout" : "crash"); }

static void catch_signals() {
    // The handler needs a stack of its own when the crash is an overflow of the thread's.
    static char memory[128 << 10];
    stack_t stack = {};
    stack.ss_sp = memory;
    stack.ss_size = sizeof memory;
    sigaltstack(&stack, nullptr);

    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    const int numbers[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (int number : numbers) sigaction(number, &action, nullptr);

    rlimit no_core_file = {};
    setrlimit(RLIMIT_CORE, &no_core_file);
}

int main(int argc, char** argv) {
    if (argc < 4) {
        _practice::describe_kernel();
        finish(0);
    }
    read_plan(argv[1]);
    undefined_byte = atoi(argv[3]);
    catch_signals();
    // The limit is kept here so that it holds even if the notebook is killed.
    alarm(atoi(argv[2]));
    run_grid();
    alarm(0);
    if (counting)
        print_counts();
    else if (undefined_shuffle.kind)
        print_problem(undefined_shuffle);
    finish(0);
}
