#include "driver/receiver/image/feedback.h"

/* Returns on how many paths the frame was queued. */
static int send_on_paths(const struct feedback *feedback, const void *frame, size_t length)
{
    if (feedback->is_silent)
        return 0;
    int count = 0;
    bool is_multi_destination = feedback->link->endpoint->manual;
    ARRAY_EACH (const struct path, path, &feedback->paths->all) {
        if (is_multi_destination && feedback->agent->now_ns - path->heard_ns > SOURCE_SILENCE_NS)
            continue;
        origin_reply(feedback->agent,
                     &(struct origin){path->transport, &path->source, &path->local}, frame, length);
        count++;
    }
    return count;
}

void feedback_send_status(const struct feedback *feedback, const struct status_report *report)
{
    const struct image_link *link = feedback->link;
    struct session_id id = {.stream_id = link->stream_id, .session_id = link->session_id};
    struct wire_sm_message status =
        endpoint_status_message(link->endpoint, id, report->has_ended ? WIRE_SM_EOS : 0);
    status.frame.term_id = log_term_id(&link->log, report->position);
    status.frame.term_offset = log_term_offset(&link->log, report->position);
    status.frame.window = (int32_t)(report->granted_position - report->position);
    status.extension = report->extension;

    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    receiver_count(feedback->agent, SYSTEM_STATUS_MESSAGES_SENT,
                   send_on_paths(feedback, bytes, wire_sm_encode(bytes, &status)));
}

void feedback_send_naks(const struct feedback *feedback, int64_t start, int64_t end)
{
    const struct image_link *link = feedback->link;
    while (start < end) {
        int32_t offset = log_term_offset(&link->log, start);
        struct wire_nak nak = {
            .session_id = link->session_id,
            .stream_id = link->stream_id,
            .term_id = log_term_id(&link->log, start),
            .term_offset = offset,
            .length = (int32_t)min_i64(end - start, link->log.term_length - offset),
        };
        TRACE_STREAM(feedback->agent->trace, TRACE_NAK_SENT, feedback->link->stream_id,
                     "session=%d stream=%d term_id=%d term_offset=%d length=%d channel=%s",
                     nak.session_id, nak.stream_id, nak.term_id, nak.term_offset, nak.length,
                     link->uri);
        uint8_t bytes[WIRE_CONTROL_CAPACITY];
        int count = send_on_paths(feedback, bytes, wire_nak_encode(bytes, &nak));
        receiver_count(feedback->agent, SYSTEM_NAKS_SENT, count);
        counter_add(link->nak_count, count);
        start += nak.length;
    }
}

void feedback_send_rttm(const struct feedback *feedback, unsigned flags, int64_t timestamp_ns)
{
    const struct image_link *link = feedback->link;
    struct wire_rttm rttm = {
        .header.flags = (uint8_t)flags,
        .session_id = link->session_id,
        .stream_id = link->stream_id,
        .echo_timestamp_ns = timestamp_ns,
        .receiver_id = link->endpoint->receiver_id,
    };
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    send_on_paths(feedback, bytes, wire_rttm_encode(bytes, &rttm));
}

void feedback_send_rejection(const struct feedback *feedback, const char *reason)
{
    const struct receive_endpoint_link *endpoint = feedback->link->endpoint;
    struct wire_err_message error = {
        .frame = {.header.flags = endpoint->has_group_tag ? WIRE_ERR_HAS_GROUP_TAG : 0,
                  .session_id = feedback->link->session_id,
                  .stream_id = feedback->link->stream_id,
                  .receiver_id = endpoint->receiver_id,
                  .group_tag = endpoint->has_group_tag ? endpoint->group_tag : 0,
                  .error_code = ERROR_IMAGE_REJECTED,
                  .text_length = (int32_t)strnlen(reason, WIRE_ERR_TEXT_MAX)},
        .text = reason,
    };
    uint8_t bytes[WIRE_ERR_CAPACITY];
    receiver_count(feedback->agent, SYSTEM_ERROR_FRAMES_SENT,
                   send_on_paths(feedback, bytes, wire_err_encode(bytes, &error)));
}

void feedback_send_response_setup(const struct feedback *feedback, int32_t response_session_id)
{
    struct wire_rsp_setup frame = {
        .session_id = feedback->link->session_id,
        .stream_id = feedback->link->stream_id,
        .response_session_id = response_session_id,
    };
    uint8_t bytes[WIRE_CONTROL_CAPACITY];
    send_on_paths(feedback, bytes, wire_rsp_setup_encode(bytes, &frame));
}
