/* skua/client.h: publish and subscribe through Skua or any other Aeron-compatible media driver.
 *
 * Errors     A function that fails returns a negative enum skua_result, and skua_last_error() then
 *            has the cause and the remedy.
 * Threads    Any thread may call any function, except that an exclusive publication has one writer
 *            at a time and a subscription one poller at a time, and that nothing may be in use
 *            while it is being closed.
 * Lifetimes  A handle stays valid until you close it or its client, whatever happens to the driver.
 * Callbacks  Those given in options, but for on_wait, run on one thread at a time: the client's
 *            own, or one that is inside an add, a close, skua_client_next_session_id,
 *            skua_client_work or (without an own thread) a _wait function. Adds and closes on
 *            other threads wait for them. They may do anything but wait for the driver (so add with
 *            SKUA_NO_WAIT), close the client or close what is in use. */
#ifndef SKUA_CLIENT_H
#define SKUA_CLIENT_H

#include <skua/export.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct skua_client;
struct skua_client_options;
struct skua_publication;
struct skua_subscription;
struct skua_subscription_options;
struct skua_image;  /* One publisher's stream, as one subscription sees it. */
struct skua_header; /* The facts about a message that is being delivered. */
struct skua_destination;
struct skua_counter;

/* The version of the library that is linked, such as "0.1.0". */
SKUA_API const char *skua_version(void);

/* ---- Errors ---- */

enum skua_result {
    SKUA_OK = 0,
    SKUA_NOT_CONNECTED = -1,     /* Offer: there is no subscriber. Try again. */
    SKUA_BACK_PRESSURED = -2,    /* Offer: a subscriber or the network is behind. Try again. */
    SKUA_ERROR_BUSY = -3,        /* The driver cannot take the request just now. Try again. */
    SKUA_ERROR_CLOSED = -4,      /* The client has lost its driver. Close it and connect again. */
    SKUA_ERROR_STREAM_FULL = -5, /* The publication has carried 2^31 terms. Add a new one. */
    SKUA_ERROR_USAGE = -6,       /* A bad argument, or a call that is not allowed here. */
    SKUA_ERROR_NO_DRIVER = -7,   /* No live driver was found in the directory. */
    SKUA_ERROR_TIMEOUT = -8,     /* The driver did not answer. */
    SKUA_ERROR_REFUSED = -9,     /* The driver said no; see skua_last_driver_code(). */
    SKUA_ERROR_SYSTEM = -10,     /* Memory or a file is lacking or damaged. */
    SKUA_ERROR_MISSED = -11,     /* To on_error: an image was gone before it could be joined. */
};

/* A constant phrase for anything that a call returns; never NULL. All from 0 up are "success". */
SKUA_API const char *skua_result_text(int64_t result);

/* The text of this thread's last failure. SKUA_NOT_CONNECTED and SKUA_BACK_PRESSURED set none. */
SKUA_API const char *skua_last_error(void);

/* The Aeron error code that came with this thread's last failure, or 0. */
SKUA_API int32_t skua_last_driver_code(void);

/* ---- Client ---- */

/* A failure that no call can return: the driver is gone, or a stream cannot be read. */
typedef void (*skua_error_handler)(void *context, enum skua_result result, const char *text);

/* Some client's counter has appeared or gone. */
typedef void (*skua_counter_handler)(void *context, int64_t registration_id, int32_t counter_id,
                                     bool available);

/* A receiver's complaint about a publication. Later releases may add fields at the end. */
struct skua_publication_error {
    struct skua_publication *publication;
    int32_t code; /* 13 for a rejected image. */
    const char *text;
    const char *source;                             /* "address:port" */
    int64_t destination_id, receiver_id, group_tag; /* Each -1 if there is none. */
};
typedef void (*skua_publication_error_handler)(void *context,
                                               const struct skua_publication_error *error);

/* NULL if memory is out. The setters copy texts. */
SKUA_API struct skua_client_options *skua_client_options_new(void);
SKUA_API void skua_client_options_free(struct skua_client_options *options);

/* Default: $AERON_DIR, else /dev/shm/aeron-<user>. */
SKUA_API int skua_client_options_set_directory(struct skua_client_options *options,
                                               const char *directory);

