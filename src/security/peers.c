#include "security/peers.h"

#include "base/bits.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define FINGERPRINT_PREFIX "sha256:"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define EN_DASH "\xE2\x80\x93"
#define SEPARATORS " \t,;"

/* FNV-1a. Journals hold its results, so it must not change. */
static uint64_t tag_of(const char *name)
{
    uint64_t tag = UINT64_C(0xCBF29CE484222325);
    for (; *name; name++)
        tag = (tag ^ (uint8_t)*name) * UINT64_C(0x100000001B3);
    return tag ? tag : 1;
}

struct fingerprint_text fingerprint_text(const struct fingerprint *fingerprint)
{
    struct fingerprint_text text = {FINGERPRINT_PREFIX};
    for (size_t i = 0; i < sizeof fingerprint->bytes; i++)
        snprintf(text.text + strlen(FINGERPRINT_PREFIX) + 2 * i, 3, "%02x", fingerprint->bytes[i]);
    return text;
}

static void skip(const char **at, const char *characters)
{
    *at += strspn(*at, characters);
}

/* Takes the word, in any case, if the text goes on with it. */
static bool take_word(const char **at, const char *word)
{
    bool is_there = strncasecmp(*at, word, strlen(word)) == 0;
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

/* Takes the sign, with any blanks around it, if the text goes on with it. */
static bool take_sign(const char **at, char sign)
{
    const char *rest = *at + strspn(*at, " \t");
    if (*rest != sign)
        return false;
    *at = rest + 1;
    skip(at, " \t");
    return true;
}

/* Takes the sign between a word such as `publish` and its values. */
static bool take_equals(const char **at)
{
    return take_sign(at, '=') || take_sign(at, ':');
}

static bool take_number(const char **at, int64_t least, int64_t most, int64_t *number)
{
    char *end;
    *number = strtoll(*at, &end, 10);
    bool is_valid = end != *at && *number >= least && *number <= most;
    *at = end;
    return is_valid;
}

static bool is_at_word_end(const char *at)
{
    return !*at || strchr(SEPARATORS, *at);
}

static void add_key(struct peer_list *list, const struct fingerprint *fingerprint,
                    const struct trusted_peer *peer)
{
    struct peer_key key = {*fingerprint, peer};
    map_put(&list->keys, map_key((int64_t)fingerprint_hint(fingerprint), 0),
            memory_copy(&key, sizeof key));
}

/* Other tools print a fingerprint with colons between its bytes, so those are allowed. */
static int take_fingerprint(struct peer_list *list, const struct trusted_peer *peer,
                            const char **at, struct error *err)
{
    struct fingerprint fingerprint;
    size_t count = 0;
    skip(at, " \t");
    for (; count < sizeof fingerprint.bytes && isxdigit((uint8_t)(*at)[0]) &&
           isxdigit((uint8_t)(*at)[1]);
         count++) {
        fingerprint.bytes[count] = (uint8_t)strtol((char[]){(*at)[0], (*at)[1], '\0'}, NULL, 16);
        *at += (*at)[2] == ':' ? 3 : 2;
    }
    if (count < sizeof fingerprint.bytes || !is_at_word_end(*at))
        return error_set(
            err, 0,
            "a fingerprint is sha256: and 64 hexadecimal digits, as `skua key FILE` prints it");
    const struct peer_key *known = peer_list_find(list, fingerprint_hint(&fingerprint));
    if (known)
        return error_set(err, 0, "that key is listed on line %d already; give each key once",
                         known->peer->line);
    add_key(list, &fingerprint, peer);
    return 0;
}

static int take_range(struct trusted_peer *peer, enum peer_action action, const char **at,
                      struct error *err)
{
    int64_t first = INT32_MIN, last = INT32_MAX, port_number = 0;
    bool is_valid = true;
    if (!take_word(at, "*")) {
        is_valid = take_number(at, INT32_MIN, INT32_MAX, &first);
        last = first;
        if (is_valid && take_sign(at, '-'))
            is_valid = take_number(at, first, INT32_MAX, &last);
    }
    if (is_valid && take_sign(at, '@'))
        is_valid = take_number(at, 1, UINT16_MAX, &port_number);
    if (!is_valid || !is_at_word_end(*at))
        return error_set(err, 0,
                         "a right lists stream ids, rising ranges or *, each with an optional "
                         "port, as in publish=7,10-19@4000");
    ARRAY_PUSH(&peer->rights,
               (struct peer_right){action, (int32_t)first, (int32_t)last, (uint16_t)port_number});
    return 0;
}

static int take_rights(struct trusted_peer *peer, enum peer_action action, const char **at,
                       struct error *err)
{
    if (!take_equals(at))
        return error_set(err, 0,
                         "a right needs its streams, as in publish=7, or publish=* for all");
    do {
        if (take_range(peer, action, at, err) < 0)
            return -1;
        /* Read as a list, 1,001 would grant stream 1, which nobody meant. */
        if (text_starts_with(*at, ",0") && strspn(*at + 1, "0123456789") == 3)
            return error_set(err, 0, "write a stream id without a comma between its thousands");
        skip(at, SEPARATORS);
    } while (**at && strchr("0123456789-*", **at));
    return 0;
}

/* Takes an address, in brackets or not, with any prefix length, if the text goes on with one. */
static bool take_subnet(struct trusted_peer *peer, const char **at)
{
    const char *rest = *at + (**at == '[');
    size_t length = strspn(rest, "0123456789abcdefABCDEF.:");
    struct address_text host;
    struct address address;
    text_copy(host.text, sizeof host.text, rest, length);
    if (!address_parse_host(host.text, &address))
        return false;
    rest += length + (**at == '[' && rest[length] == ']');
    int64_t prefix_bits = 8 * (int64_t)address_length(&address);
    if ((take_sign(&rest, '/') && !take_number(&rest, 0, prefix_bits, &prefix_bits)) ||
        !is_at_word_end(rest))
        return false;
    ARRAY_PUSH(&peer->subnets, (struct peer_subnet){address, (int)prefix_bits});
    *at = rest;
    return true;
}

static int take_subnets(struct trusted_peer *peer, const char **at, struct error *err)
{
    if (!take_equals(at) || !take_subnet(peer, at))
        return error_set(err, 0,
                         "at lists numeric addresses or subnets without ports, as in "
                         "at=10.0.0.7,10.1.0.0/16");
    do
        skip(at, SEPARATORS);
    while (take_subnet(peer, at));
    return 0;
}

static int take_name(const struct peer_list *list, struct trusted_peer *peer, const char **at,
                     struct error *err)
{
    size_t length = strcspn(*at, SEPARATORS "=");
    const char *name = *at, *rest = name + length;
    /* An equals sign may stand between a name and its key. Before anything else it shows that the
     * line begins with a right. */
    bool has_equals = take_sign(&rest, '=');
    if (length == 0 || take_word(at, FINGERPRINT_PREFIX) ||
        (has_equals && strncasecmp(rest, FINGERPRINT_PREFIX, strlen(FINGERPRINT_PREFIX)) != 0))
        return error_set(err, 0, "a line starts with the peer's name, and its fingerprints follow");
    *at = rest;
    length -= length > 1 && name[length - 1] == ':';
    if (length >= sizeof peer->name)
        return error_set(err, 0, "a name has at most %zu bytes", sizeof peer->name - 1);
    text_sanitize(peer->name, sizeof peer->name, name, length);
    peer->tag = tag_of(peer->name);
    ARRAY_EACH (struct trusted_peer *const, other, &list->peers) {
        if (*other != peer && strcmp((*other)->name, peer->name) == 0)
            return error_set(err, 0,
                             "%s is on line %d already; put all its keys and rights on one line",
                             peer->name, (*other)->line);
    }
    return 0;
}

/* Whoever comments a line out means to revoke its peer, and may use the sign of another format. */
static bool is_commented_out(const char *line)
{
    static const char *const signs[] = {";", "//", "!", "--", "%"};
    skip(&line, " \t");
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (text_starts_with(line, signs[i]))
            return true;
    }
    return false;
}

