#include "driver/runtime/directory.h"

#include "base/text.h"
#include "driver/log_link.h"
#include "driver/runtime/sizing.h"
#include "os/clock.h"
#include "os/process.h"
#include "shm/findings.h"
#include "shm/loss_report.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* Leaves room in a path for the longest name of a log. */
enum { MAX_PATH_LENGTH = 3800 };

static const char *const log_folders[] = {"publications", "images"};
static const char *const log_patterns[] = {"*.logbuffer", "*.logbuffer.*", NULL};
static const char *const file_patterns[] = {
    CNC_FILE_NAME, LOSS_REPORT_FILE_NAME, "skua-*.dat", "skua-*.new",
    "skua-*.tmp",  "skua-*.sock",         NULL,
};

struct directory_entry directory_entry(const char *folder, const char *name)
{
    struct directory_entry entry;
    snprintf(entry.path, sizeof entry.path, "%.*s/%.255s", OS_PATH_CAPACITY, folder, name);
    return entry;
}

static void default_path(char *path, size_t capacity)
{
    char name[256];
    const char *user = os_env("USER");
    if (!user || !user[0])
        user = os_user_name(name, sizeof name) ? name : "default";
    snprintf(path, capacity, "/dev/shm/aeron-%s", user);
}

int directory_locate(struct directory *directory, const struct config *config,
                     const struct hooks *hooks, struct error *err)
{
    memset(directory, 0, sizeof *directory);
    directory->lock = -1;
    char *path = directory->path;
    if (!config->dir[0])
        default_path(path, sizeof directory->path);
    else if (os_path_absolute(config->dir, path, err) < 0)
        return -1;
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    if (strlen(path) > MAX_PATH_LENGTH)
        return error_set(err, ENAMETOOLONG, "aeron.dir is longer than %d bytes", MAX_PATH_LENGTH);

    bool checks_owners = !config->dir_allow_foreign_owner;
    struct os_file_info info;
    if ((checks_owners && directory_check_owners(path, err) < 0) ||
        os_file_describe(path, true, &info, err) < 0)
        return -1;
    if (info.kind == OS_FILE_DIRECTORY) {
        if (config->dir_warn_if_exists)
            hooks_log(hooks, "warning: the directory %s exists already", path);
        return 0;
    }
    if (info.kind != OS_FILE_MISSING)
        return error_set(err, ENOTDIR, "cannot use %s; set aeron.dir to a directory", path);
    if (os_directory_make(path, err) < 0)
        return -1;
    /* Another user may have made the folder between the check and our making it, so check again. */
    return checks_owners ? directory_check_owners(path, err) : 0;
}

/* ---- Removing. ---- */

struct removal {
    const char *folder;
    const char *const *patterns;
    struct error *err;
    int rc;
};

static void remove_if_ours(void *context, const char *name)
{
    struct removal *removal = context;
    if (strcmp(name, SEALED_MARK_NAME) == 0)
        return;
    for (const char *const *pattern = removal->patterns; *pattern; pattern++)
        if (fnmatch(*pattern, name, 0) == 0 &&
            log_link_remove(directory_entry(removal->folder, name).path, removal->err) < 0)
            removal->rc = -1;
}

static int remove_matching(const char *folder, const char *const *patterns, struct error *err)
{
    struct removal removal = {folder, patterns, err, 0};
    return os_directory_list(folder, remove_if_ours, &removal, err) < 0 ? -1 : removal.rc;
}

static int remove_log_folder(const char *folder, struct error *err)
{
    struct os_file_info info;
    if (os_file_describe(folder, false, &info, err) < 0)
        return -1;
    /* A link is never followed: what it leads to is not a driver's. */
    if (info.kind == OS_FILE_SYMLINK)
        return os_file_unlink(folder, err);
    if (info.kind != OS_FILE_DIRECTORY)
        return 0;
    if (remove_matching(folder, log_patterns, err) < 0)
        return -1;
    struct error still_in_use;
    os_directory_remove(folder, &still_in_use);
    return 0;
}

