#include "tap/tap_file.h"

#include "shm/log.h"

#include <errno.h>
#include <fcntl.h>

FILE *tap_file_create(const char *path, struct error *err)
{
    FILE *file = stdout;
    if (strcmp(path, "-") != 0) {
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        file = fd < 0 ? NULL : fdopen(fd, "w");
    }
    if (!file) {
        error_record(err, ERROR_GENERIC, errno, "cannot create %s%s", path,
                     errno == EEXIST ? "; remove it, or give another name" : "");
        return NULL;
    }
    struct tap_file_header header = {.version = TAP_FILE_VERSION};
    memcpy(header.magic, TAP_FILE_MAGIC, sizeof header.magic);
    fwrite(&header, sizeof header, 1, file);
    return file;
}

void tap_file_write(FILE *file, const struct tap_record *record, const void *message)
{
    fwrite(record, sizeof *record, 1, file);
    if (record->length > 0)
        fwrite(message, 1, record->length, file);
}

static int check_header(FILE *file, const char *path, struct error *err)
{
    struct tap_file_header header;
    if (fread(&header, sizeof header, 1, file) != 1 ||
        memcmp(header.magic, TAP_FILE_MAGIC, sizeof header.magic) != 0)
        return error_set(err, 0,
                         "%s was not written by skua tap --save\nTo publish lines of text, give "
                         "them on stdin.",
                         path);
    if (header.version > TAP_FILE_VERSION)
        return error_set(err, 0,
                         "%s is of version %u, and this release reads up to version %d\nUse the "
                         "skua that wrote it.",
                         path, header.version, TAP_FILE_VERSION);
    return 0;
}

FILE *tap_file_open(const char *path, struct error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        error_record(err, ERROR_GENERIC, errno, "cannot open %s", path);
        return NULL;
    }
    if (check_header(file, path, err) == 0)
        return file;
    fclose(file);
    return NULL;
}

int tap_file_read(FILE *file, struct tap_record *record, struct bytes *message, struct error *err)
{
    size_t length = fread(record, 1, sizeof *record, file);
    if (length == 0 && feof(file))
        return 0;
    if (length == sizeof *record) {
        if (record->length > LOG_MESSAGE_MAX_LENGTH)
            return error_set(err, 0, "the file is damaged: a message claims %u bytes",
                             record->length);
        ARRAY_RESERVE(message, record->length + 1);
        message->count = fread(message->items, 1, record->length, file);
        if (message->count == record->length)
            return 1;
    }
    return ferror(file) ? error_set(err, errno, "the file cannot be read")
                        : error_set(err, 0, "the file ends in the middle of a message");
}
