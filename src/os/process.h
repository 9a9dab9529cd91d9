/* process.h: who and where this process is, and its standard output.
 *
 * Threads: any. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int64_t os_pid(void);
bool os_pid_alive(int64_t pid);

/* The effective user. */
uint32_t os_uid(void);

/* The effective user's name in the user database; false, and "", if it has none. */
bool os_user_name(char *name, size_t capacity);

/* NULL if the variable is not set. */
const char *os_env(const char *name);

/* All variables as NAME=VALUE, ended by NULL. */
const char *const *os_environment(void);

#define OS_STDOUT 1
#define OS_STDERR 2

/* Writes `text` and a newline, in one piece if it can, to one of those or a handle from
 * os_file_open_append. It waits for as long as that takes, so no agent may call it. Returns false
 * on a failure; a closed pipe raises no signal. */
bool os_write_line(int handle, const char *text);

/* Raises the limit on open descriptors as far as is allowed, and returns it. */
int64_t os_raise_descriptor_limit(void);

size_t os_page_length(void);

/* Closes a handle of any kind; a negative one is ignored. */
void os_close(int handle);
