/* why.h: finds the cause of each stream's trouble, and of streams that should exist and do not.
 *
 * Threads: one per snapshot. */
#pragma once

#include "model/snapshot.h"

/* Fills the snapshot's diagnoses, once. Every stream in trouble gets at least one. */
void why_explain(struct snapshot *snapshot, const char *path);
