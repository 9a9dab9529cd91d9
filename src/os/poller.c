#include "os/poller.h"

#include "os/kernel.h"

#include <assert.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

int os_poller_open(struct error *err)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno, "cannot open a poller%s", kernel_descriptor_remedy(errno));
    return fd;
}

int os_poller_add(int poller, int handle, void *user, struct error *err)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = user};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, handle, &event) < 0)
        return error_set(err, errno, "cannot watch a socket; check fs.epoll.max_user_watches");
    return 0;
}

void os_poller_remove(int poller, int handle)
{
    epoll_ctl(poller, EPOLL_CTL_DEL, handle, NULL);
}

int32_t os_poller_poll(int poller, void **ready, int32_t capacity)
{
    struct epoll_event events[OS_POLL_CAPACITY];
    if (capacity > OS_POLL_CAPACITY)
        capacity = OS_POLL_CAPACITY;
    int count = epoll_wait(poller, events, capacity, 0);
    for (int i = 0; i < count; i++)
        ready[i] = events[i].data.ptr;
    return count < 0 ? 0 : count;
}

int os_waker_open(struct error *err)
{
    int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno, "cannot open a waker%s", kernel_descriptor_remedy(errno));
    return fd;
}

void os_waker_ring(int waker)
{
    eventfd_write(waker, 1);
}

void os_waker_drain(int waker)
{
    eventfd_t rings;
    eventfd_read(waker, &rings);
}

uint32_t os_wait(const int *handles, int32_t count, int64_t timeout_ns)
{
    assert(count <= OS_WAIT_CAPACITY);
    struct pollfd waits[OS_WAIT_CAPACITY];
    for (int32_t i = 0; i < count; i++)
        waits[i] = (struct pollfd){.fd = handles[i], .events = POLLIN};

    struct timespec timeout = kernel_duration_of(timeout_ns < 0 ? 0 : timeout_ns);
    if (ppoll(waits, (nfds_t)count, timeout_ns == OS_WAIT_FOREVER ? NULL : &timeout, NULL) <= 0)
        return 0;

    uint32_t ready = 0;
    for (int32_t i = 0; i < count; i++)
        ready |= (uint32_t)(waits[i].revents != 0) << i;
    return ready;
}
