/* sandbox.h: a network, a /dev/shm and an /etc/hosts of the test program's own.
 *
 * Nothing that is sent can leave it, every port is free, and nothing outlives the program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Beside the loopback there is this interface, because IPv6 multicast needs one. */
#define SANDBOX_INTERFACE "net0"
#define SANDBOX_IPV4 "10.9.0.1"
#define SANDBOX_IPV6 "fd09::1"

/* Call it before any thread starts. If it fails, it has said why. */
bool sandbox_enter(void);

/* Replaces the lines of /etc/hosts that follow localhost's. There is no DNS. */
void sandbox_set_hosts(const char *lines);

/* Mounts an empty tmpfs of that capacity and returns its path, which lasts until the next call. */
const char *sandbox_mount(int64_t capacity);

/* Runs a program with its arguments, which blanks separate. */
bool sandbox_run(const char *command);

/* Runs `ip` with these arguments, which blanks separate. */
bool sandbox_ip(const char *arguments);

bool file_write(const char *path, const char *text);

/* The start of the file, or "" if it cannot be read. It lasts until the next call. */
const char *file_read(const char *path);

/* The number of names in a directory, or 0 if there is none. */
int directory_count(const char *path);
