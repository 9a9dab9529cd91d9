/* The simulated os/local.h. Buffers have no limit, so only receiving blocks. */
#include "kernel.h"

#include "os/file.h"
#include "os/local.h"
#include "os/process.h"

#include <stdlib.h>

/* A run of bytes, or one handle's object. */
struct parcel {
    struct list_node node;
    struct object *object;
    size_t length, taken;
    uint8_t bytes[];
};

/* A connection's end, a listener, whose parcels are connections, or a doorbell. */
struct channel {
    struct object object;
    struct list parcels;
    struct channel *peer;
    struct file *file;
    int64_t pid;    /* Of the listener's owner, or of a connection's peer. */
    bool signalled; /* The doorbell has rung, or the peer has gone. */
};

static bool channel_has_input(const struct object *object)
{
    const struct channel *channel = (const struct channel *)object;
    return channel->parcels.count > 0 || channel->signalled;
}

static void drop_first(struct channel *channel)
{
    struct parcel *parcel = LIST_POP(&channel->parcels, struct parcel, node);
    if (parcel->object)
        object_release(parcel->object);
    free(parcel);
}

static void channel_destroy(struct object *object)
{
    struct channel *channel = (struct channel *)object;
    while (channel->parcels.count > 0)
        drop_first(channel);
    if (channel->file) {
        channel->file->object = NULL;
        file_release(channel->file);
    }
    if (channel->peer) {
        channel->peer->peer = NULL;
        channel->peer->signalled = true;
        if (!machine.failed)
            kernel_notify(object->host);
    }
}

static const struct object_kind listener_kind = {"listener", channel_has_input, channel_destroy};
static const struct object_kind stream_kind = {"connection", channel_has_input, channel_destroy};
static const struct object_kind doorbell_kind = {"doorbell", channel_has_input, channel_destroy};
static const struct object_kind ringer_kind = {"ringer", channel_has_input, channel_destroy};

static void post(struct channel *to, struct object *object, const void *bytes, size_t length)
{
    struct parcel *parcel = kernel_alloc(sizeof *parcel + length);
    *parcel = (struct parcel){.object = object, .length = length};
    if (object)
        object->references++;
    else
        memcpy(parcel->bytes, bytes, length);
    list_append(&to->parcels, &parcel->node);
    kernel_notify(to->object.host);
}

static int take_handle(struct channel *from)
{
    int handle = handle_open(LIST_FIRST_OF(&from->parcels, struct parcel, node)->object);
    drop_first(from);
    return handle;
}

static int open_special(struct file *file, const struct object_kind *kind)
{
    if (!file->object) {
        struct channel *channel = object_new(kind, sizeof *channel);
        channel->file = file;
        channel->pid = machine.running->process->pid;
        file->object = &channel->object;
        file->references++;
    }
    return handle_open(file->object);
}

int os_local_listen(const char *path, struct error *err)
{
    struct file *file = os_file_unlink(path, err) < 0 ? NULL : file_new(path, FILE_SPECIAL, err);
    return file ? open_special(file, &listener_kind) : -1;
}

int os_local_accept(int listener, struct error *err)
{
    kernel_enter();
    struct channel *channel = handle_object(listener, &listener_kind);
    if (channel->parcels.count == 0)
        return error_set(err, EAGAIN, "cannot accept a local connection");
    return kernel_fails(CALL_TALK_LOCALLY, err) ? -1 : take_handle(channel);
}

int os_local_connect(const char *path, struct error *err)
{
    const struct process *process = kernel_enter_slowly();
    const struct file *file = file_find(process->host, path);
    if (!file || !file->object || file->object->kind != &listener_kind)
        return error_set(err, file ? ECONNREFUSED : ENOENT, "cannot connect to %s", path);
    if (kernel_fails(CALL_TALK_LOCALLY, err))
        return -1;

    struct channel *listener = (struct channel *)file->object;
    struct channel *near = object_new(&stream_kind, sizeof *near);
    struct channel *far = object_new(&stream_kind, sizeof *far);
    near->peer = far;
    near->pid = listener->pid;
    far->peer = near;
    far->pid = process->pid;
    post(listener, &far->object, NULL, 0);
    return handle_open(&near->object);
}

