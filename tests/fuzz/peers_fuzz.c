/* The peers file. A refusal must name the file, and whatever is accepted must be usable as it is.
 */
#include "security/peers.h"

#include <assert.h>

static void check_peer(const struct trusted_peer *peer)
{
    size_t length = strnlen(peer->name, sizeof peer->name);
    assert(length > 0 && length < sizeof peer->name);
    for (size_t i = 0; i < length; i++)
        assert((unsigned char)peer->name[i] > ' ' && peer->name[i] != 0x7F);
    ARRAY_EACH (const struct peer_right, right, &peer->rights) {
        assert(right->first_stream_id <= right->last_stream_id);
        assert(peer_may(peer, right->action, right->last_stream_id, right->port_number));
        assert(peer_may_any(peer, right->action, right->port_number));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct peer_list list = {0};
    struct error err = {0};
    if (peer_list_parse(&list, (const char *)data, size, "peers", &err) == 0) {
        assert(list.keys.count >= list.peers.count);
        ARRAY_EACH (struct trusted_peer *, peer, &list.peers)
            check_peer(*peer);
    } else {
        assert(strstr(err.text, "peers"));
    }
    peer_list_free(&list);
    return 0;
}
