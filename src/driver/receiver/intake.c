#include "driver/receiver/intake.h"

#include "driver/receiver/image.h"
#include "driver/receiver/sessions.h"
#include "driver/receiver/stamps.h"
#include "wire/data.h"

/* Not a multiple of the page size, so that the slots' first lines fall in different cache sets. */
#define SLOT_STRIDE (OS_GRO_LENGTH + 23 * 64)
/* What one system call aims to bring, so that it is still in the cache when it is copied. */
#define READ_LENGTH (256 * KIB)

/* Consecutive bytes of one stream that have been copied in, and are not yet committed. */
struct run {
    struct image *image; /* NULL if there is no run. */
    struct arrival arrival;
};

struct intake {
    struct receiver *receiver;
    struct origin origin;
    int64_t media_ns;
    struct run run;
    int32_t max_slots;
    struct os_slot slots[OS_BATCH_CAPACITY];
    struct os_span spans[OS_BATCH_CAPACITY];
    uint8_t *memory;
};

struct intake *intake_open(struct receiver *receiver)
{
    const struct config *config = receiver->config;
    struct intake *intake = NEW(struct intake);
    intake->receiver = receiver;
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
    free(intake->memory);
    free(intake);
}

static void end_run(struct intake *intake)
{
    struct run *run = &intake->run;
    if (!run->image)
        return;
    image_commit(intake->receiver, run->image, run->arrival);
    run->image = NULL;
}

/* The datagram either starts a run or continues the present one. */
static void add_to_run(struct intake *intake, struct image *image, int64_t position,
                       const struct wire_extent *extent, bool is_checked)
{
    struct run *run = &intake->run;
    if (!run->image) {
        run->image = image;
        run->arrival = (struct arrival){.start = position, .is_checked = true};
    }
    if (is_checked)
        rebuild_copy_frames(&image->rebuild, position, extent->bytes, (size_t)extent->length);
    else
        rebuild_copy_slice(&image->rebuild, position, extent->bytes, (size_t)extent->length);
    run->arrival.end = position + extent->span;
    run->arrival.is_checked &= is_checked;
}

/* Ends the run unless this datagram continues it. NULL for a stream without an image. */
static struct image *find_image(struct intake *intake, const struct wire_data *first)
{
    const struct run *run = &intake->run;
    if (run->image) {
        const struct image_link *link = run->image->link;
        if (first->session_id == link->session_id && first->stream_id == link->stream_id &&
            first->term_offset != 0 && first->header.frame_length != 0 &&
            log_position(&link->log, first->term_id, first->term_offset) == run->arrival.end)
            return run->image;
        end_run(intake);
    }
    struct session_id id = {.stream_id = first->stream_id, .session_id = first->session_id};
    struct origin *origin = &intake->origin;
    struct image *image = sessions_find_image(origin->transport->endpoint, id);
    /* A sender that has finished would not answer, and must not bring its image back. */
    if (!image && !(first->header.flags & WIRE_DATA_EOS))
        sessions_on_stranger(intake->receiver, origin, id);
    return image;
}

/* The gate is at a frame boundary, so padding cannot span it. If that were believed, the bytes at
 * the gate would count as having arrived. */
static bool pads_over_gate(const struct image *image, int64_t position,
                           const struct wire_extent *extent)
{
    int64_t gate = image->rebuild.position;
    return position + extent->length <= gate && position + extent->span > gate;
}

static bool take_data(struct intake *intake, uint8_t *bytes, size_t length)
{
    struct wire_data first;
    if (!wire_data_decode(bytes, length, &first))
        return false;
    struct image *image = find_image(intake, &first);
    if (!image)
        return true;

    const struct log *log = &image->rebuild.log;
    struct wire_extent extent;
    enum wire_data_kind kind = wire_data_measure(bytes, length, log->term_length, &extent);
    if (kind == WIRE_DATA_INVALID || (kind == WIRE_DATA_SLICE && !image->takes_slices))
        return false;
    if (kind == WIRE_DATA_HEARTBEAT) {
        image_on_heartbeat(intake->receiver, image, &intake->origin, &first);
        return true;
    }

    int64_t position = log_position(log, first.term_id, first.term_offset);
    if (!image_admits(intake->receiver, image, &intake->origin, position, position + extent.length))
        return true;
    if (UNLIKELY(pads_over_gate(image, position, &extent)))
        return false;
    if (UNLIKELY(image->endpoint->has_timestamps))
        stamps_apply(image->endpoint->link, bytes, length, intake->media_ns);
    add_to_run(intake, image, position, &extent, kind == WIRE_DATA_FRAMES);
    return true;
}

