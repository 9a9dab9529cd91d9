/* socket.h: non-blocking UDP sockets that send and receive in batches.
 *
 * A *train* is one or more datagrams that pass through the kernel as a unit. All but the last have
 * the same length. Only src/net sends and receives with these calls.
 *
 * Threads:   any; one thread may open and close a socket that another uses in between.
 * Ownership: a socket is an int handle. No call allocates or keeps a pointer. */
#pragma once

#include "base/address.h"
#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With all other fields zero, a socket is unicast, is not connected, and has default buffers. */
struct os_socket_params {
    struct address bind;    /* Gives the family; may be the wildcard, and port 0. */
    struct address connect; /* ADDRESS_NONE to stay unconnected. */
    struct address group;   /* A group to join, or ADDRESS_NONE. Its port is ignored. The socket
                             * shares its port with others, and hears no other group. */
    bool multicast;         /* It sends to groups; implied by `group`. */
    struct address interface_address; /* The interface on which to join and to send to groups. */
    uint32_t interface_index;         /* IPv6 uses only the index. Zero: the system chooses. */
    int32_t ttl;                      /* For multicast; 0 for the system's default. */
    int32_t receive_buffer_length;    /* 0 for the system's. */
    int32_t send_buffer_length;
    bool gro;        /* Coalesce received datagrams, if the kernel can. */
    bool timestamps; /* Have the kernel stamp received datagrams. */
};

/* Buffer lengths are on the scale on which they are asked for and limited (net.core.rmem_max),
 * not the doubled one that Linux reports. */
struct os_socket_info {
    struct address local;
    int32_t receive_buffer_length;
    int32_t send_buffer_length;
};

/* Returns the handle, or a negative value with nothing left open. `granted` may be NULL. */
int os_socket_open(const struct os_socket_params *params, struct os_socket_info *granted,
                   struct error *err);
int os_socket_describe(int handle, struct os_socket_info *info, struct error *err);

/* Connects, or moves a connected socket to another peer; the local port stays. One that has that
 * peer already is left alone, and a failure may leave it with none. No other thread may be sending
 * on it. */
int os_socket_connect(int handle, const struct address *peer, struct error *err);
void os_socket_close(int handle);

/* If the socket is bound to the wildcard, has each slot say which of the host's addresses its
 * datagrams were sent to. Any other socket is left alone. */
void os_socket_report_local_address(int handle);

/* How many times the kernel has dropped input for lack of buffer space; 0 if it does not say. */
int64_t os_socket_drops(int handle);

/* The limits that the sysctls set. os_socket_describe reports half of the default for a socket
 * that has asked for no length. */
struct os_socket_limits {
    int32_t receive_default, receive_max; /* net.core.rmem_default and rmem_max. */
    int32_t send_default, send_max;
};
void os_socket_limits(struct os_socket_limits *limits);

struct os_offloads {
    bool segmentation;
    bool gro;
};

/* Tests each offload by sending a train over the loopback. A host that has turned path MTU
 * discovery off, altogether or by locking a route's MTU, gets no segmentation: it relies on routers
 * to fragment, which they must not do to a train. */
void os_socket_probe(struct os_offloads *offloads);

#define OS_BATCH_CAPACITY 64     /* Trains or slots in one system call. */
#define OS_MAX_SEND_LENGTH 65507 /* Bytes in one train. */
#define OS_MAX_SPANS 1024        /* Spans in one train or slot. */
#define OS_GRO_LENGTH 65536      /* A slot this long takes anything that can arrive. */

/* Datagrams in one train. Kernels from before December 2021 take the length of 64, but count the
 * IP and UDP headers against it, and those are as long as three of the shortest frames. */
#define OS_MAX_SEGMENTS 60

struct os_span {
    void *base;
    size_t length;
};

/* The bytes are copied before the call returns. Routers may not fragment a train of several
 * datagrams. */
struct os_train {
    const struct address *destination; /* NULL for the connected peer. */
    const struct os_span *spans;
    int32_t span_count;
    int32_t segment_length; /* Cut into datagrams this long (the last may be short); 0 for one. */
    const struct address *local; /* The host's address to send from; NULL for the route's. */
    /* If the device's queue drops the train, the send stops with ENOBUFS instead of succeeding.
     * That costs three more system calls. The first train of each call decides for all. */
    bool reports_drops;
};

enum os_send_stop {
    OS_SEND_COMPLETE,
    OS_SEND_WOULD_BLOCK,     /* The socket's or the device's queue is full; try later. */
    OS_SEND_OFFLOAD_REFUSED, /* Send that train's datagrams one by one. */
    OS_SEND_REFUSED,         /* An earlier datagram drew an ICMP error; may be retried at once. */
    OS_SEND_BAD_MEMORY,      /* A span lies in a file that was truncated. */
    OS_SEND_FAILED,          /* See os_errno. */
};

struct os_send_result {
    int32_t accepted;       /* The first so many trains went out whole, and no part of others. */
    enum os_send_stop stop; /* Why train number `accepted` did not. */
    int os_errno;
};

/* `count` may exceed OS_BATCH_CAPACITY, at the price of more system calls. */
struct os_send_result os_socket_send(int handle, const struct os_train *trains, int32_t count);

struct os_slot {
    const struct os_span *spans; /* The caller sets these two, and the call the rest. */
    int32_t span_count;
    int32_t length;         /* Of all its datagrams; may be 0. */
    int32_t segment_length; /* Of each datagram but the last; equals `length` if there is one. */
    bool truncated;         /* More arrived than the spans hold. */
    struct address source;
    struct address local; /* Without a port. ADDRESS_NONE unless the socket reports it. */
    int64_t timestamp_ns; /* Wall clock; 0 unless the socket has timestamps. */
};

/* Returns how many slots it filled (at most OS_BATCH_CAPACITY), 0 if nothing waits, or a negated
 * errno. ICMP errors are consumed, and only "port unreachable" is reported: by a connected
 * socket with nothing else to read, as -ECONNREFUSED. */
int32_t os_socket_receive(int handle, struct os_slot *slots, int32_t count);
