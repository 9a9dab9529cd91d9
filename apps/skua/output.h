/* output.h: printing for people and for programs. Text from clients and peers goes through here,
 * so that it stays text.
 *
 * Threads: any. */
#pragma once

#include "base/text.h"

#include <jansson.h>
#include <stdio.h>

/* Prints each line of `text` after `indent`, with control characters replaced. */
void output_lines(FILE *out, const char *indent, const char *text);

/* The same, but the first line goes on where the output stands. */
void output_hanging_lines(FILE *out, const char *indent, const char *text);

/* A JSON string of any bytes: line breaks and tabs stay, other control characters and whatever is
 * not UTF-8 become '?'. */
json_t *output_json_text(const char *text);

/* Prints the document on stdout, on one line, and releases it. */
void output_json(json_t *document);

/* "1,234,567" */
struct short_text output_grouped(int64_t value);

/* In UTC: "2026-01-31T12:00:00.000Z". */
struct short_text output_time(int64_t epoch_ms);

/* The same to the microsecond. */
struct short_text output_exact_time(int64_t epoch_ns);

/* A message as an object, with its bytes as "text" if they are plain text, and else as "hex". */
json_t *output_message_json(int32_t session_id, int64_t position, const void *data, size_t length);
