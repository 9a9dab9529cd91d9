/* The simulated os/clock.h, os/process.h, os/thread.h, os/names.h and os/guard.h. */
#include "kernel.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/guard.h"
#include "os/names.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdio.h>
#include <stdlib.h>

int64_t os_monotonic_ns(void)
{
    kernel_enter();
    return machine.now_ns;
}

int64_t os_epoch_ns(void)
{
    return kernel_enter()->host->wall_offset_ns + machine.now_ns;
}

int64_t os_epoch_ms(void)
{
    return os_epoch_ns() / MS;
}

uint64_t os_random_seed(void)
{
    return random_next(&machine.random);
}

int64_t os_pid(void)
{
    return kernel_enter()->pid;
}

uint32_t os_uid(void)
{
    return 1000;
}

bool os_user_name(char *name, size_t capacity)
{
    snprintf(name, capacity, "user");
    return true;
}

const char *os_env(const char *name)
{
    (void)name;
    return NULL;
}

const char *const *os_environment(void)
{
    static const char *const empty[] = {NULL};
    return empty;
}

bool os_write_line(int handle, const char *text)
{
    (void)handle;
    kernel_may_hang("writes a line");
    kernel_block(kernel_enter()->host->output_blocked_until_ns);
    NOTE("prints: %s", text);
    return true;
}

int64_t os_raise_descriptor_limit(void)
{
    return 1 << 20;
}

size_t os_page_length(void)
{
    return PAGE_LENGTH;
}

void os_cpus_allowed(struct os_cpus *cpus)
{
    *cpus = (struct os_cpus){{0xff}};
}

void os_cpus_of_cgroup(struct os_cpus *cpus)
{
    os_cpus_allowed(cpus);
}

/* A thread must hold no lock across a call to src/os, since waiting for it would stop every task.
 */
struct os_thread {
    struct os_thread_params params;
    struct task *joiner;
    bool has_ended;
};

static void run_thread(void *argument)
{
    struct os_thread *thread = argument;
    thread->params.run(thread->params.argument);
    thread->has_ended = true;
    task_poke(thread->joiner);
}

int os_thread_start(const struct os_thread_params *params, struct os_thread **thread,
                    struct error *err)
{
    struct process *process = kernel_enter();
    if (kernel_fails(CALL_START_THREAD, err))
        return -1;
    *thread = NEW(struct os_thread);
    (*thread)->params = *params;
    task_start(process, params->name, run_thread, *thread);
    return 0;
}

void os_thread_join(struct os_thread *thread)
{
    while (thread && !thread->has_ended) {
        thread->joiner = machine.running;
        task_wait(NULL, 0, NEVER_NS, true);
    }
    free(thread);
}

void os_thread_detach(struct os_thread *thread)
{
    if (thread)
        machine_fail("detaches a thread, which the simulator cannot do");
}

int os_thread_pin(int32_t cpu, struct error *err)
{
    return cpu >= 0 && cpu < 8 ? 0 : error_set(err, EINVAL, "cannot run on CPU %d", cpu);
}

void os_thread_timer_slack(int64_t slack_ns)
{
    (void)slack_ns;
}

void os_sleep_ns(int64_t duration_ns)
{
    kernel_enter();
    task_sleep(machine.now_ns + duration_ns);
}

void os_yield(void)
{
    os_sleep_ns(0);
}

static struct address address_by_name(const struct computer *asker, int index)
{
    bool is_stale = index != asker->index && index >= 0 && index < MAX_HOSTS &&
                    machine.now_ns < machine.hosts[index].named_ns;
    return host_address(is_stale ? MAX_HOSTS - 1 : index, ADDRESS_IPV4);
}

int os_host_lookup(const char *name, struct address *address, struct error *err)
{
    *address = (struct address){0};
    if (address_parse_host(name, address))
        return 0;
    const struct computer *host = kernel_enter()->host;
    kernel_may_hang("looks up a name");
    kernel_block(host->names_blocked_until_ns);
    os_sleep_ns(host->lookup_ns);
    if (kernel_fails(CALL_LOOK_UP, err))
        return -1;
    if (strcmp(name, "localhost") == 0)
        address_parse_host("127.0.0.1", address);
    else if (strlen(name) == 5 && strncmp(name, "host", 4) == 0)
        *address = address_by_name(host, name[4] - '0');
    else
        return error_refuse(err, ERROR_UNKNOWN_HOST, "unknown host %s", name);
    return 0;
}

int32_t os_interfaces(struct os_interface *interfaces, int32_t capacity, struct error *err)
{
    int index = kernel_enter()->host->index;
    if (kernel_fails(CALL_LIST_INTERFACES, err))
        return -1;
    const struct os_interface all[] = {
        {"lo", 1, {ADDRESS_IPV4, .bytes = {127, 0, 0, 1}}, 8, true, false, true},
        {"eth0", 2, host_address(index, ADDRESS_IPV4), 24, true, true, false},
        {"lo", 1, {ADDRESS_IPV6, .bytes = {[15] = 1}}, 128, true, false, true},
        {"eth0", 2, host_address(index, ADDRESS_IPV6), 64, true, true, false},
    };
    int32_t count = capacity < 4 ? capacity : 4;
    memcpy(interfaces, all, (size_t)count * sizeof all[0]);
    return count;
}

/* Nothing truncates a simulated file, so a guard is only something that can be leaked. */
struct os_guard *os_guard_add(const struct os_mapping *mapping)
{
    (void)mapping;
    return malloc(1);
}

/* A successor that prepares while its predecessor deletes a log asks for this, and can do without.
 */
int os_guard_map_void(size_t length, struct os_mapping *mapping, struct error *err)
{
    (void)mapping;
    return error_set(err, 0, "a log of %zu bytes is missing or short", length);
}

bool os_guard_tripped(const struct os_guard *guard)
{
    (void)guard;
    return false;
}

bool os_guard_tripped_at(const void *address)
{
    (void)address;
    return false;
}

void os_guard_remove(struct os_guard *guard)
{
    free(guard);
}