int directory_clear(const struct directory *directory, struct error *err)
{
    if (remove_matching(directory->path, file_patterns, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(log_folders); i++)
        if (remove_log_folder(directory_entry(directory->path, log_folders[i]).path, err) < 0)
            return -1;
    return 0;
}

int directory_mark_sealed(const struct directory *directory, bool is_sealed, struct error *err)
{
    struct directory_entry mark = directory_entry(directory->path, SEALED_MARK_NAME);
    return is_sealed ? os_directory_make(mark.path, err) : os_directory_remove(mark.path, err);
}

void directory_destroy(const struct directory *directory)
{
    struct error ignored;
    directory_clear(directory, &ignored);
    directory_mark_sealed(directory, false, &ignored);
    os_file_unlink(directory_entry(directory->path, DIRECTORY_LOCK_NAME).path, &ignored);
    os_directory_remove(directory->path, &ignored);
}

/* ---- Creating and attaching. ---- */

static int create_reserved(const char *path, int64_t length, struct error *err)
{
    if (os_file_create(path, length, err) == 0 && os_file_reserve(path, 0, length, NULL, err) == 0)
        return 0;
    if (err->os_errno == ENOSPC)
        error_append(err,
                     "\nIt needs %s. Free some space, lower aeron.counters.buffer.length, or set "
                     "aeron.dir to a larger file system.",
                     text_rounded_size(length).text);
    return -1;
}

static int create_cnc(struct directory *directory, const struct config *config, struct error *err)
{
    struct directory_entry file = directory_entry(directory->path, CNC_FILE_NAME);
    struct cnc_params params = {
        .lengths = sizing_cnc_lengths(config),
        .client_liveness_timeout_ns = config->client_liveness_timeout_ns,
        .start_time_ms = os_epoch_ms(),
        .pid = os_pid(),
    };
    if (cnc_check_lengths(&params.lengths, err) < 0 ||
        create_reserved(file.path, cnc_file_length(&params.lengths), err) < 0 ||
        os_file_map(file.path, OS_READ_WRITE, &directory->cnc_file, err) < 0)
        return -1;
    cnc_init(&directory->cnc, directory->cnc_file.bytes, &params);
    return 0;
}

static bool is_whole(const char *path, size_t least_length)
{
    struct os_file_info info;
    struct error unknown; /* Mapping the file will then say what is wrong. */
    return os_file_describe(path, false, &info, &unknown) < 0 ||
           (info.kind == OS_FILE_REGULAR && info.length >= (int64_t)least_length);
}

/* Maps the file, having made it anew if it is missing or too short. */
static int map_or_make(const struct directory *directory, const char *name, size_t least_length,
                       int64_t length, struct os_mapping *mapping, struct error *err)
{
    struct directory_entry file = directory_entry(directory->path, name);
    if (!is_whole(file.path, least_length) &&
        (os_file_unlink(file.path, err) < 0 ||
         create_reserved(file.path, align_up(length, directory->cnc.lengths.page_size), err) < 0))
        return -1;
    return os_file_map(file.path, OS_READ_WRITE, mapping, err);
}

static int attach_findings(struct directory *directory, struct error *err)
{
    if (map_or_make(directory, FINDINGS_FILE_NAME, sizeof(struct findings_file),
                    sizeof(struct findings_file), &directory->findings, err) < 0)
        return -1;
    struct findings_file *findings = (struct findings_file *)directory->findings.bytes;
    findings->magic = FINDINGS_MAGIC;
    findings->version = FINDINGS_VERSION;
    return 0;
}

/* A spoilt header is mended in place, because clients keep the file that they have mapped. */
static int attach_bell(struct directory *directory, struct error *err)
{
    struct directory_entry file = directory_entry(directory->path, BELL_FILE_NAME);
    if (!is_whole(file.path, sizeof(struct bell_file)) &&
        (os_file_unlink(file.path, err) < 0 ||
         bell_create(directory->path, directory->cnc.lengths.page_size, err) < 0))
        return -1;
    if (bell_stamp(directory->path, err) < 0)
        return -1;
    return bell_attach(&directory->bell, directory->path, err);
}

/* Logs hold the messages, so their folders are closed to all users but those who can write cnc.dat,
 * as every client must. That also protects the logs that an earlier release left open to all. */
static int close_log_folders(const struct directory *directory, struct error *err)
{
    struct os_file_info cnc;
    if (os_file_describe(directory_entry(directory->path, CNC_FILE_NAME).path, true, &cnc, err) < 0)
        return -1;
    int rc = 0;
    for (size_t i = 0; i < COUNT_OF(log_folders); i++) {
        if (os_file_keep_to_writers(directory_entry(directory->path, log_folders[i]).path, cnc.mode,
                                    err) < 0)
            rc = -1;
    }
    return rc;
}

int directory_attach_small_files(struct directory *directory, const struct config *config,
                                 struct error *err)
{
    if (map_or_make(directory, LOSS_REPORT_FILE_NAME, 1, sizing_loss_report_length(config),
                    &directory->loss_report, err) < 0 ||
        attach_findings(directory, err) < 0 || attach_bell(directory, err) < 0)
        return -1;
    directory->guards[0] = os_guard_add(&directory->loss_report);
    directory->guards[1] = os_guard_add(&directory->findings);
    directory->guards[2] = os_guard_add(&directory->bell.mapping);
    displays_attach(&directory->displays, directory->path, &directory->cnc.lengths);
    return 0;
}

int directory_create(struct directory *directory, const struct config *config, struct error *err)
{
    const char *path = directory->path;
    for (size_t i = 0; i < COUNT_OF(log_folders); i++) {
        struct directory_entry folder = directory_entry(path, log_folders[i]);
        if (os_directory_make(folder.path, err) < 0 ||
            (!config->dir_allow_foreign_owner && directory_check_owners(folder.path, err) < 0))
            return -1;
    }
    if (create_cnc(directory, config, err) < 0 || close_log_folders(directory, err) < 0 ||
        directory_attach_small_files(directory, config, err) < 0)
        return -1;
    return directory_listen(directory, err);
}

int directory_attach(struct directory *directory, struct error *err)
{
    const char *path = directory->path;
    struct os_mapping *file = &directory->cnc_file;
    if (os_file_map(directory_entry(path, CNC_FILE_NAME).path, OS_READ_WRITE, file, err) < 0 ||
        cnc_attach(&directory->cnc, file->bytes, (int64_t)file->length, err) != 0)
        return -1;
    /* Folders that belong to another user are no reason to give up the running clients. */
    struct error ignored;
    close_log_folders(directory, &ignored);
    return 0;
}

int directory_listen(struct directory *directory, struct error *err)
{
    if (directory->is_listening)
        return 0;
    directory->sender_doorbell = bell_listen(&directory->bell, BELL_SENDER_DOOR, err);
    if (directory->sender_doorbell < 0)
        return -1;
    directory->conductor_doorbell = bell_listen(&directory->bell, BELL_CONDUCTOR_DOOR, err);
    if (directory->conductor_doorbell < 0) {
        os_close(directory->sender_doorbell);
        return -1;
    }
    directory->is_listening = true;
    return 0;
}

void directory_detach(struct directory *directory)
{
    if (directory->is_listening) {
        os_close(directory->sender_doorbell);
        os_close(directory->conductor_doorbell);
        directory->is_listening = false;
    }
    for (size_t i = 0; i < COUNT_OF(directory->guards); i++) {
        os_guard_remove(directory->guards[i]);
        directory->guards[i] = NULL;
    }
    bell_detach(&directory->bell);
    displays_detach(&directory->displays);
    os_file_unmap(&directory->findings);
    os_file_unmap(&directory->loss_report);
    os_file_unmap(&directory->cnc_file);
    directory->cnc = (struct cnc){0};
    os_close(directory->lock);
    directory->lock = -1;
}
