/* Datagrams into a driver that seals, which the fuzzer cannot open but can greet. Bit 2 of a step's
 * action ends the datagram with a listed key's pass, and bit 3 also puts in the driver's last
 * cookie, so that the framing of handshakes is reached. */
#include "live_driver.h"

#include "net/sealed/format.h"
#include "world/sealing.h"

enum { MAX_STEPS = 32, WITH_PASS = 4, WITH_COOKIE = 8, LONGEST = 2048 };

static struct sealed_token cookie;

static bool catch_cookie(const struct datagram *datagram)
{
    struct sealed_greeting greeting;
    if (datagram->length == sizeof greeting &&
        datagram->bytes[offsetof(struct sealed_header, kind)] == SEALED_COOKIE) {
        memcpy(&greeting, datagram->bytes, sizeof greeting);
        cookie = greeting.cookie;
    }
    return true;
}

static void vouch(uint8_t *bytes, size_t length, bool with_cookie)
{
    struct fingerprint listed = sealing_fingerprint(0);
    uint8_t digest[OS_SECRET_LENGTH];
    bytes[offsetof(struct sealed_header, version)] = SEALED_VERSION;
    memcpy(bytes + offsetof(struct sealed_header, key_id), listed.bytes, sizeof(uint64_t));
    if (with_cookie)
        memcpy(bytes + offsetof(struct sealed_piece, cookie), &cookie, sizeof cookie);
    os_hmac(listed.bytes, bytes, length - SEALED_TOKEN_LENGTH, digest);
    memcpy(bytes + length - SEALED_TOKEN_LENGTH, digest, SEALED_TOKEN_LENGTH);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    live_prepare();
    sealing_start(0);
    live_start();
    machine.tap = catch_cookie;
    cookie = (struct sealed_token){0};
    live_add(COMMAND_ADD_SUBSCRIPTION, 1, "aeron:udp?endpoint=10.0.0.1:4000");
    live_run(10 * MS);
    struct address target = host_address(0, ADDRESS_IPV4);
    target.port = 4000;

    struct live_step step;
    for (int i = 0; i < MAX_STEPS && live_next_step(&data, &size, &step); i++) {
        uint8_t bytes[LONGEST];
        size_t length = (size_t)step.length;
        if ((step.action & WITH_PASS) &&
            length > sizeof(struct sealed_piece) + SEALED_TOKEN_LENGTH && length <= LONGEST) {
            step.bytes = memcpy(bytes, step.bytes, length);
            vouch(bytes, length, step.action & WITH_COOKIE);
        }
        live_inject(&step, target);
    }
    return live_finish();
}
