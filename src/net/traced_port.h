/* traced_port.h: a port that writes each datagram to the event trace, as FRAME_IN or FRAME_OUT.
 *
 * Ownership: the port owns the one that it wraps, and borrows the trace. */
#pragma once

#include "net/port.h"
#include "trace/trace.h"

/* Returns `inner` itself if `trace` is NULL. Otherwise it wraps even if frames are not being
 * traced, since an operator can turn that on for a stream at any time. */
struct port *traced_port_wrap(struct port *inner, const struct trace *trace);
