/* process.h: the benchmark's child processes: starting, pinning, measuring and ending them.
 *
 * Threads:   the main one, in a process that has no other.
 * Ownership: a child dies with its parent. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define ANY_CPU (-1)

/* As fork, with the child pinned to `cpu` and deaf to the terminal's signals. */
pid_t process_fork(int cpu, struct error *err);

/* In a child: becomes the program, found on PATH, or exits saying why not. */
_Noreturn void process_exec(const char *const *arguments);

/* Runs a program to its end, and fails unless it succeeds. */
int process_run(const char *const *arguments, struct error *err);

/* Reaps the child if it has ended, setting `*pid` to 0 and `*status` as waitpid does. */
bool process_has_ended(pid_t *pid, int *status);

/* Waits for a child that has been asked to end, kills it and its own children if it takes too long,
 * and sets `*pid` to 0. Does nothing for 0. */
void process_reap(pid_t *pid);

/* As process_reap, but kills the child at once. */
void process_kill(pid_t *pid);

/* CPU time of all its threads. */
int64_t process_cpu_ns(pid_t pid);

/* Resident memory, leaving out log buffers. */
int64_t process_memory_length(pid_t pid);
