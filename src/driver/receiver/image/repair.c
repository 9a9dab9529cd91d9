#include "driver/receiver/image/repair.h"

#include "os/clock.h"

#define NAKS_PER_POLL 64
/* How many gaps are pursued at a time toward a Skua sender. It remembers more ranges than this,
 * which leaves room for those that it has repaired and still ignores repeats of. */
#define SKUA_RANGES 256
/* A frame further ahead than this belongs to another stream, or is forged. The image does not skip
 * toward it, and ends by its liveness time-out if nothing else comes. */
#define MOST_TERMS_SKIPPED 65536
/* From its fourth NAK on, the first gap is asked for from the start of the frame that it lies in.
 */
#define WHOLE_FRAME_REQUEST 4

/* Returns the time between NAKs that the URI or the settings fix, or 0 if they leave it to follow
 * the round trip. */
static int64_t fixed_retry_ns(const struct config *config, int64_t delay_ns)
{
    if (delay_ns < 0 && !config_is_set(config, &config->nak_unicast_retry_ratio))
        return 0;
    delay_ns = max_i64(delay_ns < 0 ? config->nak_unicast_delay_ns : delay_ns, MICROSECOND_NS);
    int64_t ratio = max_i64(config->nak_unicast_retry_ratio, 1);
    return min_i64(delay_ns, INT64_MAX / ratio) * ratio;
}

void repair_init(struct repair *repair, const struct feedback *feedback, struct losses *losses,
                 struct senders *senders)
{
    const struct config *config = feedback->agent->config;
    const struct receive_params *params = &feedback->link->params;
    bool is_lone_skua =
        params->wire_version > 0 && !params->group && !feedback->link->endpoint->manual;
    *repair = (struct repair){.feedback = feedback, .losses = losses, .senders = senders};
    repair->nak = (struct nak){
        .delay_ns = max_i64(params->nak_delay_ns, 0),
        .retry_ns = fixed_retry_ns(config, params->nak_delay_ns),
        .max_backoff_ns = config->nak_multicast_max_backoff_ns,
        .group_size = (int32_t)min_i64(config->nak_multicast_group_size, INT32_MAX),
        .is_group = params->group,
        .displaces = !is_lone_skua && !params->group,
        .max_ranges = is_lone_skua ? SKUA_RANGES : NAK_STOCK_RANGES,
        .random = {random_next(&feedback->agent->random)},
    };
}

static void record_loss(struct repair *repair, int64_t length)
{
    repair->lost_length += length;
    losses_record(repair->losses, &repair->loss_entry, repair->feedback->link, length,
                  os_epoch_ms());
}

/* A gap between slices can start and end inside a frame, and a sender that has since been replaced
 * by one without slices repairs only the frames that lie wholly in a NAK. The gate is a frame
 * boundary, and the last frame ends within an MTU of the gap. */
static void widen_to_whole_frames(struct nak_request *request, const struct rebuild *rebuild)
{
    request->start = rebuild->position;
    if (rebuild->withheld.end_position > request->end)
        request->end = min_i64(request->end + rebuild->log.mtu_length, rebuild->gaps.high_position);
}

/* Cuts a repeated request down to the image's share, which may be nothing. The gap's timer brings
 * the rest up again. */
static void keep_to_share(struct repair *repair, struct nak_request *request, bool is_first)
{
    const struct feedback *feedback = repair->feedback;
    if (request->asked_count == 1 || feedback->paths->all.count == 0)
        return;
    if (!repair->pool_host) {
        repair->pool_host = senders_hold(repair->senders, &feedback->paths->all.items[0].source);
        repair_share_join(&repair->share, &repair->pool_host->repairs, feedback->agent->now_ns);
    }
    /* A stock sender repairs only whole frames, and any range of two MTUs holds one. */
    struct repair_wish wish = {.length = request->end - request->start,
                               .least_length = 2 * (int64_t)feedback->link->mtu,
                               .is_first = is_first};
    request->end = request->start + repair_share_spend(&repair->share, &repair->pool_host->repairs,
                                                       wish, feedback->agent->now_ns);
}

void repair_rest(struct repair *repair)
{
    if (!repair->pool_host)
        return;
    repair_share_leave(&repair->pool_host->repairs);
    senders_release(repair->senders, repair->pool_host);
    repair->pool_host = NULL;
}

