#include "checks.h"

#include "base/text.h"
#include "common/driver_files.h"
#include "driver/capacity.h"
#include "driver/runtime/affinity.h"
#include "driver/runtime/sizing.h"
#include "machine.h"
#include "net/sealed/format.h"
#include "os/names.h"
#include "os/process.h"
#include "os/socket.h"
#include "security/security.h"
#include "shm/log.h"

#include <libgen.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Below this a socket buffer, and the window that follows it, limits a fast stream. */
#define GOOD_BUFFER_LENGTH (2 * MIB)

#define GOOD_DESCRIPTOR_LIMIT 4096

struct remark *checkup_note(struct checkup *checkup, const char *topic, enum verdict verdict,
                            const char *format, ...)
{
    ARRAY_PUSH(&checkup->remarks, (struct remark){.topic = topic, .verdict = verdict});
    struct remark *remark = &checkup->remarks.items[checkup->remarks.count - 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remark->text, sizeof remark->text, format, arguments);
    va_end(arguments);
    return remark;
}

PRINTF_LIKE(2) static void advise(struct remark *remark, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remark->remedy, sizeof remark->remedy, format, arguments);
    va_end(arguments);
}

/* `setting` is the field that asks the most of the kernel, if it is set at all. */
static void check_buffer(struct checkup *checkup, const char *topic, const char *sysctl,
                         int64_t limit, const int64_t *setting)
{
    const struct config *config = &checkup->config;
    bool is_set = config_is_set(config, setting);
    int64_t wanted = is_set ? *setting : GOOD_BUFFER_LENGTH;
    struct short_text has = text_rounded_size(limit), wants = text_rounded_size(wanted);
    if (limit >= wanted) {
        checkup_note(checkup, topic, VERDICT_OK, "%s allows %s", sysctl, has.text);
        return;
    }
    struct remark *remark = checkup_note(
        checkup, topic, VERDICT_WARNING, "%s allows only %s, and %s needs %s", sysctl, has.text,
        is_set ? config_name(config, setting) : "a stream at full speed", wants.text);
    advise(remark, "sysctl -w %s=%jd", sysctl, (intmax_t)wanted);
}

static void check_buffers(struct checkup *checkup)
{
    const struct config *config = &checkup->config;
    struct os_socket_limits limits;
    os_socket_limits(&limits);
    const int64_t *receive = &config->socket_rcvbuf_length;
    if (config_is_set(config, &config->receiver_window_length) &&
        (!config_is_set(config, receive) || config->receiver_window_length > *receive))
        receive = &config->receiver_window_length;
    check_buffer(checkup, "receive-buffer", "net.core.rmem_max", limits.receive_max, receive);
    check_buffer(checkup, "send-buffer", "net.core.wmem_max", limits.send_max,
                 &config->socket_sndbuf_length);
}

static void check_offload(struct checkup *checkup, const char *topic, bool works,
                          const bool *setting, const char *since)
{
    const char *name = config_name(&checkup->config, setting);
    if (!*setting)
        checkup_note(checkup, topic, VERDICT_OK, "turned off by %s", name);
    else if (works)
        checkup_note(checkup, topic, VERDICT_OK, "works over loopback");
    else
        checkup_note(checkup, topic, VERDICT_WARNING,
                     "does not work over loopback, so UDP will be several times slower; it needs "
                     "Linux %s or later",
                     since);
}

static void check_offloads(struct checkup *checkup)
{
    struct os_offloads offloads;
    os_socket_probe(&offloads);
    const struct config *config = &checkup->config;
    check_offload(checkup, "send-offload", offloads.segmentation, &config->udp_gso, "4.18");
    check_offload(checkup, "receive-offload", offloads.gro, &config->udp_gro, "5.0");
}

struct path_text {
    char text[OS_PATH_CAPACITY];
};

static struct path_text parent_of(struct path_text path)
{
    struct path_text parent;
    snprintf(parent.text, sizeof parent.text, "%s", dirname(path.text));
    return parent;
}

static struct path_text mount_point_of(struct path_text path)
{
    for (struct stat here, above;; path = parent_of(path))
        if (stat(path.text, &here) != 0 || stat(parent_of(path).text, &above) != 0 ||
            here.st_dev != above.st_dev || here.st_ino == above.st_ino)
            return path;
}

static void advise_more_space(struct remark *remark, struct path_text existing, int64_t length)
{
    struct path_text mount_point = mount_point_of(existing);
    if (!strchr(mount_point.text, '\''))
        advise(remark, "mount -o remount,size=%jdm '%s'  # in Docker: --shm-size",
               (intmax_t)(align_up(length, 512 * MIB) / MIB), mount_point.text);
}

