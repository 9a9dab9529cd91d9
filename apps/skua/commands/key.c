/* skua key: makes a driver's key, and prints the fingerprint by which its peers list it. */
#include "commands.h"
#include "security/peers.h"

#include <errno.h>
#include <stdio.h>

static enum status run(struct invocation *call)
{
    cli_parse(call, NULL);
    const char *path = call->argv[0];
    struct error err;
    if (os_identity_create(path, &err) < 0 && err.os_errno != EEXIST)
        return cli_fail(call, STATUS_FAILED, &err);
    struct os_identity *identity = os_identity_load(path, &err);
    if (!identity)
        return cli_fail(call, STATUS_FAILED, &err);

    struct fingerprint fingerprint;
    os_identity_fingerprint(identity, fingerprint.bytes);
    os_identity_free(identity);
    puts(fingerprint_text(&fingerprint).text);
    return STATUS_OK;
}

const struct cli_command key_command = {
    .name = "key",
    .summary = "Make a driver's key if there is none, and print its fingerprint",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "A new key can be read by its owner only, and an existing one is never replaced.\n"
        "Name the file in skua.security.key, and put the fingerprint in the peers file of\n"
        "each host that is to trust this one.",
    .example = "skua key /etc/skua/host.key",
    .run = run,
};
