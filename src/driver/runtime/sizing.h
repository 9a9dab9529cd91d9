/* sizing.h: shrinks the lengths that nobody has set until they suit a small file system.
 *
 * Threads: none; pure functions. */
#pragma once

#include "config/config.h"
#include "shm/cnc.h"

struct cnc_lengths sizing_cnc_lengths(const struct config *config);
int64_t sizing_loss_report_length(const struct config *config);

/* On hugetlbfs every file is whole pages long. An unset aeron.file.page.size follows suit, and one
 * that is set too low is refused. `huge_page_length` is 0 on any other file system. */
int sizing_fit_pages(struct config *config, int64_t huge_page_length, struct error *err);

/* Shrinks the unset lengths, and returns whether any shrank. It goes by the file system's capacity
 * and not by its free space, so that the result is the same at every start. */
bool sizing_fit(struct config *config, int64_t capacity_length);

/* One line that says what was chosen, and the largest messages that result. */
void sizing_describe(const struct config *config, int64_t capacity_length, char *text,
                     size_t text_capacity);
