#include "world/sealing.h"

#include "net/sealed/format.h"
#include "security/peers.h"
#include "wire/frames.h"

#include <stdio.h>

#define KEY_PATH "/host.key"
#define PEERS_PATH "/peers"

enum { RECORDINGS = 64, LONGEST_COPY = 2048, SAMPLED_WORDS = 1 << 20 };

static struct {
    const char *rights[MAX_NODES][MAX_NODES];
    double attack_rate;
    bool is_attacking;
    bool (*watch)(const struct datagram *datagram);
    struct recording {
        struct datagram datagram;
        uint8_t bytes[LONGEST_COPY];
    } recordings[RECORDINGS];
} sealing;

/* The runs of eight bytes that payloads can hold, by their hash. Of two that collide, one is kept.
 */
static uint64_t payload_words[SAMPLED_WORDS];

static void learn_payloads(void)
{
    static bool has_learned;
    size_t length;
    const uint8_t *bytes = session_payload_source(&length);
    for (size_t at = 0; !has_learned && at + sizeof(uint64_t) <= length; at++) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        payload_words[word % SAMPLED_WORDS] = word;
    }
    has_learned = true;
}

static void check_exposure(const struct datagram *datagram)
{
    if (datagram->length <= SEALED_OVERHEAD ||
        datagram->bytes[offsetof(struct sealed_header, version)] != SEALED_VERSION)
        machine_fail("sends a datagram that is not sealed");
    for (int32_t at = 0; at + (int32_t)sizeof(uint64_t) <= datagram->length; at += 24) {
        uint64_t word;
        memcpy(&word, datagram->bytes + at, sizeof word);
        if (word != 0 && payload_words[word % SAMPLED_WORDS] == word)
            machine_fail("puts bytes of a payload on the wire");
    }
}

/* A status message that ends a stream, or a frame of data, for whichever session it may hit. */
static int32_t forge_plain(uint8_t *bytes)
{
    const struct session *session =
        &world.sessions[between(0, max_i32(world.session_count, 1) - 1)];
    int32_t stream_id = (int32_t)between(1, max_i32(world.flow_count, 1));
    struct wire_setup setup = {{sizeof setup, WIRE_VERSION, 0, WIRE_SETUP},
                               .session_id = session->id + 1000,
                               .stream_id = stream_id,
                               .term_length = 64 * KIB,
                               .mtu = 1408};
    struct wire_data end = {{0, WIRE_VERSION, WIRE_DATA_EOS | WIRE_DATA_REVOKED, WIRE_DATA},
                            .session_id = session->id,
                            .stream_id = stream_id};
    bool ends = chance(0.5);
    memcpy(bytes, ends ? (void *)&end : (void *)&setup, ends ? sizeof end : sizeof setup);
    return ends ? sizeof end : sizeof setup;
}

static void attack(const struct datagram *original)
{
    struct recording *recording = &sealing.recordings[between(0, RECORDINGS - 1)];
    struct recording copy = {.datagram = *original};
    memcpy(copy.bytes, original->bytes, (size_t)original->length);
    switch (between(0, 5)) {
    case 0:
        copy.bytes[between(0, original->length - 1)] ^= (uint8_t)(1 << between(0, 7));
        break;
    case 1:
        copy.bytes[between(0, sizeof(struct sealed_header) - 1)] ^= (uint8_t)(1 << between(0, 7));
        break;
    case 2:
        copy.datagram.length = (int32_t)between(0, original->length - 1);
        break;
    case 3:
        copy.datagram.length = forge_plain(copy.bytes);
        break;
    default: {
        /* This one is kept, and an older one is replayed in its place. */
        struct recording older = *recording;
        *recording = copy;
        copy = older.datagram.length > 0 ? older : copy;
    }
    }
    copy.datagram.bytes = copy.bytes;
    network_inject(&copy.datagram);
}

static bool tap(const struct datagram *datagram)
{
    if (sealing.is_attacking)
        return true;
    check_exposure(datagram);
    if (datagram->length <= LONGEST_COPY && !address_is_loopback(&datagram->source) &&
        chance(sealing.attack_rate)) {
        sealing.is_attacking = true;
        attack(datagram);
        sealing.is_attacking = false;
    }
    return !sealing.watch || sealing.watch(datagram);
}

void sealing_start(double attack_rate)
{
    memset(&sealing, 0, sizeof sealing);
    sealing.attack_rate = attack_rate;
    learn_payloads();
    machine.tap = tap;
    EACH_NODE (node) {
        node_set(node, "skua.security.key", KEY_PATH);
        node_set(node, "skua.security.peers", PEERS_PATH);
        /* A receiver that loses more than one epoch in a row must shake hands again. */
        if (node->capacities.epoch_datagrams < default_capacities.epoch_datagrams)
            node->capacities.epoch_datagrams *= 128;
        for (int peer = 0; peer < world.node_count; peer++)
            sealing.rights[node - world.nodes][peer] = "";
    }
}

void sealing_watch(bool (*watch)(const struct datagram *datagram))
{
    sealing.watch = watch;
}

int64_t sealing_count(const struct node *node, enum security_count count)
{
    return node->daemon->driver->agents.security->counts[count];
}

void sealing_set_rights(const struct node *node, const struct node *peer, const char *rights)
{
    sealing.rights[node - world.nodes][peer - world.nodes] = rights;
}

struct fingerprint sealing_fingerprint(int index)
{
    struct fingerprint fingerprint;
    memset(&fingerprint, 0xA0 + index, sizeof fingerprint);
    return fingerprint;
}

void sealing_write_files(const struct node *node)
{
    if (machine.tap != tap)
        return;
    char peers[1024] = "\n";
    for (int peer = 0; peer < world.node_count; peer++) {
        const char *rights = sealing.rights[node - world.nodes][peer];
        struct fingerprint fingerprint = sealing_fingerprint(peer);
        size_t length = strlen(peers);
        if (rights)
            snprintf(peers + length, sizeof peers - length, "host%d %s %s\n", peer,
                     fingerprint_text(&fingerprint).text, rights);
    }
    struct fingerprint own = sealing_fingerprint(node->host->index);
    file_put(KEY_PATH, &own, sizeof own);
    file_put(PEERS_PATH, peers, strlen(peers));
}
