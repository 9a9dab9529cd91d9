/* trouble.h: decides which streams an operator should look at. Pure functions. */
#pragma once

#include "model/snapshot.h"

/* `before` is the same stream in the previous snapshot, or NULL. */
enum trouble trouble_of(const struct stream_entry *stream, const struct stream_entry *before,
                        int64_t now_ms);

/* The part of that which says whether the stream is back-pressured or lagging. */
enum trouble trouble_of_backlog(const struct stream_entry *stream,
                                const struct stream_entry *before);

/* Whether the reader has something to read, and no consumer of the stream is behind it. */
bool reader_is_slowest(const struct stream_entry *stream, const struct stream_reader *reader);

/* Whether the stream's publisher, here or on another host, has to wait for this driver. */
bool stream_is_at_its_limit(const struct stream_entry *stream);

bool peer_is_silent(const struct stream_entry *stream, const struct stream_peer *peer);

/* Whether a source has just sent a SETUP, although it has an image. */
bool peer_asks_for_setup(const struct stream_peer *peer);

/* Fills in what takes two looks to see of a stream's peers. Call it before trouble_of. */
void compare_peers(struct stream_entry *stream, const struct stream_entry *before,
                   int64_t interval_ns);
