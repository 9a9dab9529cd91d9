#include "wire/control.h"

#include "base/bits.h"

#include <string.h>

bool wire_type_is_known(int type)
{
    return (type >= WIRE_PAD && type <= WIRE_RES) || type == WIRE_RSP_SETUP || type == WIRE_SLICE;
}

static bool is_term_offset(int32_t offset)
{
    return offset >= 0 && offset % WIRE_ALIGNMENT == 0;
}

/* Copies out a frame that must have at least `size` bytes, and no more than its datagram. */
static bool copy_frame(const uint8_t *bytes, size_t length, void *frame, size_t size)
{
    int32_t frame_length = 0;
    if (length < size)
        return false;
    memcpy(&frame_length, bytes, sizeof(frame_length));
    memcpy(frame, bytes, size);
    return frame_length >= 0 && (size_t)frame_length <= length;
}

static struct wire_extension read_trailer(const uint8_t *bytes, size_t length, size_t frame_length)
{
    struct wire_trailer trailer = {0};
    const uint8_t *start = bytes + frame_length;
    if (length - frame_length < WIRE_TRAILER_FIRST_LENGTH)
        return (struct wire_extension){0};
    memcpy(&trailer, start, WIRE_TRAILER_FIRST_LENGTH);
    if (trailer.magic != WIRE_TRAILER_MAGIC || trailer.type != WIRE_TRAILER_TYPE ||
        trailer.version == 0 || trailer.length < WIRE_TRAILER_FIRST_LENGTH ||
        trailer.length > length - frame_length)
        return (struct wire_extension){0};
    if (trailer.length >= sizeof(trailer))
        memcpy(&trailer, start, sizeof(trailer));
    return (struct wire_extension){
        .present = true,
        .features = trailer.features,
        .round_trip_ns = (int64_t)trailer.round_trip_us * MICROSECOND_NS,
        .pace_bytes_per_second = (int64_t)trailer.pace_kib_per_second * KIB,
        .loss_per_million = trailer.loss_per_million,
    };
}

static bool is_term_length(int32_t length)
{
    return length >= WIRE_TERM_LENGTH_MIN && length <= WIRE_TERM_LENGTH_MAX &&
           (length & (length - 1)) == 0;
}

bool wire_setup_decode(const uint8_t *bytes, size_t length, struct wire_setup_message *setup)
{
    const struct wire_setup *frame = &setup->frame;
    if (!copy_frame(bytes, length, &setup->frame, sizeof(*frame)))
        return false;
    setup->extension = read_trailer(bytes, length, (size_t)frame->header.frame_length);
    return is_term_length(frame->term_length) && is_term_offset(frame->term_offset) &&
           frame->term_offset < frame->term_length && frame->mtu >= WIRE_DATA_HEADER_LENGTH &&
           frame->mtu <= WIRE_MTU_MAX && frame->mtu % WIRE_ALIGNMENT == 0;
}

bool wire_sm_decode(const uint8_t *bytes, size_t length, struct wire_sm_message *sm)
{
    const struct wire_sm *frame = &sm->frame;
    if (!copy_frame(bytes, length, &sm->frame, sizeof(*frame)))
        return false;
    sm->has_group_tag = frame->header.frame_length == WIRE_SM_TAGGED_LENGTH;
    sm->group_tag = 0;
    if (sm->has_group_tag)
        memcpy(&sm->group_tag, bytes + sizeof(*frame), sizeof(sm->group_tag));
    sm->extension = read_trailer(bytes, length, (size_t)frame->header.frame_length);
    return (frame->header.flags & WIRE_SM_SEND_SETUP) != 0 ||
           (is_term_offset(frame->term_offset) && frame->window >= 0);
}

bool wire_nak_decode(const uint8_t *bytes, size_t length, struct wire_nak *nak)
{
    return copy_frame(bytes, length, nak, sizeof(*nak)) && is_term_offset(nak->term_offset) &&
           nak->length >= 0;
}

bool wire_err_decode(const uint8_t *bytes, size_t length, struct wire_err_message *err)
{
    const struct wire_err *frame = &err->frame;
    if (!copy_frame(bytes, length, &err->frame, sizeof(*frame)))
        return false;
    err->text = (const char *)bytes + sizeof(*frame);
    return frame->text_length >= 0 && frame->text_length <= WIRE_ERR_TEXT_MAX &&
           frame->text_length <= frame->header.frame_length - (int32_t)sizeof(*frame);
}

bool wire_rttm_decode(const uint8_t *bytes, size_t length, struct wire_rttm *rttm)
{
    return copy_frame(bytes, length, rttm, sizeof(*rttm));
}

bool wire_rsp_setup_decode(const uint8_t *bytes, size_t length, struct wire_rsp_setup *rsp_setup)
{
    return copy_frame(bytes, length, rsp_setup, sizeof(*rsp_setup));
}

