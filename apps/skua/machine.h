/* machine.h: facts about this machine, from /proc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The number in a sysctl such as "net.core.rmem_max", or -1 if it cannot be read. */
int64_t machine_sysctl(const char *name);

void machine_cpu_model(char *model, size_t capacity);

/* How many CPUs' worth of time the container may use, or 0 if that is not limited. */
double machine_cpu_quota(void);

/* Datagrams dropped for want of buffer space by the UDP sockets on that port, in the network of the
 * process `pid`, or in this one's if that is 0. */
int64_t machine_udp_drops(int64_t pid, uint16_t port);
