/* The journal that a take-over reads. Whatever passes its checks must be safe to restore: in order,
 * with every record able to find those that it names. */
#include "driver/takeover/journal/saved_state.h"

#include <assert.h>

/* Otherwise nearly every mutation would stop at the checksum. */
static void mend_checksums(uint8_t *bytes, size_t size)
{
    struct journal_frame frame;
    for (size_t at = sizeof(struct journal_header); at + sizeof frame <= size;
         at += sizeof frame + frame.length) {
        memcpy(&frame, bytes + at, sizeof frame);
        if (frame.length % 8 != 0 || frame.length > size - at - sizeof frame)
            return;
        frame.checksum = journal_checksum(bytes + at + sizeof frame, frame.length);
        memcpy(bytes + at, &frame, sizeof frame);
    }
}

static void check_references(const struct saved_state *state, const struct saved_record *record)
{
    if (record->kind == RECORD_HANDLE) {
        assert(saved_state_find(state, RECORD_CLIENT, record->handle.client_id));
        assert(saved_state_find(state, RECORD_PUBLICATION, record->handle.publication_id));
    } else if (record->kind == RECORD_READER) {
        assert(saved_state_find_source(state, record->reader.source_id));
        assert(saved_state_find(state, RECORD_SUBSCRIPTION, record->reader.subscription_id));
    } else if (record->kind == RECORD_IMAGE || record->kind == RECORD_PUBLICATION) {
        const struct source_record *source = &record->source;
        assert(source->endpoint_id == NO_ENDPOINT ||
               saved_state_find(state, RECORD_ENDPOINT, source->endpoint_id));
        assert(log_file_length(source->geometry.term_length, source->geometry.page_size) > 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = memory_copy(data, size);
    struct saved_state state = {0};
    struct error err = {0};
    mend_checksums(bytes, size);

    if (saved_state_parse(&state, bytes, size, &err) == 0 && saved_state_check(&state, &err) == 0) {
        enum record_kind last = RECORD_CLIENT;
        ARRAY_EACH (struct saved_record *, record, &state.records) {
            assert((*record)->kind >= last && (*record)->text[(*record)->text_length] == '\0');
            last = (*record)->kind;
            check_references(&state, *record);
        }
    } else {
        assert(err.text[0] != '\0');
    }
    saved_state_free(&state);
    free(bytes);
    return 0;
}
