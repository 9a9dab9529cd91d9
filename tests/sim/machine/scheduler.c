/* Runs the task that is due first, and jumps the clock to it. */
#include "kernel.h"

#include "os/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define START_NS (1000 * SECONDS)
#define MAX_SWITCHES 20000000
#define HARNESS (-1)

struct machine machine;

static struct task tasks[MAX_TASKS];
static int tasks_ever_used;
static int64_t last_pid;

void machine_reset(uint64_t seed)
{
    machine.failed = true; /* What is torn down here is nobody's fault. */
    heap_release(NULL);
    handles_reset();
    mappings_release(NULL);
    files_reset();
    network_reset();
    crypto_reset();
    memset(tasks, 0, sizeof tasks);
    tasks_ever_used = 0;
    last_pid = 100;

    machine = (struct machine){
        .now_ns = START_NS, .random = {random_mix(seed)}, .tracing = machine.tracing};
    for (int i = 0; i < MAX_HOSTS; i++) {
        struct computer *host = &machine.hosts[i];
        *host = (struct computer){.index = i,
                                  .wall_offset_ns = 1700000000 * SECONDS,
                                  .has_offloads = true,
                                  .max_buffer_length = 4 * MIB,
                                  .storage_capacity = 16384 * MIB};
        for (int to = 0; to < MAX_HOSTS; to++)
            host->links[to].delay_ns = 10 * US;
    }
}

void machine_print(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printf("%11.6f %-14s ", (double)(machine.now_ns - START_NS) / 1e9,
           machine.running ? machine.running->name : "-");
    vprintf(format, args);
    putchar('\n');
    va_end(args);
}

static void yield(void)
{
    fiber_switch((int)(machine.running - tasks), HARNESS);
}

void machine_fail(const char *format, ...)
{
    if (!machine.failed) {
        va_list args;
        va_start(args, format);
        size_t used = (size_t)snprintf(machine.failure, sizeof machine.failure,
                                       "at %.6f s, %s: ", (double)(machine.now_ns - START_NS) / 1e9,
                                       machine.running ? machine.running->name : "harness");
        vsnprintf(machine.failure + used, sizeof machine.failure - used, format, args);
        va_end(args);
        machine.failed = true;
    }
    if (machine.running)
        yield();
}

static int64_t start_time(const struct task *task)
{
    return task->due_ns > task->stalled_until_ns ? task->due_ns : task->stalled_until_ns;
}

static struct task *first_due(int64_t *due_ns)
{
    struct task *first = NULL;
    *due_ns = NEVER_NS;
    for (struct task *task = tasks; task < tasks + tasks_ever_used; task++) {
        if (task->process && start_time(task) < *due_ns) {
            first = task;
            *due_ns = start_time(task);
        }
    }
    return first;
}

static void advance_to(int64_t time_ns)
{
    if (time_ns > machine.now_ns)
        machine.now_ns = time_ns;
}

static void run_task(struct task *task)
{
    kernel_digest((uint64_t)(machine.now_ns + (task - tasks)));
    machine.running = task;
    fiber_switch(HARNESS, (int)(task - tasks));
    machine.running = NULL;
    if (++machine.switches > MAX_SWITCHES)
        machine_fail("something never rests; %s ran last", task->name);
}

bool machine_run(int64_t deadline_ns)
{
    while (!machine.failed) {
        int64_t due_ns;
        struct task *task = first_due(&due_ns);
        int64_t arrival_ns = network_next_arrival();
        if (due_ns > deadline_ns && arrival_ns > deadline_ns) {
            advance_to(deadline_ns);
            break;
        }
        if (!task || arrival_ns <= due_ns) {
            advance_to(arrival_ns);
            network_deliver_due();
        } else {
            advance_to(due_ns);
            run_task(task);
        }
    }
    return !machine.failed;
}

