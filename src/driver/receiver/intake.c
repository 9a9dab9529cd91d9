#include "driver/receiver/intake.h"

#include "driver/receiver/image/arrivals.h"
#include "net/interceptors.h"
#include "net/random_loss.h"

/* Not a multiple of the page size, so that the slots' first lines fall in different cache sets. */
#define SLOT_STRIDE (OS_GRO_LENGTH + 23 * 64)
/* What one system call aims to bring, so that it is still in the cache when it is copied. */
#define READ_LENGTH (256 * KIB)

struct intake {
    struct receiver_agent *agent;
    struct setups *setups;
    struct interceptors interceptors;
    struct random_loss data_loss;
    struct origin origin; /* This and the timestamp describe the datagram in hand. */
    int64_t media_ns;
    struct arrival_run run;
    int32_t max_slots;
    struct os_slot slots[OS_BATCH_CAPACITY];
    struct os_span spans[OS_BATCH_CAPACITY];
    uint8_t *memory;
};

struct intake *intake_open(struct receiver_agent *agent, struct setups *setups)
{
    const struct config *config = agent->config;
    struct intake *intake = NEW(struct intake);
    intake->agent = agent;
    intake->setups = setups;
    interceptors_init(&intake->interceptors, config);
    intake->data_loss = random_loss_of(&config->debug_receive.data, agent->context->seed + 13);
    intake->max_slots = OS_BATCH_CAPACITY;
    if (config_is_set(config, &config->receiver_io_vector_capacity))
        intake->max_slots =
            (int32_t)clamp_i64(config->receiver_io_vector_capacity, 1, OS_BATCH_CAPACITY);

    /* Pages that no datagram reaches are never made resident. */
    intake->memory = memory_resize(NULL, (size_t)intake->max_slots * SLOT_STRIDE + CACHE_LINE);
    uint8_t *first = intake->memory + (-(uintptr_t)intake->memory & (CACHE_LINE - 1));
    for (int32_t i = 0; i < intake->max_slots; i++) {
        intake->spans[i] = (struct os_span){first + (size_t)i * SLOT_STRIDE, OS_GRO_LENGTH};
        intake->slots[i] = (struct os_slot){.spans = &intake->spans[i], .span_count = 1};
    }
    return intake;
}

void intake_close(struct intake *intake)
{
    interceptors_free(&intake->interceptors);
    free(intake->memory);
    free(intake);
}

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
    return wire_type_is_known(type);
}

/* Returns how many bytes it did not drop on purpose. */
static int64_t take_slot(struct intake *intake, const struct os_slot *slot)
{
    struct receiver_agent *agent = intake->agent;
    uint8_t *bytes = slot->spans->base;
    size_t left = (size_t)slot->length;
    size_t each = slot->segment_length > 0 ? (size_t)slot->segment_length : left;
    int64_t taken = 0;
    intake->origin.source = &slot->source;
    intake->origin.local = &slot->local;
    intake->media_ns = slot->timestamp_ns;
    do {
        size_t length = min_size(each, left);
        if (!interceptors_drop(&intake->interceptors, bytes, length) &&
            !random_loss_drops(&intake->data_loss)) {
            trace_frame(agent->trace, TRACE_FRAME_IN, &slot->source, bytes, length);
            taken += (int64_t)length;
            if (slot->truncated || !take_datagram(intake, bytes, length))
                receiver_count_invalid(agent);
        }
        bytes += length;
        left -= length;
    } while (left > 0);

    /* A long run is committed in parts, so that readers need not wait for its end. */
    if (intake->run.arrival.end - intake->run.arrival.start >= agent->config->capacities.run_length)
        arrivals_commit(&intake->run);
    return taken;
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
    int32_t wanted = min_i32(max_i32(transport->slot_count, 1), intake->max_slots);
    int32_t count = os_socket_receive(transport->link->socket, intake->slots, wanted);
    if (count <= 0) {
        if (UNLIKELY(count < 0))
            report_failure(agent, transport, -count);
        transport->slot_count = 0;
        return 0;
    }

    int64_t length = 0;
    intake->origin.transport = transport;
    for (int32_t i = 0; i < count; i++)
        length += take_slot(intake, &intake->slots[i]);
    arrivals_commit(&intake->run);
    receiver_count(agent, SYSTEM_BYTES_RECEIVED, length);
    transport->heard_ns = agent->now_ns;
    /* A lone datagram should not wait while the kernel looks for a second, so more than one slot is
     * offered only while messages queue. */
    if (count == wanted)
        transport->slot_count =
            (int32_t)min_i64(READ_LENGTH * count / max_i64(length, 1), OS_BATCH_CAPACITY);
    return count;
}
