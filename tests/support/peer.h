/* peer.h: a UDP socket on the IPv4 loopback that plays the other driver, frame by frame.
 *
 * Ownership: it lasts until the end of the test. */
#pragma once

#include <stdbool.h>

#include "wire/frames.h"

struct peer {
    int fd;
    uint16_t remote_port; /* Where frames go. Each one received sets it. */
    size_t length;        /* Of the frame received last. */
    union {
        struct wire_header header;
        struct wire_data data;
        struct wire_setup setup;
        struct wire_sm sm;
        struct wire_nak nak;
        uint8_t bytes[WIRE_MTU_MAX];
    } frame;
};

/* A `port` of 0 is any. */
struct peer *peer_open(uint16_t port, uint16_t remote_port);

void peer_send(struct peer *peer, const void *bytes, size_t length);

/* Drops what waits up to the next frame of that type. False if there is none yet. */
bool peer_receive(struct peer *peer, enum wire_type type);

/* A stream that starts at term 0, with an MTU of 1408 and 64k terms. */
struct wire_setup peer_setup(int32_t session_id, int32_t stream_id);

/* Sends the set-up, then says whether a status message for that session has come. */
bool peer_connect(struct peer *peer, const struct wire_setup *setup);

/* Message `number` of support/message.h at an offset in term 0; returns the offset after it. With
 * a NULL peer, the message is lost. Numbers up to 14 fit in a frame. */
int32_t peer_send_message(struct peer *peer, const struct wire_setup *setup, int32_t term_offset,
                          uint64_t number);

/* As a receiver of that stream, which has consumed nothing. */
void peer_send_status(struct peer *peer, const struct wire_setup *setup, int32_t window);

void peers_close(void);