static void hasten(struct task *task, int64_t time_ns)
{
    if (time_ns >= NEVER_NS - task->latency_ns - 1)
        return;
    time_ns = (time_ns > machine.now_ns ? time_ns : machine.now_ns) + between(1, task->latency_ns);
    if (time_ns < task->due_ns)
        task->due_ns = time_ns;
}

static void wake(struct task *task)
{
    task->pokeable = false;
    task->wait_count = 0;
    hasten(task, machine.now_ns);
}

static bool has_input(const struct task *task)
{
    for (int32_t i = 0; i < task->wait_count; i++) {
        if (handle_has_input(task->waits[i]))
            return true;
    }
    return false;
}

void kernel_notify(const struct computer *host)
{
    for (struct task *task = tasks; task < tasks + tasks_ever_used; task++) {
        if (task->process && task->wait_count > 0 && task->process->host == host && has_input(task))
            wake(task);
    }
}

void task_poke(struct task *task)
{
    if (task && task->pokeable)
        wake(task);
}

void task_wait(const int *handles, int32_t count, int64_t deadline_ns, bool pokeable)
{
    struct task *task = machine.running;
    task->waits = handles;
    task->wait_count = count;
    task->pokeable = pokeable;
    task->due_ns = NEVER_NS;
    hasten(task, has_input(task) ? machine.now_ns : deadline_ns);
    yield();
    task->pokeable = false;
    task->wait_count = 0;
}

void task_sleep(int64_t deadline_ns)
{
    task_wait(NULL, 0, deadline_ns, false);
}

static void live(void)
{
    machine.running->run(machine.running->argument);
    machine.running->process = NULL;
    yield();
}

struct task *task_start(struct process *process, const char *name, void (*run)(void *),
                        void *argument)
{
    int slot = 0;
    while (slot < tasks_ever_used && tasks[slot].process)
        slot++;
    if (slot == MAX_TASKS)
        abort();
    if (slot == tasks_ever_used)
        tasks_ever_used++;

    struct task *task = &tasks[slot];
    *task = (struct task){.process = process,
                          .run = run,
                          .argument = argument,
                          .latency_ns = US,
                          .due_ns = machine.now_ns};
    snprintf(task->name, sizeof task->name, "%s", name);
    fiber_create(slot, live);
    return task;
}

void process_start(struct process *process, struct computer *host)
{
    *process = (struct process){.host = host, .pid = ++last_pid, .alive = true};
}

void process_kill(struct process *process)
{
    bool is_caller = machine.running && machine.running->process == process;
    process->alive = false;
    for (struct task *task = tasks; task < tasks + tasks_ever_used; task++) {
        if (task->process == process) {
            task->process = NULL;
            task->pokeable = false;
        }
    }
    handles_release(process);
    mappings_release(process);
    heap_release(process);
    if (is_caller)
        yield();
}

void process_exit(struct process *process)
{
    if (process->heap_blocks || process->handles || process->mappings)
        machine_fail("closing left %ld blocks of memory, %ld handles and %ld mappings",
                     process->heap_blocks, process->handles, process->mappings);
    process_kill(process);
}

bool os_pid_alive(int64_t pid)
{
    const struct computer *host = kernel_enter()->host;
    for (const struct task *task = tasks; task < tasks + tasks_ever_used; task++) {
        if (task->process && task->process->pid == pid && task->process->host == host)
            return true;
    }
    return false;
}

struct process *process_step(void)
{
    struct process *process = machine.running->process;
    if (process->steps_until_death > 0 && --process->steps_until_death == 0) {
        NOTE("is killed");
        process_kill(process);
    }
    return process;
}

struct process *kernel_enter_slowly(void)
{
    if (chance(machine.preemption))
        task_sleep(machine.now_ns + between(0, 200 * US));
    return kernel_enter();
}

void task_stall(struct task *task, int64_t until_ns)
{
    if (task)
        task->stalled_until_ns = max_i64(task->stalled_until_ns, until_ns);
}