bool wire_refusal_decode(const uint8_t *bytes, size_t length, struct wire_refusal *refusal)
{
    struct wire_rttm frame;
    if (!wire_rttm_decode(bytes, length, &frame) || frame.header.flags != 0)
        return false;
    size_t at = (size_t)frame.header.frame_length;
    if (!(read_trailer(bytes, length, at).features & WIRE_FEATURE_REFUSAL))
        return false;
    at += bytes[at + offsetof(struct wire_trailer, length)];
    *refusal = (struct wire_refusal){
        .session_id = frame.session_id,
        .stream_id = frame.stream_id,
        .text = (const char *)bytes + at,
        .text_length = min_size(length - at, WIRE_REFUSAL_TEXT_MAX),
    };
    return true;
}

bool wire_sm_fits(const struct wire_sm *sm, int32_t term_length)
{
    return (sm->header.flags & WIRE_SM_SEND_SETUP) != 0 ||
           (sm->term_offset < term_length && sm->window <= term_length / 2);
}

bool wire_nak_fits(const struct wire_nak *nak, int32_t term_length)
{
    return nak->term_offset < term_length && nak->length <= term_length - nak->term_offset;
}

/* Gives the frame at `out` its length, version and type, and leaves its flags. */
static size_t finish_header(uint8_t *out, enum wire_type type, size_t frame_length)
{
    struct wire_header header;
    memcpy(&header, out, sizeof(header));
    header.frame_length = (int32_t)frame_length;
    header.version = WIRE_VERSION;
    header.type = (uint16_t)type;
    memcpy(out, &header, sizeof(header));
    return frame_length;
}

/* Rounds up, so that no positive amount travels as 0, which means "unknown" or "no limit". */
static uint32_t in_units(int64_t amount, int64_t unit)
{
    return amount <= 0 ? 0 : (uint32_t)min_i64((amount - 1) / unit + 1, UINT32_MAX);
}

static size_t append_trailer(uint8_t *out, size_t length, const struct wire_extension *extension)
{
    if (!extension->present)
        return length;
    struct wire_trailer trailer = {
        .magic = WIRE_TRAILER_MAGIC,
        .length = sizeof(trailer),
        .version = WIRE_TRAILER_VERSION,
        .type = WIRE_TRAILER_TYPE,
        .features = extension->features,
        .round_trip_us = in_units(extension->round_trip_ns, MICROSECOND_NS),
        .pace_kib_per_second = in_units(extension->pace_bytes_per_second, KIB),
        .loss_per_million = extension->loss_per_million,
    };
    memcpy(out + length, &trailer, sizeof(trailer));
    return length + sizeof(trailer);
}

size_t wire_setup_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_setup_message *setup)
{
    memcpy(out, &setup->frame, sizeof(setup->frame));
    return append_trailer(out, finish_header(out, WIRE_SETUP, sizeof(setup->frame)),
                          &setup->extension);
}

size_t wire_sm_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_sm_message *sm)
{
    size_t length = sizeof(sm->frame);
    memcpy(out, &sm->frame, length);
    if (sm->has_group_tag) {
        memcpy(out + length, &sm->group_tag, sizeof(sm->group_tag));
        length = WIRE_SM_TAGGED_LENGTH;
    }
    return append_trailer(out, finish_header(out, WIRE_SM, length), &sm->extension);
}

size_t wire_nak_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_nak *nak)
{
    memcpy(out, nak, sizeof(*nak));
    return finish_header(out, WIRE_NAK, sizeof(*nak));
}

size_t wire_rttm_encode(uint8_t out[WIRE_CONTROL_CAPACITY], const struct wire_rttm *rttm)
{
    memcpy(out, rttm, sizeof(*rttm));
    return finish_header(out, WIRE_RTTM, sizeof(*rttm));
}

size_t wire_rsp_setup_encode(uint8_t out[WIRE_CONTROL_CAPACITY],
                             const struct wire_rsp_setup *rsp_setup)
{
    memcpy(out, rsp_setup, sizeof(*rsp_setup));
    return finish_header(out, WIRE_RSP_SETUP, sizeof(*rsp_setup));
}

size_t wire_err_encode(uint8_t out[WIRE_ERR_CAPACITY], const struct wire_err_message *err)
{
    struct wire_err frame = err->frame;
    if (frame.text_length > WIRE_ERR_TEXT_MAX)
        frame.text_length = WIRE_ERR_TEXT_MAX;
    memcpy(out, &frame, sizeof(frame));
    if (frame.text_length > 0)
        memcpy(out + sizeof(frame), err->text, (size_t)frame.text_length);
    return finish_header(out, WIRE_ERR, sizeof(frame) + (size_t)frame.text_length);
}

size_t wire_refusal_encode(uint8_t out[WIRE_REFUSAL_CAPACITY], const struct wire_refusal *refusal)
{
    struct wire_rttm frame = {.session_id = refusal->session_id, .stream_id = refusal->stream_id};
    struct wire_extension mark = {.present = true, .features = WIRE_FEATURE_REFUSAL};
    size_t length = append_trailer(out, wire_rttm_encode(out, &frame), &mark);
    size_t text_length = min_size(refusal->text_length, WIRE_REFUSAL_TEXT_MAX);
    if (text_length > 0)
        memcpy(out + length, refusal->text, text_length);
    return length + text_length;
}
