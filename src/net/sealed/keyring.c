#include "net/sealed/keyring.h"

#include "net/sealed/saved.h"
#include "net/sealed/upkeep.h"
#include "os/clock.h"

#include <errno.h>

enum { ROLES = CHANNEL_RECEIVER + 1 };

struct keyring {
    struct sealer *sealers[ROLES];
    struct map inherited[ROLES]; /* struct saved_port with its records, by socket id. */
};

static void wipe(struct saved_port *saved)
{
    if (saved)
        explicit_bzero(saved, saved_port_length(saved));
    free(saved);
}

/* Returns the length of the saved port at the start of the bytes, or 0 if it is malformed. */
static size_t inherit(struct keyring *keyring, const uint8_t *bytes, size_t length)
{
    struct saved_port saved;
    if (length < sizeof saved)
        return 0;
    memcpy(&saved, bytes, sizeof saved);
    struct map_key key = map_key(saved.socket_id, 0);
    if (saved.role >= ROLES || saved_port_length(&saved) > length ||
        map_get(&keyring->inherited[saved.role], key))
        return 0;
    map_put(&keyring->inherited[saved.role], key, memory_copy(bytes, saved_port_length(&saved)));
    return saved_port_length(&saved);
}

struct keyring *keyring_open(const struct bytes *inherited, struct error *err)
{
    struct keyring *keyring = NEW(struct keyring);
    for (size_t at = 0, length; at < inherited->count; at += length) {
        length = inherit(keyring, inherited->items + at, inherited->count - at);
        if (length == 0) {
            keyring_close(keyring);
            error_record(err, ERROR_GENERIC, EPROTO,
                         "the running driver has handed over malformed session keys");
            return NULL;
        }
    }
    return keyring;
}

void keyring_close(struct keyring *keyring)
{
    for (enum channel_role role = 0; role <= CHANNEL_RECEIVER; role++)
        keyring_drop_unclaimed(keyring, role);
    free(keyring);
}

/* Returns the length of all the saved ports, and writes them to `bytes` unless that is NULL. */
static size_t write_ports(const struct keyring *keyring, uint8_t *bytes)
{
    size_t length = 0;
    for (int role = 0; role < ROLES; role++) {
        struct sealer *sealer = keyring->sealers[role];
        if (!sealer)
            continue;
        sealer->now_ns = os_monotonic_ns();
        LIST_EACH (struct sealed_port, port, &sealer->ports, node) {
            struct saved_port saved = saved_port_of(port);
            if (bytes)
                saved_port_write(port, memcpy(bytes + length, &saved, sizeof saved));
            length += saved_port_length(&saved);
        }
    }
    return length;
}

/* The array is sized first, since one that grew would leave copies of the secrets behind. */
void keyring_save(const struct keyring *keyring, struct bytes *saved)
{
    if (!keyring)
        return;
    ARRAY_RESERVE(saved, write_ports(keyring, NULL));
    saved->count = write_ports(keyring, saved->items);
}

void keyring_give_up(const struct keyring *keyring)
{
    for (int role = 0; keyring && role < ROLES; role++) {
        if (!keyring->sealers[role])
            continue;
        LIST_EACH (struct sealed_port, port, &keyring->sealers[role]->ports, node)
            upkeep_forget_all(port);
    }
}

void keyring_set_sealer(struct keyring *keyring, enum channel_role role, struct sealer *sealer)
{
    if (keyring)
        keyring->sealers[role] = sealer;
}

void keyring_restore_port(struct keyring *keyring, struct sealed_port *port)
{
    struct saved_port *saved = keyring ? map_remove(&keyring->inherited[port->channel.role],
                                                    map_key(port->channel.socket_id, 0))
                                       : NULL;
    if (saved)
        saved_port_restore(port, saved);
    wipe(saved);
}

void keyring_drop_unclaimed(struct keyring *keyring, enum channel_role role)
{
    if (!keyring)
        return;
    size_t cursor = 0;
    for (struct saved_port *saved; (saved = map_next(&keyring->inherited[role], &cursor));)
        wipe(saved);
    map_free(&keyring->inherited[role]);
}
