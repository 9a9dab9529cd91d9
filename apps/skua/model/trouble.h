/* trouble.h: decides which streams an operator should look at. Pure functions. */
#pragma once

#include "model/snapshot.h"

/* `before` is the same stream in the previous snapshot, or NULL. */
enum trouble trouble_of(const struct stream *stream, const struct stream *before, int64_t now_ms);
