#include "common/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

int scratch_create(char path[SCRATCH_PATH_CAPACITY], struct error *err)
{
    snprintf(path, SCRATCH_PATH_CAPACITY, "/dev/shm/skua-scratch-XXXXXX");
    return mkdtemp(path) ? 0 : error_set(err, errno, "cannot make a directory in /dev/shm");
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void scratch_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
