/* keys.h: real keys for two drivers that seal, `a` and `b`, in the sandbox's /dev/shm. */
#pragma once

#include "security/peers.h"
#include "support/system.h"

#include <sys/stat.h>
#include <unistd.h>

/* The settings of each, once make_keys has run. */
#define SEALED_AS(name) \
    "skua.security.key=/dev/shm/" name ".key", "skua.security.peers=/dev/shm/peers"

static inline struct fingerprint_text make_key(const char *path)
{
    struct error err;
    struct fingerprint fingerprint;
    unlink(path);
    assert_int_equal(os_identity_create(path, &err), 0);
    struct os_identity *identity = os_identity_load(path, &err);
    assert_non_null(identity);
    os_identity_fingerprint(identity, fingerprint.bytes);
    os_identity_free(identity);
    return fingerprint_text(&fingerprint);
}

static inline void make_keys(void)
{
    assert_true(file_write("/dev/shm/peers", format("a %s\nb %s\n", make_key("/dev/shm/a.key").text,
                                                    make_key("/dev/shm/b.key").text)));
    assert_int_equal(chmod("/dev/shm/peers", 0644), 0);
}
