#include "driver/runtime/sizing.h"

#include "base/bits.h"
#include "base/text.h"

#include <stdio.h>

#define LEAST_TERM_LENGTH MIB
#define LARGEST_MESSAGE_LENGTH (16 * MIB)

struct cnc_lengths sizing_cnc_lengths(const struct config *config)
{
    return (struct cnc_lengths){
        .ring_length = (int32_t)config->conductor_buffer_length,
        .broadcast_length = (int32_t)config->clients_buffer_length,
        .counter_values_length = (int32_t)config->counters_buffer_length,
        .error_log_length = (int32_t)config->error_buffer_length,
        .page_size = (int32_t)config->file_page_size,
    };
}

int64_t sizing_loss_report_length(const struct config *config)
{
    return align_up(config->loss_report_length, config->file_page_size);
}

static int64_t fixed_length(const struct config *config)
{
    struct cnc_lengths lengths = sizing_cnc_lengths(config);
    return cnc_file_length(&lengths) + sizing_loss_report_length(config);
}

/* The storage for the three logs that the lengths are fitted to: an IPC stream, and both ends of a
 * UDP stream. */
static int64_t streams_length(const struct config *config)
{
    return 3 * (config->ipc_term_length + 2 * config->term_length + config->file_page_size);
}

static bool halve(const struct config *config, int64_t *field, int64_t least_length)
{
    if (config_is_set(config, field) || *field / 2 < least_length)
        return false;
    *field /= 2;
    return true;
}

static void fit_fixed_files(struct config *config, int64_t budget_length, int64_t least_length)
{
    while (fixed_length(config) > budget_length) {
        bool has_shrunk = halve(config, &config->counters_buffer_length, least_length);
        has_shrunk |= halve(config, &config->error_buffer_length, least_length);
        has_shrunk |= halve(config, &config->loss_report_length, least_length);
        if (!has_shrunk)
            return;
    }
}

/* If those three logs do not fit, terms are halved until the logs take at most half of the room.
 * The other half is left for further streams. */
static void fit_terms(struct config *config, int64_t room_length)
{
    if (streams_length(config) <= room_length)
        return;
    while (streams_length(config) > room_length / 2) {
        int64_t least_ipc_length = max_i64(LEAST_TERM_LENGTH, 2 * config->term_length);
        if (!halve(config, &config->ipc_term_length, least_ipc_length) &&
            !halve(config, &config->term_length, LEAST_TERM_LENGTH) &&
            !halve(config, &config->ipc_term_length, LEAST_TERM_LENGTH))
            return;
    }
}

int sizing_fit_pages(struct config *config, int64_t huge_page_length, struct error *err)
{
    if (config->file_page_size >= huge_page_length)
        return 0;
    if (config_is_set(config, &config->file_page_size) || huge_page_length > GIB)
        return error_set(err, 0,
                         "aeron.dir is on hugetlbfs with pages of %s, but aeron.file.page.size is "
                         "%s; make them the same",
                         text_size(huge_page_length).text, text_size(config->file_page_size).text);
    config->file_page_size = huge_page_length;
    return 0;
}

bool sizing_fit(struct config *config, int64_t capacity_length)
{
    int64_t before = fixed_length(config) + streams_length(config);
    fit_fixed_files(config, capacity_length / 8, MIB);
    fit_fixed_files(config, capacity_length / 4, 128 * KIB);
    fit_terms(config, capacity_length - fixed_length(config));
    return fixed_length(config) + streams_length(config) < before;
}

static struct short_text largest_message(int64_t term_length)
{
    return text_rounded_size(min_i64(term_length / 8, LARGEST_MESSAGE_LENGTH));
}

void sizing_describe(const struct config *config, int64_t capacity_length, char *text,
                     size_t text_capacity)
{
    snprintf(text, text_capacity,
             "the directory can hold only %s, so unset lengths are reduced: "
             "aeron.counters.buffer.length=%s aeron.error.buffer.length=%s "
             "aeron.term.buffer.length=%s aeron.ipc.term.buffer.length=%s; "
             "the largest message is %s over UDP and %s over IPC",
             text_rounded_size(capacity_length).text,
             text_size(config->counters_buffer_length).text,
             text_size(config->error_buffer_length).text, text_size(config->term_length).text,
             text_size(config->ipc_term_length).text, largest_message(config->term_length).text,
             largest_message(config->ipc_term_length).text);
}
