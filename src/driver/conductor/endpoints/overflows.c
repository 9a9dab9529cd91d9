#include "driver/conductor/endpoints/overflows.h"

#include "driver/conductor/core/report.h"
#include "driver/conductor/endpoints/receive_endpoints.h"

/* With this interval, the finding lasts for as long as `skua why` calls a loss recent. */
#define FINDING_INTERVAL_NS (2 * SECOND_NS)

void overflows_tick(struct conductor *c)
{
    size_t cursor = 0;
    for (struct transport *transport; (transport = map_next(&c->index.transports, &cursor));) {
        int64_t count = os_socket_drops(transport->link.socket);
        /* An inherited socket comes with the drops of its whole life. */
        if (transport->has_drop_count && count != transport->drop_count)
            report_finding(c,
                           (struct finding){.kind = FINDING_SOCKET_OVERFLOW,
                                            .subject_id = transport->record.endpoint_id},
                           NULL, FINDING_INTERVAL_NS);
        transport->drop_count = count;
        transport->has_drop_count = true;
    }
}
