/* scratch.h: a private directory in shared memory, for drivers that the tool itself starts. */
#pragma once

#include "base/error.h"

#define SCRATCH_PATH_CAPACITY 64

int scratch_create(char path[SCRATCH_PATH_CAPACITY], struct error *err);

/* Removes the directory with all that it holds. */
void scratch_remove(const char *path);
