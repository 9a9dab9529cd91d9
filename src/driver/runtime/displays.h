/* displays.h: the files in which a driver shows its peers and its history to the tool.
 *
 * No stream depends on them. One that is missing, damaged or of another version is made anew, and
 * if that fails the driver runs without it.
 *
 * Threads:   the one that opens and closes the driver.
 * Ownership: owns the mappings, and the agents get copies of the views. */
#pragma once

#include "os/guard.h"
#include "shm/cnc.h"
#include "shm/history.h"
#include "shm/peer_table.h"

struct display_file {
    struct os_mapping mapping;
    struct os_guard *guard;
};

struct displays {
    struct display_file peers_file, history_file;
    struct peer_tables peers;
    struct history history;
    struct error failure; /* Why a view is empty. */
};

void displays_attach(struct displays *displays, const char *directory,
                     const struct cnc_lengths *lengths);
void displays_detach(struct displays *displays);

/* Reads the history that an earlier driver left, if there is one. */
void displays_read_history(const char *directory, history_entries *entries);