static int parse_line(struct peer_list *list, const char *at, int line, struct error *err)
{
    if (is_commented_out(at))
        return 0;
    skip(&at, SEPARATORS);
    if (!*at)
        return 0;
    struct trusted_peer *peer = NEW(struct trusted_peer);
    peer->line = line;
    ARRAY_PUSH(&list->peers, peer);
    size_t key_count = list->keys.count;
    int rc = take_name(list, peer, &at, err);
    for (skip(&at, SEPARATORS); rc == 0 && *at; skip(&at, SEPARATORS)) {
        if (take_word(&at, FINGERPRINT_PREFIX))
            rc = take_fingerprint(list, peer, &at, err);
        else if (take_word(&at, "publish"))
            rc = take_rights(peer, PEER_PUBLISH, &at, err);
        else if (take_word(&at, "subscribe"))
            rc = take_rights(peer, PEER_SUBSCRIBE, &at, err);
        else if (take_word(&at, "at"))
            rc = take_subnets(peer, &at, err);
        else
            rc = error_set(err, 0,
                           "after the name come only sha256:..., publish=..., subscribe=... and "
                           "at=..., and a name has no blanks");
    }
    if (rc == 0 && list->keys.count == key_count)
        return error_set(
            err, 0,
            "the line has no fingerprint; add the one that `skua key FILE` prints on that host");
    return rc;
}

