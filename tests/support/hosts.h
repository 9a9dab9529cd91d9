/* hosts.h: two network namespaces with a link between them, for what takes two hosts.
 *
 * Whatever the test starts, a driver or the tool, is on the host that the test has entered last.
 * Clients need no host, since they reach their driver through its directory. Each host's end of
 * the link is called eth0. */
#pragma once

#define NEAR_ADDRESS "10.8.0.1"
#define FAR_ADDRESS "10.8.0.2"

enum test_host { NEAR, FAR };

/* Makes a fresh pair, in place of any earlier one, and enters the near host. */
void hosts_open(void);

void host_enter(enum test_host host);
