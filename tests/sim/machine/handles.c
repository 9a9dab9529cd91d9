/* The table of handles, and the simulated os/poller.h. */
#include "kernel.h"

#include "os/process.h"

#include <stdlib.h>

/* Numbers are unique across processes and are reused as late as can be, so that using a closed
 * handle, or another's, is caught. */
enum { FIRST_HANDLE = 3, MAX_HANDLES = 512, MAX_WATCHES = 64 };

static struct {
    struct process *owner;
    struct object *object;
} table[MAX_HANDLES];
static int last_handle;

void *object_new(const struct object_kind *kind, size_t size)
{
    struct object *object = kernel_alloc(size);
    *object = (struct object){.kind = kind, .host = machine.running->process->host};
    return object;
}

void object_release(struct object *object)
{
    if (--object->references > 0)
        return;
    if (object->kind->destroy)
        object->kind->destroy(object);
    free(object);
}

int handle_open(struct object *object)
{
    for (int tries = 0; tries < MAX_HANDLES; tries++) {
        last_handle = (last_handle + 1) % MAX_HANDLES;
        if (last_handle < FIRST_HANDLE || table[last_handle].object)
            continue;
        struct process *owner = machine.running->process;
        table[last_handle].owner = owner;
        table[last_handle].object = object;
        object->references++;
        owner->handles++;
        owner->sockets += object->kind == &socket_kind;
        return last_handle;
    }
    machine_fail("has opened too many handles");
    abort();
}

void *handle_object(int handle, const struct object_kind *kind)
{
    if (handle < 0 || handle >= MAX_HANDLES || table[handle].owner != machine.running->process ||
        (kind && table[handle].object->kind != kind)) {
        machine_fail("uses handle %d, which is no open %s of its own", handle,
                     kind ? kind->name : "handle");
        abort();
    }
    return table[handle].object;
}

bool handle_has_input(int handle)
{
    const struct object *object = handle < 0 ? NULL : table[handle].object;
    return object && object->kind->has_input && object->kind->has_input(object);
}

static void close_handle(int handle)
{
    struct object *object = table[handle].object;
    table[handle].owner->handles--;
    table[handle].owner->sockets -= object->kind == &socket_kind;
    table[handle].owner = NULL;
    table[handle].object = NULL;
    object_release(object);
}

void os_close(int handle)
{
    kernel_enter();
    if (handle >= 0 && handle_object(handle, NULL))
        close_handle(handle);
}

/* NULL stands for every process. */
void handles_release(const struct process *process)
{
    for (int handle = 0; handle < MAX_HANDLES; handle++) {
        if (table[handle].object && (!process || table[handle].owner == process))
            close_handle(handle);
    }
}

void handles_reset(void)
{
    handles_release(NULL);
    last_handle = 0;
}

struct poller {
    struct object object;
    int count;
    struct {
        int handle;
        void *user;
    } watches[MAX_WATCHES];
};

static bool poller_has_input(const struct object *object)
{
    const struct poller *poller = (const struct poller *)object;
    for (int i = 0; i < poller->count; i++) {
        if (handle_has_input(poller->watches[i].handle))
            return true;
    }
    return false;
}

static const struct object_kind poller_kind = {"poller", poller_has_input, NULL};

int os_poller_open(struct error *err)
{
    kernel_enter();
    if (kernel_fails(CALL_OPEN_HANDLE, err))
        return -1;
    return handle_open(object_new(&poller_kind, sizeof(struct poller)));
}

int os_poller_add(int poller, int handle, void *user, struct error *err)
{
    kernel_enter();
    struct poller *set = handle_object(poller, &poller_kind);
    handle_object(handle, NULL);
    for (int i = 0; i < set->count; i++) {
        if (set->watches[i].handle == handle)
            return error_set(err, EEXIST, "cannot watch a socket");
    }
    if (set->count == MAX_WATCHES)
        return error_set(err, ENOSPC, "cannot watch a socket");
    if (kernel_fails(CALL_WATCH, err))
        return -1;
    set->watches[set->count].handle = handle;
    set->watches[set->count++].user = user;
    return 0;
}

void os_poller_remove(int poller, int handle)
{
    kernel_enter();
    struct poller *set = handle_object(poller, &poller_kind);
    for (int i = 0; i < set->count; i++) {
        if (set->watches[i].handle == handle)
            set->watches[i] = set->watches[--set->count];
    }
}

int32_t os_poller_poll(int poller, void **ready, int32_t capacity)
{
    kernel_enter_slowly();
    const struct poller *set = handle_object(poller, &poller_kind);
    int64_t first = set->count > 1 ? between(0, set->count - 1) : 0;
    int32_t found = 0;
    for (int i = 0; i < set->count && found < capacity; i++) {
        int64_t at = (first + i) % set->count;
        if (handle_has_input(set->watches[at].handle))
            ready[found++] = set->watches[at].user;
    }
    return found;
}

struct waker {
    struct object object;
    bool rung;
};

static bool waker_has_input(const struct object *object)
{
    return ((const struct waker *)object)->rung;
}

static const struct object_kind waker_kind = {"waker", waker_has_input, NULL};

int os_waker_open(struct error *err)
{
    kernel_enter();
    if (kernel_fails(CALL_OPEN_HANDLE, err))
        return -1;
    return handle_open(object_new(&waker_kind, sizeof(struct waker)));
}

void os_waker_ring(int waker)
{
    const struct computer *host = kernel_enter()->host;
    ((struct waker *)handle_object(waker, &waker_kind))->rung = true;
    kernel_notify(host);
}

void os_waker_drain(int waker)
{
    kernel_enter();
    ((struct waker *)handle_object(waker, &waker_kind))->rung = false;
}

uint32_t os_wait(const int *handles, int32_t count, int64_t timeout_ns)
{
    kernel_enter();
    bool forever = timeout_ns == OS_WAIT_FOREVER || timeout_ns > NEVER_NS - machine.now_ns;
    if (timeout_ns != 0)
        task_wait(handles, count, forever ? NEVER_NS : machine.now_ns + timeout_ns, false);
    uint32_t ready = 0;
    for (int32_t i = 0; i < count; i++)
        ready |= (uint32_t)handle_has_input(handles[i]) << i;
    return ready;
}
