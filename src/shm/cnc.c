#include "shm/cnc.h"

#include "base/bits.h"

#include <inttypes.h>

enum { METADATA_PER_VALUE = sizeof(struct counter_metadata) / sizeof(struct counter_record) };

/* A payload may take an eighth of a buffer, so this is the smallest one that carries the longest
 * event. */
enum { MIN_CAPACITY = 32 * 1024, DEFAULT_PAGE_SIZE = 4096 };

static int64_t sections_length(const struct cnc_lengths *lengths)
{
    return (int64_t)CNC_HEADER_LENGTH + lengths->ring_length + lengths->broadcast_length +
           (int64_t)lengths->counter_values_length * (METADATA_PER_VALUE + 1) +
           lengths->error_log_length;
}

int64_t cnc_file_length(const struct cnc_lengths *lengths)
{
    return align_up(sections_length(lengths), lengths->page_size);
}

static int check_buffer(const char *name, int32_t length, int32_t trailer_length, struct error *err)
{
    int64_t capacity = (int64_t)length - trailer_length;
    if (capacity >= MIN_CAPACITY && is_power_of_two(capacity))
        return 0;
    return error_set(err, 0,
                     "the %s cannot be %d bytes long; it must be a power of two of at least %d, "
                     "plus %d",
                     name, length, MIN_CAPACITY, trailer_length);
}

int cnc_check_lengths(const struct cnc_lengths *lengths, struct error *err)
{
    if (check_buffer("command ring", lengths->ring_length, RING_TRAILER_LENGTH, err) < 0 ||
        check_buffer("broadcast buffer", lengths->broadcast_length, BROADCAST_TRAILER_LENGTH, err) <
            0)
        return -1;
    if (lengths->counter_values_length <= 0 || lengths->counter_values_length % 8 != 0)
        return error_set(err, 0, "the counter values cannot be %d bytes long; use a multiple of 8",
                         lengths->counter_values_length);
    if (lengths->error_log_length < 0)
        return error_set(err, 0, "the error log cannot be %d bytes long",
                         lengths->error_log_length);
    if (lengths->page_size < DEFAULT_PAGE_SIZE || !is_power_of_two(lengths->page_size))
        return error_set(err, 0, "the page size cannot be %d; use a power of two from 4096",
                         lengths->page_size);
    if (cnc_file_length(lengths) > INT32_MAX)
        return error_set(err, 0,
                         CNC_FILE_NAME " would be %" PRId64 " bytes long, but clients need it to "
                                       "stay below 2 GiB; shorten its buffers",
                         cnc_file_length(lengths));
    return 0;
}

static void lay_out(struct cnc *cnc, void *memory, const struct cnc_lengths *lengths)
{
    cnc->header = memory;
    cnc->lengths = *lengths;
    uint8_t *section = (uint8_t *)memory + CNC_HEADER_LENGTH;
    ring_view(&cnc->ring, section, lengths->ring_length);
    section += lengths->ring_length;
    broadcast_view(&cnc->broadcast, section, lengths->broadcast_length);
    section += lengths->broadcast_length;
    cnc->counters.metadata = (struct counter_metadata *)section;
    section += (int64_t)lengths->counter_values_length * METADATA_PER_VALUE;
    cnc->counters.records = (struct counter_record *)section;
    cnc->counters.capacity =
        lengths->counter_values_length / (int32_t)sizeof(struct counter_record);
    cnc->error_log = section + lengths->counter_values_length;
}

void cnc_init(struct cnc *cnc, void *memory, const struct cnc_params *params)
{
    const struct cnc_lengths *lengths = &params->lengths;
    lay_out(cnc, memory, lengths);
    struct cnc_header *header = cnc->header;
    header->ring_length = lengths->ring_length;
    header->broadcast_length = lengths->broadcast_length;
    header->counter_metadata_length = lengths->counter_values_length * METADATA_PER_VALUE;
    header->counter_values_length = lengths->counter_values_length;
    header->error_log_length = lengths->error_log_length;
    header->client_liveness_timeout_ns = params->client_liveness_timeout_ns;
    header->start_time_ms = params->start_time_ms;
    header->pid = params->pid;
    header->page_size = lengths->page_size;
}

void cnc_publish(const struct cnc *cnc, int64_t now_ms)
{
    cnc_next_correlation_id(cnc);
    cnc_set_heartbeat(cnc, now_ms);
    atomic_store_explicit(&cnc->header->version, CNC_VERSION, memory_order_release);
}

static int not_ready(struct error *err, const char *reason)
{
    error_record(err, ERROR_TRY_AGAIN, 0, CNC_FILE_NAME " %s; its driver may still be starting",
                 reason);
    return CNC_NOT_READY;
}

int cnc_attach(struct cnc *cnc, void *memory, int64_t file_length, struct error *err)
{
    if (file_length < CNC_HEADER_LENGTH)
        return not_ready(err, "has no header");
    const struct cnc_header *header = memory;
    int32_t version = atomic_load_explicit(&header->version, memory_order_acquire);
    if (version == 0)
        return not_ready(err, "has no version");
    if (version >> 16 != CNC_VERSION >> 16 || version < CNC_VERSION)
        return error_set(err, 0,
                         CNC_FILE_NAME " has layout version %d.%d.%d, and Skua reads 0.2.0; use a "
                                       "driver of Aeron 1.42 or later",
                         version >> 16 & 0xFFFF, version >> 8 & 0xFF, version & 0xFF);

    struct cnc_lengths lengths = {
        .ring_length = header->ring_length,
        .broadcast_length = header->broadcast_length,
        .counter_values_length = header->counter_values_length,
        .error_log_length = header->error_log_length,
        .page_size = header->page_size ? header->page_size : DEFAULT_PAGE_SIZE,
    };
    if (cnc_check_lengths(&lengths, err) < 0) {
        error_append(err, "\n" CNC_FILE_NAME " is damaged; restart the driver");
        return -1;
    }
    if (header->counter_metadata_length != lengths.counter_values_length * METADATA_PER_VALUE)
        return error_set(err, 0,
                         CNC_FILE_NAME " is damaged: its two counter sections do not match; "
                                       "restart the driver");
    if (file_length < sections_length(&lengths))
        return not_ready(err, "is shorter than its header says");
    lay_out(cnc, memory, &lengths);
    return 0;
}