/* Returns a copy that lacks what an editor, a spreadsheet or a web page may have slipped in, and
 * ends lines in
 * '\n'. */
static char *tidy(const char *text, size_t length)
{
    char *copy = memory_text(text, length);
    if (text_starts_with(copy, BYTE_ORDER_MARK))
        memset(copy, ' ', strlen(BYTE_ORDER_MARK));
    for (char *at = copy; *at; at++) {
        if (text_starts_with(at, NO_BREAK_SPACE))
            memset(at, ' ', strlen(NO_BREAK_SPACE));
        else if (text_starts_with(at, EN_DASH))
            memcpy(at, (char[]){' ', '-', ' '}, strlen(EN_DASH));
        else if (*at == '"')
            *at = ' ';
        else if (*at == '\r')
            *at = at[1] == '\n' ? ' ' : '\n';
    }
    return copy;
}

int peer_list_parse(struct peer_list *list, const char *text, size_t length, const char *path,
                    struct error *err)
{
    if (length > 0 && memchr(text, '\0', length))
        return error_set(err, 0, "%s is not plain text; save it as UTF-8", path);
    char *copy = tidy(text, length);
    struct error cause;
    int rc = 0, line = 0;
    for (char *rest = copy; rest && rc == 0;) {
        char *content = strsep(&rest, "\n");
        content[strcspn(content, "#")] = '\0';
        rc = parse_line(list, content, ++line, &cause);
    }
    free(copy);
    return rc < 0 ? error_set(err, 0, "%s, line %d: %s", path, line, cause.text) : 0;
}

void peer_list_add_self(struct peer_list *list, const struct fingerprint *own)
{
    if (peer_list_find(list, fingerprint_hint(own)))
        return;
    struct trusted_peer *self = memory_copy(&(struct trusted_peer){.name = "self"}, sizeof *self);
    self->tag = tag_of(self->name);
    ARRAY_PUSH(&list->peers, self);
    add_key(list, own, self);
}

void peer_list_free(struct peer_list *list)
{
    size_t cursor = 0;
    for (struct peer_key *key; (key = map_next(&list->keys, &cursor));)
        free(key);
    map_free(&list->keys);
    ARRAY_EACH (struct trusted_peer *, peer, &list->peers) {
        ARRAY_FREE(&(*peer)->rights);
        ARRAY_FREE(&(*peer)->subnets);
        free(*peer);
    }
    ARRAY_FREE(&list->peers);
}

static bool is_listed_at(const struct trusted_peer *peer, const struct address *address)
{
    ARRAY_EACH (const struct peer_subnet, subnet, &peer->subnets) {
        if (address_in_subnet(address, &subnet->address, subnet->prefix_bits))
            return true;
    }
    return false;
}

bool peer_list_allows_at(const struct peer_list *list, const struct trusted_peer *peer,
                         const struct address *address)
{
    if (peer->subnets.count > 0)
        return is_listed_at(peer, address);
    ARRAY_EACH (struct trusted_peer *const, other, &list->peers) {
        if (is_listed_at(*other, address))
            return false;
    }
    return true;
}

static bool has_right(const struct trusted_peer *peer, enum peer_action action,
                      int32_t first_stream_id, int32_t last_stream_id, uint16_t port_number)
{
    ARRAY_EACH (const struct peer_right, right, &peer->rights) {
        if (right->action == action && right->first_stream_id <= last_stream_id &&
            right->last_stream_id >= first_stream_id &&
            (!right->port_number || right->port_number == port_number))
            return true;
    }
    return peer->rights.count == 0;
}

bool peer_may(const struct trusted_peer *peer, enum peer_action action, int32_t stream_id,
              uint16_t port_number)
{
    return has_right(peer, action, stream_id, stream_id, port_number);
}

bool peer_may_any(const struct trusted_peer *peer, enum peer_action action, uint16_t port_number)
{
    return has_right(peer, action, INT32_MIN, INT32_MAX, port_number);
}
