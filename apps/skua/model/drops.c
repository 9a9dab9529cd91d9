/* What the kernel has dropped at the driver's receiving sockets. */
#include "machine.h"
#include "model/parts.h"

void snapshot_read_drops(struct snapshot *snapshot, const char *path,
                         const struct snapshot *previous)
{
    if (snapshot->endpoints.count == 0)
        return;
    int64_t pid = snapshot->driver.pid;
    snapshot->network_pid = driver_files_are_mapped_by(path, pid) ? pid : 0;
    struct port_drops *drops = NEW(struct port_drops);
    machine_udp_drops(snapshot->network_pid, drops);
    ARRAY_EACH (struct endpoint_entry, endpoint, &snapshot->endpoints) {
        ARRAY_EACH (const uint16_t, port, &endpoint->ports)
            endpoint->drop_count += drops->by_port_number[*port];
        const struct endpoint_entry *before =
            previous ? snapshot_endpoint(previous, endpoint->id, endpoint->receives) : NULL;
        endpoint->is_dropping = before && endpoint->drop_count > before->drop_count;
    }
    free(drops);
}