int os_local_peer(int connection, struct os_peer *peer, struct error *err)
{
    const struct channel *channel = handle_object(connection, &stream_kind);
    if (kernel_fails(CALL_TALK_LOCALLY, err))
        return -1;
    *peer = (struct os_peer){.pid = channel->pid, .uid = os_uid()};
    return 0;
}

static int send_parcel(int connection, struct object *object, const void *bytes, size_t length,
                       struct error *err)
{
    kernel_enter_slowly();
    const struct channel *channel = handle_object(connection, &stream_kind);
    if (!channel->peer)
        return error_set(err, EPIPE, "the other process has gone");
    if (kernel_fails(CALL_TALK_LOCALLY, err))
        return -1;
    if (object || length > 0)
        post(channel->peer, object, bytes, length);
    return 0;
}

int os_local_send(int connection, const void *bytes, size_t length, int64_t timeout_ns,
                  struct error *err)
{
    (void)timeout_ns;
    return send_parcel(connection, NULL, bytes, length, err);
}

int os_local_send_handles(int connection, const int *handles, size_t count, int64_t timeout_ns,
                          struct error *err)
{
    (void)timeout_ns;
    for (size_t i = 0; i < count; i++) {
        if (send_parcel(connection, handle_object(handles[i], NULL), NULL, 0, err) < 0)
            return -1;
    }
    return 0;
}

static struct parcel *await_parcel(int connection, bool wants_handle, int64_t deadline_ns,
                                   struct error *err)
{
    kernel_enter();
    const struct channel *channel = handle_object(connection, &stream_kind);
    if (kernel_fails(CALL_TALK_LOCALLY, err))
        return NULL;
    if (!channel_has_input(&channel->object))
        task_wait(&connection, 1, deadline_ns, false);
    struct parcel *parcel = LIST_FIRST_OF(&channel->parcels, struct parcel, node);
    if (!parcel)
        error_record(err, ERROR_GENERIC, channel->peer ? ETIMEDOUT : EPIPE,
                     "the other process does not answer");
    else if ((parcel->object != NULL) != wants_handle)
        machine_fail("disagrees with its peer on whether bytes or handles come next");
    return parcel;
}

int os_local_receive(int connection, void *bytes, size_t length, int64_t timeout_ns,
                     struct error *err)
{
    int64_t deadline_ns = machine.now_ns + timeout_ns;
    for (size_t done = 0; done < length;) {
        struct parcel *parcel = await_parcel(connection, false, deadline_ns, err);
        if (!parcel)
            return -1;
        size_t rest = parcel->length - parcel->taken;
        size_t part = rest < length - done ? rest : length - done;
        memcpy((uint8_t *)bytes + done, parcel->bytes + parcel->taken, part);
        parcel->taken += part;
        done += part;
        if (part == rest)
            drop_first(handle_object(connection, &stream_kind));
    }
    return 0;
}

int os_local_receive_handles(int connection, int *handles, size_t count, int64_t timeout_ns,
                             struct error *err)
{
    int64_t deadline_ns = machine.now_ns + timeout_ns;
    for (size_t done = 0; done < count; done++) {
        if (!await_parcel(connection, true, deadline_ns, err)) {
            while (done > 0)
                os_close(handles[--done]);
            return -1;
        }
        handles[done] = take_handle(handle_object(connection, &stream_kind));
    }
    return 0;
}

int os_doorbell_open(const char *path, struct error *err)
{
    struct file *file = os_file_unlink(path, err) < 0 ? NULL : file_new(path, FILE_SPECIAL, err);
    return file ? open_special(file, &doorbell_kind) : -1;
}

int os_ringer_open(struct error *err)
{
    kernel_enter();
    if (kernel_fails(CALL_OPEN_HANDLE, err))
        return -1;
    struct channel *ringer = object_new(&ringer_kind, sizeof *ringer);
    return handle_open(&ringer->object);
}

void os_doorbell_ring(int ringer, const char *path)
{
    struct computer *host = kernel_enter()->host;
    handle_object(ringer, &ringer_kind);
    const struct file *file = file_find(host, path);
    if (file && file->object && file->object->kind == &doorbell_kind) {
        ((struct channel *)file->object)->signalled = true;
        kernel_notify(host);
    }
}

void os_doorbell_drain(int doorbell)
{
    kernel_enter();
    ((struct channel *)handle_object(doorbell, &doorbell_kind))->signalled = false;
}
