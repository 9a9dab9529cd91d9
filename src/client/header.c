/* What a handler can ask about the message that it is given. */
#include "client/image.h"

struct skua_image *skua_header_image(const struct skua_header *header)
{
    return header->image;
}

int32_t skua_header_session_id(const struct skua_header *header)
{
    return header->image->session_id;
}

int32_t skua_header_stream_id(const struct skua_header *header)
{
    return header->image->log.stream_id;
}

int32_t skua_header_term_id(const struct skua_header *header)
{
    return header->frame->term_id;
}

int32_t skua_header_term_offset(const struct skua_header *header)
{
    return header->frame->term_offset;
}

int64_t skua_header_position(const struct skua_header *header)
{
    return header->position;
}

int64_t skua_header_reserved_value(const struct skua_header *header)
{
    return header->frame->reserved_value;
}

bool skua_header_is_first(const struct skua_header *header)
{
    return (header->frame->flags & FRAME_FLAG_BEGIN) != 0;
}

bool skua_header_is_last(const struct skua_header *header)
{
    return (header->frame->flags & FRAME_FLAG_END) != 0;
}