/* Shown by tools; at most 100 bytes. Default: $AERON_CLIENT_NAME, else none. */
SKUA_API int skua_client_options_set_name(struct skua_client_options *options, const char *name);

/* How long the driver may stay silent; keep it well above the driver's aeron.timer.interval (1 s).
 * Default: $AERON_DRIVER_TIMEOUT, else 10,000. */
SKUA_API int skua_client_options_set_driver_timeout_ms(struct skua_client_options *options,
                                                       int64_t timeout_ms);

/* How long to wait for a driver to appear; 0 to look once. Default: the driver time-out. */
SKUA_API int skua_client_options_set_connect_timeout_ms(struct skua_client_options *options,
                                                        int64_t timeout_ms);

/* With false the client starts no thread, and you call skua_client_work. Default: true. */
SKUA_API void skua_client_options_set_own_thread(struct skua_client_options *options, bool own);

/* With true, every page of a log is brought in when it is mapped, so that its first lap has no page
 * faults. Each log then takes its full length of memory. If there is no room for that, adding a
 * publication fails; an image is joined as it is, and on_error is told.
 * Default: $AERON_CLIENT_PRE_TOUCH_MAPPED_MEMORY, else false. */
SKUA_API void skua_client_options_set_pre_touch(struct skua_client_options *options,
                                                bool pre_touch);

SKUA_API void skua_client_options_on_error(struct skua_client_options *options,
                                           skua_error_handler handler, void *context);
SKUA_API void skua_client_options_on_counter(struct skua_client_options *options,
                                             skua_counter_handler handler, void *context);
SKUA_API void skua_client_options_on_publication_error(struct skua_client_options *options,
                                                       skua_publication_error_handler handler,
                                                       void *context);

/* Called over and over while a call waits for the driver: the place to run a driver that has no
 * threads of its own. Return the amount of work done; the client pauses only after 0. It runs on
 * each thread that waits, in the _wait functions too, which then nap instead of sleeping. */
SKUA_API void skua_client_options_on_wait(struct skua_client_options *options,
                                          int (*handler)(void *context), void *context);

/* Connects with the default options; a NULL `directory` is the default one. */
SKUA_API int skua_connect(const char *directory, struct skua_client **client);

/* `options` may be freed afterwards. */
SKUA_API int skua_connect_with(const struct skua_client_options *options,
                               struct skua_client **client);

/* Closes the client and every handle that it still has. NULL is ignored, as by every close. */
SKUA_API void skua_client_close(struct skua_client *client);

/* Reads the driver's events and keeps the client alive; without an own thread, call it at least
 * every few hundred milliseconds. Does not wait for the driver. Returns the amount of work, or
 * SKUA_ERROR_CLOSED. */
SKUA_API int skua_client_work(struct skua_client *client);

/* SKUA_OK, or SKUA_ERROR_CLOSED once the client has lost its driver. */
SKUA_API int skua_client_status(const struct skua_client *client);

SKUA_API int64_t skua_client_id(const struct skua_client *client);

/* A session id that no publication on that stream uses, for a channel's session-id parameter. */
SKUA_API int skua_client_next_session_id(struct skua_client *client, int32_t stream_id,
                                         int32_t *session_id);

/* Asks the driver to shut down. It does so only if its termination validator accepts the token, and
 * it never answers. Needs no client; a NULL `directory` is the default one. */
SKUA_API int skua_terminate_driver(const char *directory, const void *token, size_t token_length);

/* Flags for the functions that add something. */
enum {
    /* Return the handle at once. Its _ready function gives 0 until the driver has answered, then 1
     * or the failure; either way the handle must be closed. Until it is ready, a publication is not
     * connected and a subscription is empty. */
    SKUA_NO_WAIT = 1 << 0,
    /* A publication with a session of its own and one writer at a time, which makes it faster. */
    SKUA_EXCLUSIVE = 1 << 1,
    /* A subscription that delivers each fragment as it is, instead of whole messages. */
    SKUA_FRAGMENTS = 1 << 2,
};

/* Room for any "address:port" and its terminator. */
#define SKUA_ADDRESS_CAPACITY 64

