#include "os/guard.h"

#include "os/process.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* The first faults replace one page each, so that a log which only lacks storage keeps sharing its
 * metadata. Later ones replace all the rest, which bounds the kernel's count of mappings. */
#define SINGLE_PAGE_FAULTS 64

struct os_guard {
    _Atomic(uint8_t *) start; /* NULL while free. */
    _Atomic size_t length;
    _Atomic uint32_t faults;
    struct os_guard *next_free;
};

/* The handler takes no lock: it searches the slots, which never move. Faults are rare. */
static struct os_guard slots[OS_GUARD_CAPACITY];
static _Atomic size_t slots_ever_used;
static _Atomic size_t tripped_count;
static size_t page_length;
static struct sigaction previous;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct os_guard *free_slots;
static size_t live_count;

static bool replace_pages(struct os_guard *guard, uint8_t *start, size_t length, size_t offset)
{
    offset -= offset % page_length;
    uint32_t earlier_faults = atomic_fetch_add(&guard->faults, 1);
    if (earlier_faults == 0)
        atomic_fetch_add(&tripped_count, 1);
    bool single = earlier_faults < SINGLE_PAGE_FAULTS;
    return mmap(start + offset, single ? page_length : length - offset, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static bool mend(uintptr_t address)
{
    size_t count = atomic_load(&slots_ever_used);
    for (struct os_guard *guard = slots; guard < slots + count; guard++) {
        uint8_t *start = atomic_load(&guard->start);
        size_t length = atomic_load(&guard->length);
        size_t offset = address - (uintptr_t)start;
        /* The second load shows that the length did not come from the slot's next tenant. */
        if (start && offset < length && atomic_load(&guard->start) == start)
            return replace_pages(guard, start, length, offset);
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    bool is_fault = info->si_code > 0;
    bool mended = info->si_code == BUS_ADRERR && mend((uintptr_t)info->si_addr);
    errno = saved_errno;

    if (mended || (previous.sa_handler == SIG_IGN && !is_fault))
        return;
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else {
        previous.sa_handler(number);
    }
}

static bool handler_is_ours(void)
{
    struct sigaction current;
    return sigaction(SIGBUS, NULL, &current) == 0 && current.sa_sigaction == on_bus_error;
}

static void install_handler(void)
{
    struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    page_length = os_page_length();
    if (!handler_is_ours())
        sigaction(SIGBUS, &ours, &previous);
}

struct os_guard *os_guard_add(const struct os_mapping *mapping)
{
    pthread_mutex_lock(&lock);
    struct os_guard *guard = free_slots;
    if (guard)
        free_slots = guard->next_free;
    else if (atomic_load(&slots_ever_used) < OS_GUARD_CAPACITY)
        guard = &slots[atomic_fetch_add(&slots_ever_used, 1)];

    if (guard) {
        if (live_count++ == 0)
            install_handler();
        atomic_store(&guard->length, mapping->length);
        atomic_store(&guard->start, mapping->bytes);
    }
    pthread_mutex_unlock(&lock);
    return guard;
}

int os_guard_map_void(size_t length, struct os_mapping *mapping, struct error *err)
{
    int fd = memfd_create("lost log", MFD_CLOEXEC);
    void *bytes =
        fd < 0 ? MAP_FAILED : mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int cause = errno;
    os_close(fd);
    if (bytes == MAP_FAILED)
        return error_set(err, cause, "cannot map %zu bytes in the place of a damaged log", length);
    *mapping = (struct os_mapping){bytes, length};
    return 0;
}

bool os_guard_tripped(const struct os_guard *guard)
{
    return guard && atomic_load_explicit(&guard->faults, memory_order_relaxed) != 0;
}

bool os_guard_tripped_at(const void *address)
{
    size_t count = atomic_load(&tripped_count) == 0 ? 0 : atomic_load(&slots_ever_used);
    for (const struct os_guard *guard = slots; guard < slots + count; guard++) {
        const uint8_t *start = os_guard_tripped(guard) ? atomic_load(&guard->start) : NULL;
        if (start && (uintptr_t)address - (uintptr_t)start < atomic_load(&guard->length) &&
            atomic_load(&guard->start) == start)
            return true;
    }
    return false;
}

void os_guard_remove(struct os_guard *guard)
{
    if (!guard)
        return;
    pthread_mutex_lock(&lock);
    atomic_store(&guard->start, NULL);
    if (atomic_exchange(&guard->faults, 0) != 0)
        atomic_fetch_sub(&tripped_count, 1);
    guard->next_free = free_slots;
    free_slots = guard;
    /* An application that has closed its driver gets its handler back, and may unload us. */
    if (--live_count == 0 && handler_is_ours())
        sigaction(SIGBUS, &previous, NULL);
    pthread_mutex_unlock(&lock);
}
