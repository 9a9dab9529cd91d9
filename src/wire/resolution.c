#include "wire/resolution.h"

#include <string.h>

#define RES_TYPE_IPV4 1
#define RES_TYPE_IPV6 2
#define RES_FLAG_SELF 0x80U
#define RES_ALIGNMENT 8

/* The address, the name's length and the name follow. */
struct res_prefix {
    uint8_t type;
    uint8_t flags;
    uint16_t port;
    int32_t age_ms;
};
_Static_assert(sizeof(struct res_prefix) == 8, "RES entry prefix size");

static size_t address_length(bool is_ipv6)
{
    return is_ipv6 ? 16 : 4;
}

static size_t name_offset(bool is_ipv6)
{
    return sizeof(struct res_prefix) + address_length(is_ipv6) + sizeof(uint16_t);
}

static size_t entry_length(const struct wire_res_entry *entry)
{
    size_t length = name_offset(entry->is_ipv6) + entry->name_length;
    return (length + RES_ALIGNMENT - 1) / RES_ALIGNMENT * RES_ALIGNMENT;
}

enum wire_res_result wire_res_next(const uint8_t *bytes, size_t length, size_t *offset,
                                   struct wire_res_entry *entry)
{
    struct res_prefix prefix;
    uint16_t name_length = 0;
    if (*offset >= length)
        return WIRE_RES_END;
    const uint8_t *at = bytes + *offset;
    size_t room = length - *offset;
    if (room < sizeof(prefix))
        return WIRE_RES_INVALID;

    memcpy(&prefix, at, sizeof(prefix));
    bool is_ipv6 = prefix.type == RES_TYPE_IPV6;
    size_t name_at = name_offset(is_ipv6);
    if ((!is_ipv6 && prefix.type != RES_TYPE_IPV4) || room < name_at)
        return WIRE_RES_INVALID;
    memcpy(&name_length, at + name_at - sizeof(name_length), sizeof(name_length));
    if (name_length > WIRE_RES_NAME_MAX || name_length > room - name_at)
        return WIRE_RES_INVALID;

    *entry = (struct wire_res_entry){
        .is_ipv6 = is_ipv6,
        .is_self = (prefix.flags & RES_FLAG_SELF) != 0,
        .port = prefix.port,
        .age_ms = prefix.age_ms,
        .name = (const char *)at + name_at,
        .name_length = name_length,
    };
    memcpy(entry->address, at + sizeof(prefix), address_length(is_ipv6));
    *offset += entry_length(entry);
    return WIRE_RES_ENTRY;
}

bool wire_res_append(uint8_t *out, size_t capacity, size_t *length,
                     const struct wire_res_entry *entry)
{
    size_t start = *length == 0 ? WIRE_RES_HEADER_LENGTH : *length;
    if (entry->name_length > WIRE_RES_NAME_MAX || start + entry_length(entry) > capacity)
        return false;

    struct res_prefix prefix = {
        .type = entry->is_ipv6 ? RES_TYPE_IPV6 : RES_TYPE_IPV4,
        .flags = entry->is_self ? RES_FLAG_SELF : 0,
        .port = entry->port,
        .age_ms = entry->age_ms,
    };
    uint16_t name_length = (uint16_t)entry->name_length;
    uint8_t *at = out + start;
    size_t name_at = name_offset(entry->is_ipv6);
    memset(at, 0, entry_length(entry));
    memcpy(at, &prefix, sizeof(prefix));
    memcpy(at + sizeof(prefix), entry->address, address_length(entry->is_ipv6));
    memcpy(at + name_at - sizeof(name_length), &name_length, sizeof(name_length));
    if (name_length > 0)
        memcpy(at + name_at, entry->name, name_length);

    *length = start + entry_length(entry);
    struct wire_header header = {.frame_length = (int32_t)*length, .type = WIRE_RES};
    memcpy(out, &header, sizeof(header));
    return true;
}