/* The state of a channel's socket, with Aeron's numbers. IPC and spies have none, and are active.
 */
enum skua_channel_status {
    SKUA_CHANNEL_ERRORED = -1,     /* Also after the add has failed, or the driver is lost. */
    SKUA_CHANNEL_INITIALISING = 0, /* Also until the driver has answered the add. */
    SKUA_CHANNEL_ACTIVE = 1,
    SKUA_CHANNEL_CLOSING = 2,
};

/* ---- Publications ---- */

SKUA_API int skua_publication_add(struct skua_client *client, const char *channel,
                                  int32_t stream_id, unsigned flags,
                                  struct skua_publication **publication);
SKUA_API int skua_publication_ready(const struct skua_publication *publication);

/* Subscribers still get all that was offered. Like every close, it does not wait for the driver. */
SKUA_API void skua_publication_close(struct skua_publication *publication);

/* Closes an exclusive publication and abandons what subscribers have not read. A shared one is
 * refused, and stays open. */
SKUA_API int skua_publication_revoke(struct skua_publication *publication);

/* Appends one message. Returns the stream's position after it, or a negative enum skua_result, in
 * which case nothing was sent. Never waits. */
SKUA_API int64_t skua_publication_offer(struct skua_publication *publication, const void *data,
                                        size_t length);

/* The same for one message in several parts. */
SKUA_API int64_t skua_publication_offerv(struct skua_publication *publication,
                                         const struct iovec *parts, size_t part_count);

/* The same, and sets the 8 spare bytes in the header of each of the message's fragments. */
SKUA_API int64_t skua_publication_offer_reserved(struct skua_publication *publication,
                                                 const struct iovec *parts, size_t part_count,
                                                 int64_t reserved_value);

/* Appends messages, one for each element, under one reservation; for short ones that is much faster
 * than an offer each. Returns how many it took from the front, or fails as an offer of the first
 * would. It stops at the limit, at the end of a term and at the length of the longest message, so
 * call it again with the rest. Those that it takes are sent all or not at all, and no other
 * publisher's come between them. `*position`, unless NULL, gets the position after the last. */
SKUA_API int skua_publication_offer_batch(struct skua_publication *publication,
                                          const struct iovec *messages, size_t count,
                                          int64_t *position);

/* Sleeps until the publication is connected and below its limit (1), or until the time is up or it
 * is woken (0). With a negative time-out, the time is never up. Fails as an offer does if the
 * publication is refused or the driver lost. It naps for up to a millisecond at a time. Another
 * writer of a shared publication may still take the room first. */
SKUA_API int skua_publication_wait(struct skua_publication *publication, int64_t timeout_ns);

/* From any thread: ends the waits that are in progress, or else the next one that would sleep. */
SKUA_API void skua_publication_wake(struct skua_publication *publication);

/* Claims room for a message of up to skua_publication_max_claim_length(), to be written in place at
 * `*data`. Returns as an offer does. The stream stands still until you commit or abort. */
SKUA_API int64_t skua_publication_claim(struct skua_publication *publication, size_t length,
                                        void **data);
SKUA_API void skua_publication_commit(struct skua_publication *publication, void *data);
SKUA_API void skua_publication_abort(struct skua_publication *publication, void *data);

/* Sets the 8 spare bytes in the header of a claimed message. */
SKUA_API void skua_claim_set_reserved_value(void *data, int64_t value);

SKUA_API bool skua_publication_is_connected(const struct skua_publication *publication);
SKUA_API int64_t skua_publication_registration_id(const struct skua_publication *publication);
SKUA_API int32_t skua_publication_stream_id(const struct skua_publication *publication);
SKUA_API const char *skua_publication_channel(const struct skua_publication *publication);

SKUA_API enum skua_channel_status
skua_publication_channel_status(const struct skua_publication *publication);

/* These give 0 until the publication is ready. Offers succeed while position < limit; the limit
 * is 0 again once the driver is lost. */
