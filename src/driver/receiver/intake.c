#include "driver/receiver/intake.h"

#include "driver/receiver/image/recovery.h"

/* One read aims to bring this much, so that it is still in the cache when it is copied to a log. */
#define READ_LENGTH (256 * KIB)

static struct receiver_image *find_image(const struct intake *intake, struct session_id id)
{
    return sessions_find_image(&intake->origin.transport->endpoint->sessions, id);
}

static bool take_data(struct intake *intake, uint8_t *bytes, size_t length)
{
    struct data_datagram datagram = {
        .bytes = bytes, .length = length, .media_ns = intake->media_ns};
    const struct wire_data *first = &datagram.first;
    if (!wire_data_decode(bytes, length, &datagram.first))
        return false;

    /* A datagram that continues the run belongs to the same image, and so needs no look-up. */
    struct arrival_run *run = &intake->run;
    if (run->image && !arrivals_continue_run(run, first))
        arrivals_commit(run);
    struct session_id id = {.stream_id = first->stream_id, .session_id = first->session_id};
    struct receiver_image *image = run->image ? run->image : find_image(intake, id);
    if (image)
        return arrivals_on_data(image, &intake->origin, &datagram, run);

    /* Without the extension, a driver makes as little of a group's slice as a stock one does. */
    if (wire_is_group_slice(&first->header) && !intake->agent->config->wire_extensions)
        return true;
    /* A sender that has finished would not answer a request for set-up, and its last heartbeats
     * must not bring its image back. */
    if (!(first->header.flags & WIRE_DATA_EOS))
        setups_on_data(intake->setups, &intake->origin, id);
    return true;
}

static bool take_setup(struct intake *intake, const uint8_t *bytes, size_t length)
{
    struct wire_setup_message setup;
    if (!wire_setup_decode(bytes, length, &setup))
        return false;
    struct session_id id = {.stream_id = setup.frame.stream_id,
                            .session_id = setup.frame.session_id};
    struct receiver_image *image = find_image(intake, id);
    if (image)
        arrivals_on_setup(image, &intake->origin);
    else
        setups_on_setup(intake->setups, &intake->origin, &setup);
    return true;
}

static bool take_rttm(struct intake *intake, const uint8_t *bytes, size_t length)
{
    struct wire_rttm rttm;
    if (!wire_rttm_decode(bytes, length, &rttm))
        return false;
    struct session_id id = {.stream_id = rttm.stream_id, .session_id = rttm.session_id};
    struct receiver_image *image = find_image(intake, id);
    if (image)
        arrivals_on_rttm(image, &rttm);
    return true;
}

/* A real NAK is meant for a sender, and a parity of a later version for a later receiver. Both are
 * ignored without a count. */
static bool take_parity(struct intake *intake, const uint8_t *bytes, size_t length)
{
    struct wire_parity parity;
    if (!wire_parity_decode(bytes, length, &parity))
        return true;
    struct session_id id = {.stream_id = parity.frame.stream_id,
                            .session_id = parity.frame.session_id};
    struct receiver_image *image = find_image(intake, id);
    return !image || recovery_on_parity(image, &parity, bytes + sizeof(parity),
                                        (int32_t)(length - sizeof(parity)));
}

/* Returns false for an invalid datagram. */
static bool take_datagram(struct intake *intake, uint8_t *bytes, size_t length)
{
    int type = wire_type_of(bytes, length);
    if (LIKELY(wire_type_is_data(type)))
        return take_data(intake, bytes, length);
    arrivals_commit(&intake->run);
    if (type == WIRE_SETUP)
        return take_setup(intake, bytes, length);
    if (type == WIRE_RTTM)
        return take_rttm(intake, bytes, length);
    if (type == WIRE_NAK)
        return take_parity(intake, bytes, length);
    return wire_type_is_known(type);
}

static void take_train(struct intake *intake, const struct os_slot *slot)
{
    uint8_t *bytes = slot->spans->base;
    size_t left = (size_t)slot->length;
    size_t each = slot->segment_length > 0 ? (size_t)slot->segment_length : left;
    intake->origin.source = &slot->source;
    intake->origin.local = &slot->local;
    intake->media_ns = slot->timestamp_ns;
    do {
        size_t length = min_size(each, left);
        if (slot->truncated || !take_datagram(intake, bytes, length))
            receiver_count_invalid(intake->agent);
        bytes += length;
        left -= length;
    } while (left > 0);

    /* A long run is committed in parts, so that readers need not wait for its end. */
    const struct arrival *arrival = &intake->run.arrival;
    if (arrival->end - arrival->start >= intake->agent->config->capacities.run_length)
        arrivals_commit(&intake->run);
}

static void report_failure(struct receiver_agent *agent, const struct receiver_transport *transport,
                           int os_errno)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, os_errno, "cannot receive on %s", transport->link->uri);
    receiver_report(agent, &err);
}

int intake_read(struct intake *intake, struct receiver_transport *transport)
{
    struct receiver_agent *agent = intake->agent;
    struct port_received received =
        port_receive(transport->port, max_i32(transport->wanted_trains, 1));
    /* A lossy port may have dropped all that it read, and more may be waiting behind that. */
    if (received.count == 0 && received.is_full)
        return 1;
    if (received.count == 0) {
        if (UNLIKELY(received.os_errno != 0))
            report_failure(agent, transport, received.os_errno);
        transport->wanted_trains = 0;
        return 0;
    }

    int64_t length = 0;
    intake->origin.transport = transport;
    for (int32_t i = 0; i < received.count; i++) {
        take_train(intake, &received.slots[i]);
        length += received.slots[i].length;
    }
    arrivals_commit(&intake->run);
    receiver_count(agent, SYSTEM_BYTES_RECEIVED, length);
    transport->heard_ns = agent->now_ns;
    /* A lone datagram should not wait while the kernel looks for a second, so more than one train
     * is asked for only while they queue up. */
    if (received.is_full)
        transport->wanted_trains =
            (int32_t)min_i64(READ_LENGTH * received.count / max_i64(length, 1), OS_BATCH_CAPACITY);
    else if (received.count == 1)
        transport->wanted_trains = 0;
    return received.count;
}
