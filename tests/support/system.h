/* system.h: all that a system test needs. A test is a `static void name(void)`:
 *
 *     SYSTEM_MAIN(TEST(first), TEST(second))
 *
 * After each test, every driver must let go of all counters, logs and sockets, have logged no
 * error that the test did not expect, and shut down cleanly with nothing on stderr.
 * An argument such as '*spy*' picks tests by name. */
#pragma once

#include <signal.h>

#include "support/expect.h"
#include "support/peer.h"
#include "support/raw_client.h"
#include "support/sandbox.h"
#include "support/skuad.h"
#include "support/streams.h"

#define IPC "aeron:ipc"
#define UDP "aeron:udp?endpoint=127.0.0.1:4000"
#define UDP_PORT 4000
#define OTHER_UDP "aeron:udp?endpoint=127.0.0.1:4002"

struct system_test {
    const char *name;
    void (*run)(void);
};

int system_main(int argc, char **argv, const struct system_test *tests, size_t count);

#define TEST(function)      \
    {                       \
#function, function \
    }

#define SYSTEM_MAIN(...)                                         \
    int main(int argc, char **argv)                              \
    {                                                            \
        static const struct system_test tests[] = {__VA_ARGS__}; \
        return system_main(argc, argv, tests, COUNT_OF(tests));  \
    }