SKUA_API int32_t skua_publication_session_id(const struct skua_publication *publication);
SKUA_API int64_t skua_publication_position(const struct skua_publication *publication);
SKUA_API int64_t skua_publication_limit(const struct skua_publication *publication);
SKUA_API int32_t skua_publication_term_length(const struct skua_publication *publication);
SKUA_API int32_t skua_publication_initial_term_id(const struct skua_publication *publication);
SKUA_API size_t skua_publication_max_message_length(const struct skua_publication *publication);
SKUA_API size_t skua_publication_max_claim_length(const struct skua_publication *publication);

/* The address to which its socket is bound. Returns 1, or 0 if it has none. */
SKUA_API int skua_publication_local_address(const struct skua_publication *publication,
                                            char address[SKUA_ADDRESS_CAPACITY]);

/* ---- Subscriptions ---- */

/* The image is valid from the first call until the second returns, or while you retain it. */
typedef void (*skua_image_handler)(void *context, struct skua_image *image);

/* NULL if memory is out. */
SKUA_API struct skua_subscription_options *skua_subscription_options_new(void);
SKUA_API void skua_subscription_options_free(struct skua_subscription_options *options);

/* Either handler may be NULL. Closing the subscription makes its images unavailable too. */
SKUA_API void skua_subscription_options_on_image(struct skua_subscription_options *options,
                                                 skua_image_handler available,
                                                 skua_image_handler unavailable, void *context);

SKUA_API int skua_subscription_add(struct skua_client *client, const char *channel,
                                   int32_t stream_id, unsigned flags,
                                   struct skua_subscription **subscription);

/* `options` may be NULL, and may be freed afterwards. */
SKUA_API int skua_subscription_add_with(struct skua_client *client, const char *channel,
                                        int32_t stream_id, unsigned flags,
                                        const struct skua_subscription_options *options,
                                        struct skua_subscription **subscription);
SKUA_API int skua_subscription_ready(const struct skua_subscription *subscription);
SKUA_API void skua_subscription_close(struct skua_subscription *subscription);

/* `data` and `header` are valid only during the call, which must not poll or close the same
 * subscription. It may leave by a C++ exception or longjmp, which ends the poll. Its message then
 * counts as consumed, like those before it. */
typedef void (*skua_message_handler)(void *context, const void *data, size_t length,
                                     const struct skua_header *header);

/* Delivers up to `limit` messages, taking the images in turn. Returns how many, or a negative enum
 * skua_result. Never waits. */
SKUA_API int skua_subscription_poll(struct skua_subscription *subscription,
                                    skua_message_handler handler, void *context, int limit);

enum skua_action {
    SKUA_CONTINUE = 0, /* Consume the message and go on. */
    SKUA_COMMIT = 1,   /* The same, and tell the driver at once instead of after the poll. */
    SKUA_BREAK = 2,    /* Consume the message and end the poll. */
    SKUA_ABORT = 3,    /* Leave it for the next poll, uncounted, and go on to the next image. */
};
typedef enum skua_action (*skua_controlled_handler)(void *context, const void *data, size_t length,
                                                    const struct skua_header *header);
SKUA_API int skua_subscription_controlled_poll(struct skua_subscription *subscription,
                                               skua_controlled_handler handler, void *context,
                                               int limit);

/* Calls skua_image_block_poll for each image. Returns the sum, or the failure of any of them. */
SKUA_API int64_t skua_subscription_block_poll(struct skua_subscription *subscription,
                                              skua_message_handler handler, void *context,
                                              size_t max_length);

/* For the poller: sleeps until there is something to poll or its images have changed (1), or until
 * the time is up or it is woken (0). With a negative time-out, the time is never up. Fails as a
 * poll does if the subscription is refused or the driver lost; a signal does not end it. Makes no
 * system call while messages keep coming. With a stock driver it works too, by napping for up to a
 * millisecond at a time. */
SKUA_API int skua_subscription_wait(struct skua_subscription *subscription, int64_t timeout_ns);

/* From any thread: ends the wait that is in progress, or else the next one that would sleep. */
SKUA_API void skua_subscription_wake(struct skua_subscription *subscription);

/* A wait in your own event loop; both fail with a stock driver. Watch the descriptor for input,
 * and neither read nor close it; stop watching before you close the subscription. Each time before
 * you sleep, call skua_subscription_arm: after 0 the descriptor will signal, and after 1 there is
 * something to poll already. */
