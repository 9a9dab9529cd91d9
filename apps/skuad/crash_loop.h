/* crash_loop.h: notices a recovered driver crashing again, so that a state which kills every
 * process that loads it is not loaded for ever. Being killed from outside does not count. */
#pragma once

/* Creates the file at `mark_path` if the process faults or aborts in the next few seconds. */
void crash_loop_watch(const char *mark_path);
