/* Makes calls of src/os fail or block, as far as their host is set to. */
#include "kernel.h"

static const struct {
    const char *action;
    int causes[2];
} calls[CALL_COUNT] = {
    [CALL_OPEN_SOCKET] = {"open a socket", {EMFILE, ENOBUFS}},
    [CALL_DESCRIBE_SOCKET] = {"describe a socket", {ENOBUFS, ENOMEM}},
    [CALL_CONNECT] = {"connect a socket", {ENETUNREACH, EAGAIN}},
    [CALL_RECEIVE] = {"receive", {ENOMEM, ENOBUFS}},
    [CALL_WATCH] = {"watch a socket", {ENOSPC, ENOMEM}},
    [CALL_LOOK_UP] = {"look up a name", {0, 0}},
    [CALL_LIST_INTERFACES] = {"list the interfaces", {EMFILE, ENOMEM}},
    [CALL_OPEN_HANDLE] = {"open a handle", {EMFILE, ENFILE}},
    [CALL_TALK_LOCALLY] = {"talk to another process", {ENOBUFS, ENOMEM}},
    [CALL_START_THREAD] = {"start a thread", {EAGAIN, ENOMEM}},
    [CALL_CREATE] = {"create a file", {ENOSPC, EMFILE}},
    [CALL_OPEN_FILE] = {"open a file", {EMFILE, ENFILE}},
    [CALL_MAP] = {"map a file", {ENOMEM, ENOMEM}},
    [CALL_RESERVE] = {"change a file's storage", {ENOSPC, ENOMEM}},
    [CALL_INSPECT] = {"inspect a file", {ENOMEM, EIO}},
    [CALL_RENAME] = {"rename a file", {ENOSPC, EIO}},
    [CALL_REMOVE] = {"remove a file", {ENOMEM, EIO}},
};

bool kernel_fails(enum call call, struct error *err)
{
    const struct process *process = machine.running->process;
    if (process->is_spared || !chance(process->host->failure_rates[call]))
        return false;
    NOTE("is made unable to %s", calls[call].action);
    error_record(err, call == CALL_LOOK_UP ? ERROR_UNKNOWN_HOST : ERROR_GENERIC,
                 calls[call].causes[between(0, 1)], "cannot %s", calls[call].action);
    return true;
}

void kernel_block(int64_t until_ns)
{
    if (until_ns > machine.now_ns && !machine.running->process->is_spared) {
        NOTE("is blocked in a call");
        task_sleep(until_ns);
    }
}

void kernel_may_hang(const char *action)
{
    if (machine.running->must_not_hang)
        machine_fail("%s, which can take for ever", action);
}

struct computer *kernel_enter_file_system(void)
{
    kernel_block(machine.running->process->host->files_blocked_until_ns);
    return kernel_enter_slowly()->host;
}
