/* status.h: when an image sends a status message. The window decides what the message grants.
 *
 * Readers signal nothing when they consume, so their positions must be polled. An image is
 * *watched* in that way only while so much data lies before its readers that consuming it would be
 * worth a status message.
 *
 * Threads: receiver only. */
#pragma once

#include "driver/receiver/image/image.h"

static inline struct window_input status_window_input(const struct receiver_image *image)
{
    return (struct window_input){.now_ns = image->agent->now_ns,
                                 .gate_position = image->rebuild.position,
                                 .gaps = &image->rebuild.gaps,
                                 .received_length = image->received_length,
                                 .lost_length = image->repair.lost_length,
                                 .busy_stream_count = senders_busy_count(image->sender_host),
                                 .rtt = &image->repair.rtt};
}

/* These send a status message: now, or after the mail and the datagrams of this cycle. */
void status_send(struct receiver_image *image);
void status_send_soon(struct receiver_image *image);

/* Sends what status_send_soon has put off, and repeats a status message that seems to be lost. */
void status_on_timer(struct receiver_image *image);

/* Sends a status message if the data that has arrived has earned one. */
void status_on_arrivals(struct receiver_image *image);

/* Lets congestion control react to a new loss, and tells the sender if the window has changed. */
void status_on_loss(struct receiver_image *image);

/* Adds the image to the watched ones, if its readers have enough unread data. */
void status_start_watching(struct receiver_image *image);

/* Looks once at a watched image's readers. Returns true if it has sent a status message. */
bool status_watch(struct receiver_image *image);

/* Brings up to date the count of active sources, which subscribers read from the log. */
void status_publish_source_count(struct receiver_image *image);