/* The bell, the findings, the settings and two journals take at least a page each. */
#define OWN_FILE_COUNT 5

static void check_space(struct checkup *checkup, struct path_text existing)
{
    struct error err;
    struct os_storage storage;
    struct capacity cgroup = {0};
    struct config fitted = checkup->config;
    if (capacity_measure(&cgroup, existing.text, 0, &storage, &err) < 0 ||
        sizing_fit_pages(&fitted, storage.huge_page_length, &err) < 0) {
        checkup_note(checkup, "storage", VERDICT_ERROR, "%s", err.text);
        return;
    }
    bool shrunk = sizing_fit(&fitted, storage.capacity_length);
    struct cnc_lengths lengths = sizing_cnc_lengths(&fitted);
    int32_t page_size = lengths.page_size;
    int64_t fixed = cnc_file_length(&lengths) + sizing_loss_report_length(&fitted) +
                    OWN_FILE_COUNT * (int64_t)page_size;
    int64_t udp = log_file_length((int32_t)fitted.term_length, page_size);
    int64_t ipc = log_file_length((int32_t)fitted.ipc_term_length, page_size);
    /* What an earlier driver left is cleared at the start. */
    int64_t free_length =
        min_i64(saturating_add(storage.free_length, checkup->left_length), storage.capacity_length);
    int64_t room = max_i64(free_length - fixed, 0);

    enum verdict verdict = room < min_i64(udp, ipc)             ? VERDICT_ERROR
                           : shrunk || room < max_i64(udp, ipc) ? VERDICT_WARNING
                                                                : VERDICT_OK;
    struct remark *remark = checkup_note(
        checkup, "storage", verdict,
        "%s is free: %s for the driver, then %jd busy UDP streams of %s or %jd IPC streams of "
        "%s%s%s",
        text_rounded_size(free_length).text, text_rounded_size(fixed).text, (intmax_t)(room / udp),
        text_rounded_size(udp).text, (intmax_t)(room / ipc), text_rounded_size(ipc).text,
        capacity_is_memory_limit(&cgroup) ? "; this cgroup's memory limit bounds that" : "",
        shrunk ? "; unset lengths will be reduced to fit" : "");
    if (verdict != VERDICT_OK && storage.is_charged_as_memory && !capacity_is_memory_limit(&cgroup))
        advise_more_space(remark, existing,
                          storage.capacity_length - free_length + fixed + 4 * max_i64(udp, ipc));
}

static bool driver_runs_there(struct checkup *checkup)
{
    struct error ignored;
    struct driver_files files;
    if (driver_files_open(&files, checkup->directory, &ignored) < 0)
        return false;
    struct driver_status status = driver_files_status(&files, checkup->config.driver_timeout_ms);
    checkup->left_length = (int64_t)files.file.mapping.length;
    driver_files_close(&files);
    return status.state == DRIVER_RUNNING;
}

static void check_directory(struct checkup *checkup)
{
    struct error err;
    struct path_text path;
    if (os_path_absolute(checkup->directory, path.text, &err) < 0 ||
        (!checkup->config.dir_allow_foreign_owner && directory_check_owners(path.text, &err) < 0)) {
        checkup_note(checkup, "directory", VERDICT_ERROR, "%s", err.text);
        return;
    }
    struct path_text existing = path;
    struct stat info = {0};
    while (stat(existing.text, &info) != 0 && strcmp(existing.text, "/") != 0)
        existing = parent_of(existing);
    struct statfs file_system;
    bool in_memory = statfs(existing.text, &file_system) == 0 &&
                     (file_system.f_type == TMPFS_MAGIC || file_system.f_type == HUGETLBFS_MAGIC);
    bool in_use = driver_runs_there(checkup);

    if (!S_ISDIR(info.st_mode) || access(existing.text, W_OK | X_OK) != 0)
        checkup_note(checkup, "directory", VERDICT_ERROR,
                     "%s is not a directory that this user can write", existing.text);
    else if (!in_memory)
        advise(checkup_note(checkup, "directory", VERDICT_WARNING,
                            "%s is not in memory, so writing to disk can stall streams", path.text),
               "export AERON_DIR=/dev/shm/aeron-$USER  # and leave aeron.dir unset");
    else
        checkup_note(checkup, "directory", VERDICT_OK, "%s is in memory%s", path.text,
                     in_use ? "; a driver is running there now" : "");
    check_space(checkup, existing);
}

static int never_sleeps(const struct idle_config *idle)
{
    return strcmp(idle->strategy_name, "spin") == 0 || strcmp(idle->strategy_name, "noop") == 0 ||
           strcmp(idle->strategy_name, "yield") == 0;
}

