/* trouble.h: decides which streams an operator should look at. Pure functions. */
#pragma once

#include "model/snapshot.h"

/* `before` is the same stream in the previous snapshot, or NULL. */
enum trouble trouble_of(const struct stream_entry *stream, const struct stream_entry *before,
                        int64_t now_ms);
