/* kernel.h: what the parts of the simulated machine share among themselves. */
#pragma once

#include "machine.h"

#include "base/list.h"

#include <errno.h>

/* Zeroed memory that is charged to no process. Release it with free(). */
void *kernel_alloc(size_t size);
void heap_release(const struct process *process);

/* Begins each call to src/os, and gives the caller, unless this is where it dies. */
static inline struct process *kernel_enter(void)
{
    return process_step();
}

/* The same for a call that takes long enough for other threads to get ahead. */
struct process *kernel_enter_slowly(void);

/* The same for a call on the file system, which may be blocked. Gives the caller's host. */
struct computer *kernel_enter_file_system(void);

/* Whether this call is to fail. If so, it fills in the error. */
bool kernel_fails(enum call call, struct error *err);

/* Blocks the caller until then. */
void kernel_block(int64_t until_ns);

/* Begins a call that nothing bounds, such as a look-up. */
void kernel_may_hang(const char *action);

static inline void kernel_digest(uint64_t value)
{
    machine.digest = random_mix(machine.digest + value);
}

/* Wakes the tasks on a host for which some handle now has input. */
void kernel_notify(const struct computer *host);

/* ---- Stacks. Slot -1 is the harness's own. ---- */

void fiber_create(int slot, void (*run)(void));
void fiber_switch(int from_slot, int to_slot);

/* ---- Handles ---- */

struct object;

struct object_kind {
    const char *name;
    bool (*has_input)(const struct object *object); /* May be NULL. */
    void (*destroy)(struct object *object);         /* May be NULL; the memory is freed after it. */
};

/* The first member of all that a handle can stand for. */
struct object {
    const struct object_kind *kind;
    struct computer *host;
    int references;
};

extern const struct object_kind socket_kind;

/* Has no references yet. */
void *object_new(const struct object_kind *kind, size_t size);
void object_release(struct object *object);

int handle_open(struct object *object);

/* A failure unless the caller holds that handle and it is of that kind (or `kind` is NULL). */
void *handle_object(int handle, const struct object_kind *kind);
void handles_release(const struct process *process);
void handles_reset(void);

/* ---- The network ---- */

bool sockets_have_joined(const struct computer *host, const struct address *group);

/* The sockets' side: queues a copy at each socket of the host that takes it. False if none did. */
bool sockets_deliver(const struct computer *host, const struct datagram *datagram);

/* An ICMP "port unreachable" for the socket that sent it. */
void sockets_refuse(const struct computer *host, const struct datagram *datagram);

/* Returns when the datagram no longer takes room in its socket's send buffer. */
int64_t network_send(struct computer *from, const struct datagram *datagram);
int64_t network_next_arrival(void);
void network_deliver_due(void);
void network_reset(void);

/* NULL if no host has that address. */
struct computer *network_host_of(const struct address *address);

/* ---- Files ---- */

enum { PAGE_LENGTH = 4096 };

enum file_kind { FILE_REGULAR, FILE_DIRECTORY, FILE_SPECIAL };

struct file {
    struct list_node node; /* Among its host's, while it has a name. */
    struct computer *host;
    char path[160];
    enum file_kind kind;
    uint64_t inode;
    int references; /* Its name, mappings and handles. */

    uint8_t *bytes, *block; /* `bytes` starts on a page within `block`, or is mapped. */
    int64_t length, capacity;
    uint8_t *backed; /* For each page, whether it has storage. */
    int64_t backed_pages;

    bool is_private; /* Only its owner may read it. */
    bool locked;
    bool resisted_removal;
    struct object *object; /* The doorbell or listener behind a special file, while it is open. */
};

struct file *file_new(const char *path, enum file_kind kind, struct error *err);
void file_release(struct file *file);
void file_drop_contents(struct file *file);
void mappings_release(const struct process *process);
void files_reset(void);
void crypto_reset(void);

/* Blocks the caller for as long as its host takes to handle that much of a file. */
void file_take_time(int64_t length);
