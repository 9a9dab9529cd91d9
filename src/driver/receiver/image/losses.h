/* losses.h: writes the loss report, and finds a stream's entry in it without a search.
 *
 * Threads:   receiver only.
 * Ownership: embedded in the receiver; borrows the report's memory, whose length bounds the index.
 * Restart:   the index is made again from the report, so a stream carries on with its entry. */
#pragma once

#include "base/map.h"
#include "driver/links.h"
#include "shm/loss_report.h"

struct losses {
    struct loss_report report;
    struct map entries; /* Maps an entry's ids and the digest of its texts to its address. */
};

/* What an image remembers of its entry. Zeroed memory is that of an image without loss. */
struct loss_entry {
    bool is_known;
    int32_t offset; /* LOSS_REPORT_NONE if the report was full. */
};

void losses_open(struct losses *losses, uint64_t seed, void *buffer, int32_t capacity);
void losses_close(struct losses *losses);

void losses_record(struct losses *losses, struct loss_entry *entry, const struct image_link *link,
                   int64_t length, int64_t now_ms);
