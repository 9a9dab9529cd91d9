/* A stack for each task. swapcontext makes a system call, which would be most of a step's cost, so
 * it serves only to get onto a new stack. */
#undef _FORTIFY_SOURCE /* Its longjmp refuses to change stacks. */

#include "kernel.h"

#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define __sanitizer_start_switch_fiber(...) ((void)0)
#define __sanitizer_finish_switch_fiber(...) ((void)0)
#define __asan_unpoison_memory_region(...) ((void)0)
#endif

#define STACK_LENGTH ((size_t)1 << 20)

struct fiber {
    jmp_buf resume;
    void (*start)(void); /* Until it first runs. */
    const void *stack;
    size_t stack_length;
};

static struct fiber fibers[1 + MAX_TASKS];
static void (*starting)(void);

void fiber_create(int slot, void (*run)(void))
{
    struct fiber *fiber = &fibers[1 + slot];
    if (!fiber->stack) {
        void *stack = mmap(NULL, STACK_LENGTH, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (stack == MAP_FAILED || mprotect(stack, PAGE_LENGTH, PROT_NONE) < 0)
            abort();
        fiber->stack = stack;
        fiber->stack_length = STACK_LENGTH;
    }
    __asan_unpoison_memory_region(fiber->stack, STACK_LENGTH);
    fiber->start = run;
}

static void begin(void)
{
    /* Only the harness starts tasks, so this is how its own stack's bounds are learned. */
    __sanitizer_finish_switch_fiber(NULL, &fibers[0].stack, &fibers[0].stack_length);
    starting();
}

static void enter_new(struct fiber *fiber)
{
    static ucontext_t context;
    starting = fiber->start;
    fiber->start = NULL;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = (void *)fiber->stack, .ss_size = fiber->stack_length};
    makecontext(&context, begin, 0);
    setcontext(&context);
}

void fiber_switch(int from_slot, int to_slot)
{
    static void *fake_stacks[1 + MAX_TASKS];
    (void)fake_stacks;
    if (_setjmp(fibers[1 + from_slot].resume)) {
        __sanitizer_finish_switch_fiber(fake_stacks[1 + from_slot], NULL, NULL);
        return;
    }
    struct fiber *to = &fibers[1 + to_slot];
    __sanitizer_start_switch_fiber(&fake_stacks[1 + from_slot], to->stack, to->stack_length);
    if (to->start)
        enter_new(to);
    _longjmp(to->resume, 1);
}