static int count_spinning_threads(const struct config *config)
{
    switch (config->threading_mode) {
    case THREADING_DEDICATED:
        return never_sleeps(&config->conductor_idle) + never_sleeps(&config->sender_idle) +
               never_sleeps(&config->receiver_idle);
    case THREADING_SHARED_NETWORK:
        return never_sleeps(&config->conductor_idle) + never_sleeps(&config->shared_network_idle);
    default:
        return never_sleeps(&config->shared_idle);
    }
}

static void check_cpus(struct checkup *checkup)
{
    struct error err;
    struct affinity affinity;
    if (affinity_choose(&affinity, &checkup->config, &err) < 0) {
        checkup_note(checkup, "cpus", VERDICT_ERROR, "%s", err.text);
        return;
    }
    struct os_cpus cpus;
    os_cpus_allowed(&cpus);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        os_cpus_add(&cpus, affinity.cpus[role]);
    int count = 0;
    for (int32_t cpu = 0; cpu < OS_CPU_CAPACITY; cpu++)
        count += os_cpus_has(&cpus, cpu);
    double quota = machine_cpu_quota();
    double usable = quota > 0 && quota < count ? quota : count;

    int spinning = count_spinning_threads(&checkup->config);
    bool starves = spinning > 0 && spinning >= usable;
    struct remark *remark =
        checkup_note(checkup, "cpus", starves ? VERDICT_WARNING : VERDICT_OK,
                     "CPUs to use: %g; threads that never sleep: %d%s", usable, spinning,
                     starves ? ", which leaves no CPU for the clients" : "");
    if (starves)
        advise(remark, "skuad -Daeron.threading.mode=SHARED -Daeron.shared.idle.strategy=backoff");
}

/* Which interface streams will use is not known here, so the narrowest one counts. */
static void check_mtu(struct checkup *checkup)
{
    struct os_interface all[256];
    struct error ignored;
    int32_t count = os_interfaces(all, COUNT_OF(all), &ignored);
    int64_t mtu = checkup->config.mtu_length, least = INT64_MAX;
    const struct os_interface *narrowest = NULL;
    for (const struct os_interface *each = all; each < all + max_i32(count, 0); each++) {
        int32_t room = machine_interface_mtu(each->name) - machine_ip_overhead(&each->address) -
                       (checkup->config.security_mode != SECURITY_OFF ? SEALED_OVERHEAD : 0);
        /* Every interface has a link-local address, which streams hardly ever use. */
        if (each->up && each->address.scope == 0 && room > 0 && room < least) {
            least = room;
            narrowest = each;
        }
    }
    if (!narrowest || mtu <= least) {
        checkup_note(checkup, "mtu", VERDICT_OK, "datagrams of %jd bytes fit every interface",
                     (intmax_t)mtu);
        return;
    }
    advise(checkup_note(checkup, "mtu", VERDICT_WARNING,
                        "aeron.mtu.length is %jd, and %s, whose MTU is %d, carries datagrams of "
                        "only %jd bytes whole",
                        (intmax_t)mtu, narrowest->name, machine_interface_mtu(narrowest->name),
                        (intmax_t)least),
           "skuad -Daeron.mtu.length=%jd", (intmax_t)align_down(least, 32));
}

static void check_limits(struct checkup *checkup)
{
    int64_t descriptors = os_raise_descriptor_limit();
    bool few = descriptors < GOOD_DESCRIPTOR_LIMIT;
    struct remark *remark =
        checkup_note(checkup, "descriptors", few ? VERDICT_WARNING : VERDICT_OK,
                     "%jd may be open, and each endpoint takes one or two", (intmax_t)descriptors);
    if (few)
        advise(remark, "ulimit -n 65536  # as root; under systemd: LimitNOFILE=65536");
}

static void check_sealing(struct checkup *checkup)
{
    struct security *security;
    struct error err;
    if (security_open(&security, &checkup->config, checkup->directory, &err) < 0) {
        checkup_note(checkup, "sealing", VERDICT_ERROR, "%s", err.text);
        return;
    }
    if (!security)
        return;
    size_t count = 0;
    ARRAY_EACH (struct trusted_peer *, peer, &security->peers->list.peers)
        count += (*peer)->line > 0;
    checkup_note(checkup, "sealing", count > 0 ? VERDICT_OK : VERDICT_WARNING,
                 "this host is %s; peers listed: %zu; ciphers by %s",
                 fingerprint_text(&security->fingerprint).text, count, os_aead_library_name());
    security_close(security);
}

void checkup_run(struct checkup *checkup)
{
    check_directory(checkup);
    check_buffers(checkup);
    check_offloads(checkup);
    check_mtu(checkup);
    check_sealing(checkup);
    check_cpus(checkup);
    check_limits(checkup);
}