static bool take_setup(struct intake *intake, const uint8_t *bytes, size_t length)
{
    struct wire_setup_message setup;
    if (!wire_setup_decode(bytes, length, &setup))
        return false;
    struct session_id id = {.stream_id = setup.frame.stream_id,
                            .session_id = setup.frame.session_id};
    struct origin *origin = &intake->origin;
    struct image *image = sessions_find_image(origin->transport->endpoint, id);
    if (image)
        image_on_setup(intake->receiver, image, origin);
    else
        sessions_on_setup(intake->receiver, origin, &setup);
    return true;
}

static bool take_rttm(struct intake *intake, const uint8_t *bytes, size_t length)
{
    struct wire_rttm rttm;
    if (!wire_rttm_decode(bytes, length, &rttm))
        return false;
    struct session_id id = {.stream_id = rttm.stream_id, .session_id = rttm.session_id};
    struct image *image = sessions_find_image(intake->origin.transport->endpoint, id);
    if (image)
        repair_on_rttm(intake->receiver, image, &rttm);
    return true;
}

/* Returns false for an invalid datagram. */
static bool take_datagram(struct intake *intake, uint8_t *bytes, size_t length)
{
    int type = wire_type_of(bytes, length);
    if (LIKELY(wire_type_is_data(type)))
        return take_data(intake, bytes, length);
    end_run(intake);
    if (type == WIRE_SETUP)
        return take_setup(intake, bytes, length);
    if (type == WIRE_RTTM)
        return take_rttm(intake, bytes, length);
    return wire_type_is_known(type);
}

/* Returns how many bytes it did not drop on purpose. */
static int64_t take_slot(struct intake *intake, const struct os_slot *slot)
{
    struct receiver *receiver = intake->receiver;
    uint8_t *bytes = slot->spans->base;
    size_t left = (size_t)slot->length;
    size_t each = slot->segment_length > 0 ? (size_t)slot->segment_length : left;
    int64_t taken = 0;
    intake->origin.source = &slot->source;
    intake->origin.local = &slot->local;
    intake->media_ns = slot->timestamp_ns;
    do {
        size_t length = min_size(each, left);
        if (!interceptors_drop(&receiver->interceptors, bytes, length) &&
            !random_loss_drops(&receiver->data_loss)) {
            trace_frame(receiver->trace, TRACE_FRAME_IN, &slot->source, bytes, length);
            taken += (int64_t)length;
            if (slot->truncated || !take_datagram(intake, bytes, length))
                receiver_count_invalid(receiver);
        }
        bytes += length;
        left -= length;
    } while (left > 0);

    if (intake->run.arrival.end - intake->run.arrival.start >=
        receiver->config->capacities.run_length)
        end_run(intake);
    return taken;
}

static void report_failure(struct receiver *receiver, const struct transport *transport,
                           int os_errno)
{
    struct error err;
    error_record(&err, ERROR_GENERIC, os_errno, "cannot receive on %s", transport->link->uri);
    receiver_report(receiver, &err);
}

int intake_read(struct intake *intake, struct transport *transport)
{
    struct receiver *receiver = intake->receiver;
    int32_t wanted = min_i32(max_i32(transport->slot_count, 1), intake->max_slots);
    int32_t count = os_socket_receive(transport->link->socket, intake->slots, wanted);
    if (count <= 0) {
        if (UNLIKELY(count < 0))
            report_failure(receiver, transport, -count);
        transport->slot_count = 0;
        return 0;
    }

    int64_t length = 0;
    intake->origin.transport = transport;
    for (int32_t i = 0; i < count; i++)
        length += take_slot(intake, &intake->slots[i]);
    end_run(intake);
    receiver_count(receiver, SYSTEM_BYTES_RECEIVED, length);
    transport->heard_ns = receiver->now_ns;
    /* A lone datagram should not wait while the kernel looks for a second, so more than one slot is
     * offered only while messages queue. */
    if (count == wanted)
        transport->slot_count =
            (int32_t)min_i64(READ_LENGTH * count / max_i64(length, 1), OS_BATCH_CAPACITY);
    return count;
}
