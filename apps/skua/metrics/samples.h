/* samples.h: the syntax of Prometheus text. Private to metrics/.
 *
 * A metric's name says how it is written. One that ends in _total is a counter, and the value of
 * one that has _seconds in it is converted from nanoseconds. Names are given without "skua_". */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

void write_family(FILE *out, const char *name, const char *help);

/* Ends a sample. */
void write_value(FILE *out, const char *name, int64_t value);

/* A family of one sample without labels. It is left out if the value is ABSENT. */
void write_single(FILE *out, const char *name, const char *help, int64_t value);

/* `text` is valid UTF-8 with no line breaks, as all of a snapshot's texts are. */
void write_quoted(FILE *out, const char *text);

/* Begins a sample with a stream's labels, and leaves the braces open for more. */
void begin_stream_sample(FILE *out, const char *name, const struct stream_entry *stream);
