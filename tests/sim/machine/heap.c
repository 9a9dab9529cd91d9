/* Charges each block of memory to the process that asked for it, so that leaks are found and a
 * killed process leaves none. The linker's --wrap sends the allocator's callers here. */
#include "kernel.h"

#include <stdlib.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *memory);

/* Chained by address. Nothing here may decide what happens next, since addresses vary by run. */
enum { BUCKETS = 1024 };

struct block {
    struct block *next;
    void *memory;
    struct process *owner;
};

static struct block *buckets[BUCKETS];

static struct block **bucket_of(const void *memory)
{
    return &buckets[random_mix((uintptr_t)memory) % BUCKETS];
}

void *kernel_alloc(size_t size)
{
    void *memory = __real_calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static struct process *caller(void)
{
    return machine.running ? machine.running->process : NULL;
}

static void *charge(void *memory, struct process *owner)
{
    if (memory && owner) {
        struct block *block = kernel_alloc(sizeof *block);
        *block = (struct block){*bucket_of(memory), memory, owner};
        *bucket_of(memory) = block;
        owner->heap_blocks++;
    }
    return memory;
}

static struct process *unlink_block(struct block **place)
{
    struct block *block = *place;
    struct process *owner = block->owner;
    owner->heap_blocks--;
    *place = block->next;
    __real_free(block);
    return owner;
}

/* Returns the former owner, or NULL for the harness's own memory. */
static struct process *discharge(const void *memory)
{
    for (struct block **place = bucket_of(memory); *place; place = &(*place)->next) {
        if ((*place)->memory == memory)
            return unlink_block(place);
    }
    return NULL;
}

/* NULL stands for every process. */
void heap_release(const struct process *process)
{
    for (int i = 0; i < BUCKETS && (!process || process->heap_blocks > 0); i++) {
        for (struct block **place = &buckets[i]; *place;) {
            if (process && (*place)->owner != process) {
                place = &(*place)->next;
                continue;
            }
            __real_free((*place)->memory);
            unlink_block(place);
        }
    }
}

void *__wrap_malloc(size_t size)
{
    return charge(__real_malloc(size), caller());
}

void *__wrap_calloc(size_t count, size_t size)
{
    return charge(__real_calloc(count, size), caller());
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return charge(__real_aligned_alloc(alignment, size), caller());
}

void *__wrap_realloc(void *memory, size_t size)
{
    struct process *owner = memory ? discharge(memory) : caller();
    return charge(__real_realloc(memory, size), owner);
}

char *__wrap_strndup(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    return memcpy(charge(kernel_alloc(length + 1), caller()), text, length);
}

char *__wrap_strdup(const char *text)
{
    return __wrap_strndup(text, strlen(text));
}

void __wrap_free(void *memory)
{
    discharge(memory);
    __real_free(memory);
}