bool repair_ask_for_gaps(struct repair *repair, struct rebuild *rebuild)
{
    const struct feedback *feedback = repair->feedback;
    struct nak_request requests[NAKS_PER_POLL];
    size_t most = min_size((size_t)feedback->agent->config->capacities.naks, NAKS_PER_POLL);
    size_t count = nak_poll(&repair->nak, &rebuild->gaps, &repair->rtt, feedback->agent->now_ns,
                            requests, most);
    bool is_new_loss = false;
    for (size_t i = 0; i < count; i++) {
        struct nak_request *request = &requests[i];
        bool is_first = request->start == gaps_complete_position(&rebuild->gaps);
        if (is_first && request->asked_count >= WHOLE_FRAME_REQUEST)
            widen_to_whole_frames(request, rebuild);
        int32_t term_length = rebuild->log.term_length;
        if (request->is_alone)
            request->end =
                min_i64(request->end, align_down(request->start, term_length) + term_length);
        keep_to_share(repair, request, is_first);
        /* A repair that the log has no storage for would only be dropped again. */
        if (request->start < image_link_storage_limit(feedback->link) &&
            request->end > request->start)
            feedback_send_naks(feedback, request->start, request->end);
        if (request->lost_length > 0) {
            record_loss(repair, request->lost_length);
            is_new_loss = true;
        }
    }
    return is_new_loss;
}

int32_t repair_skip_gap(struct repair *repair, struct rebuild *rebuild)
{
    int32_t length = rebuild_skip(rebuild, image_link_storage_limit(repair->feedback->link));
    if (length <= 0)
        return 0;
    receiver_count(repair->feedback->agent, SYSTEM_LOSS_GAP_FILLS, 1);
    record_loss(repair, length);
    return length;
}

bool repair_on_overrun(struct repair *repair, const struct rebuild *rebuild, int64_t position)
{
    /* The readers of an unreliable image want the newest data, so it pads its way there as fast as
     * they consume. A reliable image waits for the sender, or for its liveness to run out. */
    int64_t reach = MOST_TERMS_SKIPPED * (int64_t)rebuild->log.term_length;
    if (repair->feedback->link->params.reliable) {
        repair->distant_position = position;
        return false;
    }
    if (position - rebuild->position > reach)
        return false;
    repair->overrun_position = position;
    return true;
}

static int64_t measurement_due_ns(const struct repair *repair, const struct gaps *gaps,
                                  const struct congestion *congestion)
{
    const struct receive_params *params = &repair->feedback->link->params;
    const struct rtt *rtt = &repair->rtt;
    bool has_loss = params->reliable && gaps_any(gaps);
    return min_i64(rtt_request_due_ns(rtt, has_loss, params->group),
                   congestion_rtt_due_ns(congestion, rtt->latest_ns, rtt->requested_ns));
}

int64_t repair_measure_round_trip(struct repair *repair, const struct gaps *gaps,
                                  const struct congestion *congestion)
{
    int64_t now_ns = repair->feedback->agent->now_ns;
    if (measurement_due_ns(repair, gaps, congestion) <= now_ns) {
        feedback_send_rttm(repair->feedback, WIRE_RTTM_REQUEST, now_ns);
        rtt_on_request(&repair->rtt, now_ns);
    }
    return measurement_due_ns(repair, gaps, congestion);
}

bool repair_on_rttm(struct repair *repair, const struct wire_rttm *rttm)
{
    const struct image_link *link = repair->feedback->link;
    /* In a group, each receiver may get the answers to the other receivers' requests. */
    if (rttm->receiver_id != 0 && rttm->receiver_id != link->endpoint->receiver_id)
        return false;
    if (rttm->header.flags & WIRE_RTTM_REQUEST) {
        feedback_send_rttm(repair->feedback, 0, rttm->echo_timestamp_ns);
        return false;
    }
    int64_t sample_ns = 0;
    if (__builtin_sub_overflow(repair->feedback->agent->now_ns, rttm->echo_timestamp_ns,
                               &sample_ns) ||
        __builtin_sub_overflow(sample_ns, rttm->reception_delta_ns, &sample_ns) ||
        !rtt_sample(&repair->rtt, sample_ns))
        return false;
    if (link->congestion_rtt)
        counter_set(link->congestion_rtt, repair->rtt.latest_ns);
    return true;
}
