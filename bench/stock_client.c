/* The benchmark's workloads over Aeron's own C client, for `skua bench --client`. bench/run builds
 * it when it is told where that library is. It takes its side as an argument, and the job as the
 * shared memory that its standard input names. */
#include "harness/link.h"
#include "harness/workload.h"

#include <aeronc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct link {
    aeron_context_t *context;
    aeron_t *client;
};

static int fail(struct error *err)
{
    return error_set(err, 0, "%s", aeron_errmsg());
}

struct link *link_open(const char *directory, struct error *err)
{
    struct link *link = calloc(1, sizeof *link);
    if (link && aeron_context_init(&link->context) == 0 &&
        aeron_context_set_dir(link->context, directory) == 0 &&
        aeron_context_set_use_conductor_agent_invoker(link->context, true) == 0 &&
        aeron_init(&link->client, link->context) == 0 && aeron_start(link->client) == 0)
        return link;
    fail(err);
    free(link);
    return NULL;
}

void link_close(struct link *link)
{
    aeron_close(link->client);
    aeron_context_close(link->context);
    free(link);
}

int link_service(struct link *link, struct error *err)
{
    return aeron_main_do_work(link->client) < 0 || aeron_is_closed(link->client) ? fail(err) : 0;
}

struct link_request *link_add(struct link *link, enum link_direction direction, const char *channel,
                              int32_t stream_id, struct error *err)
{
    aeron_async_add_exclusive_publication_t *publication = NULL;
    aeron_async_add_subscription_t *subscription = NULL;
    int rc =
        direction == LINK_PUBLICATION
            ? aeron_async_add_exclusive_publication(&publication, link->client, channel, stream_id)
            : aeron_async_add_subscription(&subscription, link->client, channel, stream_id, NULL,
                                           NULL, NULL, NULL);
    if (rc < 0) {
        fail(err);
        return NULL;
    }
    return publication ? (void *)publication : (void *)subscription;
}

int link_add_poll(struct link_request *request, enum link_direction direction,
                  struct link_stream **stream, struct error *err)
{
    aeron_exclusive_publication_t *publication = NULL;
    aeron_subscription_t *subscription = NULL;
    int rc = direction == LINK_PUBLICATION
                 ? aeron_async_add_exclusive_publication_poll(&publication, (void *)request)
                 : aeron_async_add_subscription_poll(&subscription, (void *)request);
    *stream = publication ? (void *)publication : (void *)subscription;
    return rc < 0 ? fail(err) : rc;
}

bool link_is_connected(struct link_stream *stream, enum link_direction direction)
{
    return direction == LINK_PUBLICATION ? aeron_exclusive_publication_is_connected((void *)stream)
                                         : aeron_subscription_is_connected((void *)stream);
}

int64_t link_term_length(struct link_stream *publication)
{
    aeron_publication_constants_t constants = {0};
    aeron_exclusive_publication_constants((void *)publication, &constants);
    return (int64_t)constants.term_buffer_length;
}

int64_t link_offer(struct link_stream *publication, const uint8_t *data, size_t length)
{
    int64_t result;
    do
        result = aeron_exclusive_publication_offer((void *)publication, data, length, NULL, NULL);
    while (result == AERON_PUBLICATION_ADMIN_ACTION);
    if (result > 0)
        return result;
    return result == AERON_PUBLICATION_NOT_CONNECTED || result == AERON_PUBLICATION_BACK_PRESSURED
               ? 0
               : -1;
}

int link_offer_batch(struct link_stream *publication, const struct iovec *messages, size_t count,
                     int64_t *position)
{
    (void)count;
    *position = link_offer(publication, messages->iov_base, messages->iov_len);
    return *position > 0 ? 1 : (int)*position;
}

static void deliver(void *reader, const uint8_t *data, size_t length, aeron_header_t *header)
{
    (void)header;
    message_accept(reader, data, length);
}

int link_poll(struct link_stream *subscription, struct message_cursor *reader)
{
    return aeron_subscription_poll((void *)subscription, deliver, reader, LINK_POLL_LIMIT);
}

int main(int argc, char **argv)
{
    struct stat input;
    struct bench_job *job = MAP_FAILED;
    if (argc == 2 && fstat(STDIN_FILENO, &input) == 0 && input.st_size >= (off_t)sizeof *job)
        job = mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    if (job == MAP_FAILED || job->size != sizeof *job) {
        fprintf(stderr, "%s is for 'skua bench --client', built from the same sources\n", argv[0]);
        return EXIT_FAILURE;
    }
    workload_run(job, argv[1][0] == 'a' ? SIDE_A : SIDE_B);
    return EXIT_SUCCESS;
}
