/* link.h over libskua. The handles are the library's own, under another name. */
#include "harness/link.h"

#include <skua/client.h>

static int fail(struct error *err)
{
    return error_set(err, 0, "%s", skua_last_error());
}

struct link *link_open(const char *directory, struct error *err)
{
    struct skua_client *client = NULL;
    struct skua_client_options *options = skua_client_options_new();
    if (options)
        skua_client_options_set_own_thread(options, false);
    if (!options || skua_client_options_set_directory(options, directory) < 0 ||
        skua_connect_with(options, &client) < 0)
        fail(err);
    skua_client_options_free(options);
    return (void *)client;
}

void link_close(struct link *link)
{
    skua_client_close((void *)link);
}

int link_service(struct link *link, struct error *err)
{
    return skua_client_work((void *)link) < 0 ? fail(err) : 0;
}

struct link_request *link_add(struct link *link, enum link_direction direction, const char *channel,
                              int32_t stream_id, struct error *err)
{
    struct skua_publication *publication = NULL;
    struct skua_subscription *subscription = NULL;
    int rc = direction == LINK_PUBLICATION
                 ? skua_publication_add((void *)link, channel, stream_id,
                                        SKUA_NO_WAIT | SKUA_EXCLUSIVE, &publication)
                 : skua_subscription_add((void *)link, channel, stream_id,
                                         SKUA_NO_WAIT | SKUA_FRAGMENTS, &subscription);
    if (rc < 0) {
        fail(err);
        return NULL;
    }
    return publication ? (void *)publication : (void *)subscription;
}

int link_add_poll(struct link_request *request, enum link_direction direction,
                  struct link_stream **stream, struct error *err)
{
    int rc = direction == LINK_PUBLICATION ? skua_publication_ready((void *)request)
                                           : skua_subscription_ready((void *)request);
    *stream = (void *)request;
    return rc < 0 ? fail(err) : rc;
}

bool link_is_connected(struct link_stream *stream, enum link_direction direction)
{
    return direction == LINK_PUBLICATION ? skua_publication_is_connected((void *)stream)
                                         : skua_subscription_image_count((void *)stream) > 0;
}

int64_t link_term_length(struct link_stream *publication)
{
    return skua_publication_term_length((void *)publication);
}

int64_t link_offer(struct link_stream *publication, const uint8_t *data, size_t length)
{
    int64_t result = skua_publication_offer((void *)publication, data, length);
    if (result > 0)
        return result;
    return result == SKUA_NOT_CONNECTED || result == SKUA_BACK_PRESSURED ? 0 : -1;
}

int link_offer_batch(struct link_stream *publication, const struct iovec *messages, size_t count,
                     int64_t *position)
{
    int result = skua_publication_offer_batch((void *)publication, messages, count, position);
    if (result > 0)
        return result;
    return result == SKUA_NOT_CONNECTED || result == SKUA_BACK_PRESSURED ? 0 : -1;
}

static void deliver(void *reader, const void *data, size_t length, const struct skua_header *header)
{
    (void)header;
    message_accept(reader, data, length);
}

int link_poll(struct link_stream *subscription, struct message_cursor *reader)
{
    return skua_subscription_poll((void *)subscription, deliver, reader, LINK_POLL_LIMIT);
}