SKUA_API int skua_subscription_descriptor(struct skua_subscription *subscription);
SKUA_API int skua_subscription_arm(struct skua_subscription *subscription);

SKUA_API int64_t skua_subscription_registration_id(const struct skua_subscription *subscription);
SKUA_API int32_t skua_subscription_stream_id(const struct skua_subscription *subscription);
SKUA_API const char *skua_subscription_channel(const struct skua_subscription *subscription);

SKUA_API enum skua_channel_status
skua_subscription_channel_status(const struct skua_subscription *subscription);

/* A subscription is connected while it has an image. */
SKUA_API int skua_subscription_image_count(const struct skua_subscription *subscription);

/* How many images it was offered and never had: they were gone before the client heard of them, or
 * could not be mapped. Each has also gone to on_error. */
SKUA_API int64_t skua_subscription_missed_image_count(const struct skua_subscription *subscription);

/* Its images from the oldest on, or NULL past the last. You must release the image. */
SKUA_API struct skua_image *skua_subscription_retain_image(struct skua_subscription *subscription,
                                                           int index);

/* Its oldest image of that session, or NULL. You must release the image. */
SKUA_API struct skua_image *
skua_subscription_retain_image_by_session(struct skua_subscription *subscription,
                                          int32_t session_id);

/* The address to which socket number `index` is bound: how to learn the port that "host:0" got.
 * Only destinations make more than one. Returns 1, or 0 if there is no such socket. */
SKUA_API int skua_subscription_local_address(const struct skua_subscription *subscription,
                                             int index, char address[SKUA_ADDRESS_CAPACITY]);

/* ---- Messages and images ---- */

SKUA_API struct skua_image *skua_header_image(const struct skua_header *header);
SKUA_API int32_t skua_header_session_id(const struct skua_header *header);
SKUA_API int32_t skua_header_stream_id(const struct skua_header *header);
SKUA_API int64_t skua_header_position(const struct skua_header *header); /* After the message. */

/* These are from the first frame of the message or block. */
SKUA_API int32_t skua_header_term_id(const struct skua_header *header);
SKUA_API int32_t skua_header_term_offset(const struct skua_header *header);
SKUA_API int64_t skua_header_reserved_value(const struct skua_header *header);

/* For SKUA_FRAGMENTS: where the fragment stands in its message. A whole message is both. */
SKUA_API bool skua_header_is_first(const struct skua_header *header);
SKUA_API bool skua_header_is_last(const struct skua_header *header);

/* A retained image stays valid until it is released or its client is closed. */
SKUA_API void skua_image_retain(struct skua_image *image);
SKUA_API void skua_image_release(struct skua_image *image);

/* For the poller: polls one image, in place of its subscription. An unavailable one gives 0. */
SKUA_API int skua_image_poll(struct skua_image *image, skua_message_handler handler, void *context,
                             int limit);
SKUA_API int skua_image_controlled_poll(struct skua_image *image, skua_controlled_handler handler,
                                        void *context, int limit);

/* The same, but they take no fragment that starts at or after the position `bound`. */
SKUA_API int skua_image_bounded_poll(struct skua_image *image, skua_message_handler handler,
                                     void *context, int64_t bound, int limit);
SKUA_API int skua_image_bounded_controlled_poll(struct skua_image *image,
                                                skua_controlled_handler handler, void *context,
                                                int64_t bound, int limit);

/* For the poller: delivers one block, which is a run of whole frames from one term, with their
 * headers, of up to `max_length` bytes. Padding comes as a block of its 32-byte header alone.
 * Returns the block's length, or 0. Fails if the next frame is longer than `max_length`. */
SKUA_API int skua_image_block_poll(struct skua_image *image, skua_message_handler handler,
                                   void *context, size_t max_length);

/* Turns the stream away for all of this driver's subscribers; its publisher is told the reason, of
 * up to 1023 bytes. Does not wait for the driver. */
SKUA_API int skua_image_reject(struct skua_image *image, const char *reason);

