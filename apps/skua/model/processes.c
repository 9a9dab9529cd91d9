#include "model/processes.h"

#include "base/map.h"
#include "base/text.h"
#include "common/timing.h"
#include "shm/loss_report.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Covers the rounding of the two clocks from which a process's start is worked out. */
#define START_SLACK_MS 3

struct process {
    int64_t pid, start_ms;
    int room;        /* How many clients it has that have not been placed yet. */
    struct map logs; /* The keys are the ids of the logs that it has mapped. */
};

struct search {
    struct snapshot *snapshot;
    struct stat cnc;
    char directory[OS_PATH_CAPACITY];
    ARRAY(struct process) processes;
};

static FILE *open_proc(int64_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%jd/%s", (intmax_t)pid, name);
    return fopen(path, "re");
}

/* Returns 0 if it is not known. The command's name comes first, and may hold anything. */
static int64_t start_time_ms(int64_t pid)
{
    char text[1024] = "";
    FILE *file = open_proc(pid, "stat");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    int64_t boot_ns = timing_read_ns(CLOCK_REALTIME) - timing_read_ns(CLOCK_BOOTTIME);
    return field ? boot_ns / MILLISECOND_NS + strtoll(field, NULL, 10) * 1000 / sysconf(_SC_CLK_TCK)
                 : 0;
}

/* A line is "range access offset major:minor inode path". A process in a container has another path
 * to the directory, so files are also known by their device. */
static void read_mapping(const struct search *search, struct process *process, char *line)
{
    char *rest = strstr(line, " rw-s 00000000 ");
    const char *path = strchr(line, '/');
    if (!rest || !path)
        return;
    unsigned major = (unsigned)strtoul(rest + strlen(" rw-s 00000000 "), &rest, 16);
    unsigned minor = (unsigned)strtoul(rest + 1, &rest, 16);
    bool is_on_device = makedev(major, minor) == search->cnc.st_dev;
    bool is_inside =
        text_starts_with(path, search->directory) && path[strlen(search->directory)] == '/';
    const char *name = strrchr(path, '/') + 1;
    if (strcmp(name, CNC_FILE_NAME "\n") == 0)
        process->room += is_on_device ? strtoull(rest, NULL, 10) == search->cnc.st_ino : is_inside;
    else if (is_inside && strcmp(name, LOSS_REPORT_FILE_NAME "\n") == 0)
        process->room--; /* That mapping of cnc.dat is the driver's own. */
    else if ((is_on_device || is_inside) && strstr(name, ".logbuffer"))
        map_put(&process->logs, map_key(strtoll(name, NULL, 10), 0), process);
}

static void add_process(struct search *search, int64_t pid)
{
    FILE *maps = open_proc(pid, "maps");
    if (!maps)
        return;
    struct process process = {.pid = pid};
    char line[OS_PATH_CAPACITY + 128];
    while (fgets(line, sizeof line, maps))
        read_mapping(search, &process, line);
    fclose(maps);
    ARRAY_EACH (const struct client_entry, client, &search->snapshot->clients)
        process.room -= client->pid == pid;
    if (process.room <= 0) {
        map_free(&process.logs);
        return;
    }
    process.start_ms = start_time_ms(pid);
    ARRAY_PUSH(&search->processes, process);
}

static bool needs_log(const struct stream_entry *stream, int64_t client_id)
{
    if (stream->kind == STREAM_WAITING || stream->state == STREAM_CLOSING)
        return false;
    ARRAY_EACH (const struct stream_reader, reader, &stream->readers)
        if (reader->client_id == client_id && !reader->is_resting && !reader->is_evicted)
            return true;
    return stream_is_published_by(stream, client_id);
}

static bool fits(const struct snapshot *snapshot, const struct process *process, int64_t client_id)
{
    ARRAY_EACH (const struct history_entry, entry, &snapshot->history)
        if (entry->kind == HISTORY_CLIENT_CONNECTED && entry->client_id == client_id &&
            process->start_ms - START_SLACK_MS > entry->time_ms)
            return false;
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        if (needs_log(stream, client_id) &&
            !map_get(&process->logs, map_key(stream->registration_id, 0)))
            return false;
    return true;
}

static bool fits_only(const struct client_entry *client, int64_t pid)
{
    return client->candidates.count == 1 && client->candidates.items[0] == pid;
}

/* Gives a process the clients that fit no other. If they are more than it has, then some are dead
 * or out of sight, and none is placed. Returns true if that has filled the process. */
static bool place_clients(struct snapshot *snapshot, struct process *process)
{
    int count = 0;
    ARRAY_EACH (const struct client_entry, client, &snapshot->clients)
        count += fits_only(client, process->pid);
    if (count == 0 || count > process->room)
        return false;
    process->room -= count;
    ARRAY_EACH (struct client_entry, client, &snapshot->clients) {
        if (fits_only(client, process->pid)) {
            client->pid = process->pid;
            client->candidates.count = 0;
        }
        for (size_t i = client->candidates.count; process->room == 0 && i-- > 0;)
            if (client->candidates.items[i] == process->pid)
                ARRAY_SWAP_REMOVE(&client->candidates, &client->candidates.items[i]);
    }
    return process->room == 0;
}

void processes_find(struct snapshot *snapshot, const char *path)
{
    struct search search = {.snapshot = snapshot};
    char cnc_path[OS_PATH_CAPACITY + 16];
    snprintf(cnc_path, sizeof cnc_path, "%s/" CNC_FILE_NAME, path);
    bool is_needed = false;
    ARRAY_EACH (const struct client_entry, client, &snapshot->clients)
        is_needed |= client->pid == ABSENT;
    DIR *proc = is_needed && stat(cnc_path, &search.cnc) == 0 && realpath(path, search.directory)
                    ? opendir("/proc")
                    : NULL;
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            add_process(&search, strtoll(entry->d_name, NULL, 10));
    closedir(proc);

    ARRAY_EACH (struct client_entry, client, &snapshot->clients)
        ARRAY_EACH (const struct process, process, &search.processes)
            if (client->pid == ABSENT && fits(snapshot, process, client->id))
                ARRAY_PUSH(&client->candidates, process->pid);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        ARRAY_EACH (struct process, process, &search.processes)
            has_changed |= place_clients(snapshot, process);
    }
    ARRAY_EACH (struct process, process, &search.processes)
        map_free(&process->logs);
    ARRAY_FREE(&search.processes);
}
