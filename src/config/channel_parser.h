/* channel_parser.h: a URI's parameters by key, read as typed values. Private to this folder.
 *
 * The first failure is kept and later ones are dropped, so that a caller reads a whole list of
 * parameters and asks once whether it went well.
 *
 * Threads:   none.
 * Ownership: points into the URI's text and at the caller's error and hint. */
#pragma once

#include "config/channel.h"

enum channel_key {
    /* If one of these is repeated, the last counts. Of any other key, the first does. */
    KEY_ENDPOINT,
    KEY_CONTROL,
    KEY_CONTROL_MODE,
    KEY_INTERFACE,
    KEY_TTL,
    KEY_TAGS,

    KEY_ALIAS,
    KEY_SESSION_ID,
    KEY_STREAM_ID,
    KEY_INIT_TERM_ID,
    KEY_TERM_ID,
    KEY_TERM_OFFSET,
    KEY_TERM_LENGTH,
    KEY_MTU,
    KEY_PUB_WND,
    KEY_LINGER,
    KEY_EOS,
    KEY_FEC,
    KEY_SSC,
    KEY_MAX_RESEND,
    KEY_FC,
    KEY_RESPONSE_CORRELATION_ID,
    KEY_RESPONSE_ENDPOINT,
    KEY_SPARSE,
    KEY_RELIABLE,
    KEY_TETHER,
    KEY_REJOIN,
    KEY_GROUP,
    KEY_GTAG,
    KEY_CC,
    KEY_RCV_WND,
    KEY_NAK_DELAY,
    KEY_SO_SNDBUF,
    KEY_SO_RCVBUF,
    KEY_SEND_TIMESTAMP,
    KEY_RECEIVE_TIMESTAMP,
    KEY_MEDIA_TIMESTAMP,
    KEY_UNTETHERED_WINDOW_LIMIT,
    KEY_UNTETHERED_LINGER,
    KEY_UNTETHERED_RESTING,
    KEY_ATS,
    KEY_COUNT,
};

struct channel_parser {
    struct chars values[KEY_COUNT]; /* Absent for a key that the URI lacks. */
    char *hint;                     /* CHANNEL_HINT_CAPACITY bytes. */
    const struct registry *strategies;
    struct error *err;
    bool failed;
};

/* Files each parameter's value under its key, and leaves a hint about the first one that looks like
 * a typing mistake. */
void parser_collect(struct channel_parser *parser, struct chars parameters);

const char *parser_key_name(enum channel_key key);

static inline bool parser_has(const struct channel_parser *parser, enum channel_key key)
{
    return parser->values[key].at != NULL;
}

/* Each of these keeps the first text that it is given, and drops later ones. */
PRINTF_LIKE(2) void parser_hint(struct channel_parser *parser, const char *format, ...);
PRINTF_LIKE(3)
void parser_refuse(struct channel_parser *parser, enum error_code code, const char *format, ...);

/* Refuses with ERROR_GENERIC and "<key>=<value>: <the formatted text>". */
PRINTF_LIKE(3)
void parser_blame(struct channel_parser *parser, enum channel_key key, const char *format, ...);

/* Each of these is unset if the key is absent or its value is refused. */
struct optional_bool parser_bool(struct channel_parser *parser, enum channel_key key);
struct optional_int64 parser_int64(struct channel_parser *parser, enum channel_key key);
struct optional_int64 parser_duration(struct channel_parser *parser, enum channel_key key);
struct optional_int32 parser_int32(struct channel_parser *parser, enum channel_key key, int32_t min,
                                   int32_t max);
struct optional_int32 parser_size(struct channel_parser *parser, enum channel_key key, int64_t min,
                                  int64_t max);