/* The id is what a responder puts in response-correlation-id. */
SKUA_API int64_t skua_image_id(const struct skua_image *image);
SKUA_API int32_t skua_image_session_id(const struct skua_image *image);
/* The publisher's "address:port", or "aeron:ipc". */
SKUA_API const char *skua_image_source(const struct skua_image *image);
SKUA_API int64_t skua_image_join_position(const struct skua_image *image);
SKUA_API int64_t skua_image_position(const struct skua_image *image); /* Consumed so far. */
SKUA_API bool skua_image_is_available(const struct skua_image *image);
SKUA_API int32_t skua_image_term_length(const struct skua_image *image);
SKUA_API int32_t skua_image_initial_term_id(const struct skua_image *image);
SKUA_API int32_t skua_image_mtu_length(const struct skua_image *image);

/* Where the stream ends; INT64_MAX until the driver knows that the publisher has closed. */
SKUA_API int64_t skua_image_end_of_stream_position(const struct skua_image *image);

/* The publisher has closed, and everything that it sent has been consumed. */
SKUA_API bool skua_image_is_end_of_stream(const struct skua_image *image);
SKUA_API bool skua_image_is_revoked(const struct skua_image *image);

/* ---- Destinations, for channels with control-mode=manual ---- */

/* Closing a destination removes it. Closing its parent only frees the handle: a UDP destination
 * belongs to the parent's endpoint, and serves every stream that shares that, for as long as one
 * does. If you need no handle, `destination` may be NULL; with SKUA_NO_WAIT a failure then goes to
 * the error handler. */
SKUA_API int skua_publication_add_destination(struct skua_publication *publication,
                                              const char *channel, unsigned flags,
                                              struct skua_destination **destination);
SKUA_API int skua_subscription_add_destination(struct skua_subscription *subscription,
                                               const char *channel, unsigned flags,
                                               struct skua_destination **destination);
SKUA_API int skua_destination_ready(const struct skua_destination *destination);
SKUA_API int64_t skua_destination_id(const struct skua_destination *destination);
SKUA_API void skua_destination_close(struct skua_destination *destination);

/* ---- Counters ---- */

/* A counter that every tool can read, with a key of up to 112 bytes and a label of up to 380. Type
 * ids below 1000 belong to Aeron's own components. */
SKUA_API int skua_counter_add(struct skua_client *client, int32_t type_id, const void *key,
                              size_t key_length, const char *label, unsigned flags,
                              struct skua_counter **counter);

/* A counter that lasts as long as the driver. The same type and registration id find it again. */
SKUA_API int skua_counter_add_static(struct skua_client *client, int32_t type_id,
                                     int64_t registration_id, const void *key, size_t key_length,
                                     const char *label, unsigned flags,
                                     struct skua_counter **counter);
SKUA_API int skua_counter_ready(const struct skua_counter *counter);
SKUA_API void skua_counter_close(struct skua_counter *counter);

/* Until the counter is ready, and once the driver is lost, its id is -1, it reads 0 and changes are
 * lost. */
SKUA_API int32_t skua_counter_id(const struct skua_counter *counter);
SKUA_API int64_t skua_counter_get(const struct skua_counter *counter);
SKUA_API void skua_counter_set(struct skua_counter *counter, int64_t value);

/* Atomic among threads and processes. Returns the new value. */
SKUA_API int64_t skua_counter_increment(struct skua_counter *counter, int64_t amount);

/* Valid during the visit. Later releases may add fields at the end. */
struct skua_counter_info {
    int32_t id, type_id;
    int64_t value, registration_id, owner_id, reference_id;
    const void *key; /* 112 bytes. */
    const char *label;
};

/* Visits all of the driver's counters by rising id, for as long as `visit` returns true. */
SKUA_API void skua_client_visit_counters(const struct skua_client *client,
                                         bool (*visit)(void *context,
                                                       const struct skua_counter_info *info),
                                         void *context);

/* The value of any counter. Fails with SKUA_ERROR_USAGE if the id is not in use. */
SKUA_API int skua_client_read_counter(const struct skua_client *client, int32_t counter_id,
                                      int64_t *value);

#ifdef __cplusplus
}
#endif

#endif
