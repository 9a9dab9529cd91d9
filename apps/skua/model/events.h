/* events.h: reads a Skua's history, and puts its entries into words.
 *
 * Ownership: the file is mapped until it is closed. The entries are private copies. */
#pragma once

#include "common/driver_files.h"
#include "shm/history.h"

#include <jansson.h>

struct viewed_history {
    struct viewed_file file;
    struct history history;
};

int events_open(struct viewed_history *viewed, const char *path, struct error *err);
void events_close(struct viewed_history *viewed);

/* As history_read, but with the texts sanitised and no number negative. */
int64_t events_read(const struct viewed_history *viewed, int64_t serial, history_entries *entries);

bool event_has_stream(const struct history_entry *entry);
bool event_has_client(const struct history_entry *entry);

struct event_text {
    char text[640];
};

/* What happened, in a sentence without its time or a full stop. */
struct event_text describe_event(const struct history_entry *entry);
json_t *describe_event_json(const struct history_entry *entry);
