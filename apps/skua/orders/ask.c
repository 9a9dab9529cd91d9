#include "orders/ask.h"

#include "base/text.h"
#include "bell/bell.h"
#include "common/driver_files.h"
#include "common/timing.h"
#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <stdio.h>

#define PATIENCE_NS (5 * SECOND_NS)
#define POLL_INTERVAL_NS (2 * MILLISECOND_NS)

struct desk {
    char path[OS_PATH_CAPACITY + 32];
    struct viewed_file file;
    int lock;
    int64_t deadline_ns;
};

static int open_desk(struct desk *desk, struct error *err)
{
    struct os_mapping *mapping = &desk->file.mapping;
    if (os_file_map(desk->path, OS_READ_WRITE, mapping, err) < 0) {
        if (err->os_errno == EACCES)
            return error_set(err, 0, "only the driver's user or root may do this");
        if (err->os_errno == ENOENT)
            return error_set(err, 0,
                             "this driver takes no orders; only a Skua does, and an earlier "
                             "release does once it has been taken over");
        return -1;
    }
    desk->file.guard = os_guard_add(mapping);
    if (!orders_are_readable((const struct orders_file *)mapping->bytes, mapping->length))
        return error_set(err, 0, "%s is damaged, or from a later release", desk->path);
    while ((desk->lock = os_lock_take(desk->path, err)) < 0) {
        if (err->os_errno != EAGAIN || timing_now_ns() > desk->deadline_ns)
            return -1;
        timing_sleep(POLL_INTERVAL_NS);
    }
    return 0;
}

/* Without this, a sleeping conductor finds the order at its next tick. */
static void wake_conductor(const char *directory)
{
    struct bell bell = {0};
    struct error ignored;
    if (bell_attach(&bell, directory, &ignored) == 0)
        bell_ring(&bell, BELL_COMMAND);
    bell_detach(&bell);
}

static int exchange(struct desk *desk, const char *directory, struct order order,
                    struct order_answer *answer, struct error *err)
{
    struct orders_file *file = (struct orders_file *)desk->file.mapping.bytes;
    slot_peek(orders_order(file), &order.serial, sizeof order.serial);
    order.serial++;
    /* The order expires a little before the wait ends, so none is carried out behind our back. */
    order.expiry_ms = os_epoch_ms() + PATIENCE_NS / MILLISECOND_NS;
    desk->deadline_ns = timing_now_ns() + PATIENCE_NS + PATIENCE_NS / 10;
    slot_write(orders_order(file), &order, sizeof order);
    wake_conductor(directory);
    while (!slot_read(orders_answer(file), answer, sizeof *answer) ||
           answer->serial != order.serial) {
        if (timing_now_ns() > desk->deadline_ns)
            return error_set(err, 0,
                             "the driver has not answered in %s; it hangs, or has just been "
                             "replaced. See skua events, and try again",
                             text_duration(PATIENCE_NS).text);
        timing_sleep(POLL_INTERVAL_NS);
    }
    text_sanitize(answer->text, sizeof answer->text, answer->text,
                  strnlen(answer->text, sizeof answer->text - 1));
    return answer->is_done ? 0 : error_set(err, 0, "%s", answer->text);
}

enum status ask_driver(const struct invocation *call, struct order order,
                       struct order_answer *answer)
{
    struct error err;
    struct driver_files files;
    if (driver_files_open(&files, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    struct driver_status driver = driver_files_status(&files, DEFAULT_DRIVER_TIMEOUT_MS);
    driver_files_close(&files);
    if (driver_status_check(&driver, call->dir, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);

    struct desk desk = {.lock = -1, .deadline_ns = timing_now_ns() + PATIENCE_NS};
    snprintf(desk.path, sizeof desk.path, "%s/" ORDERS_FILE_NAME, call->dir);
    bool is_done =
        open_desk(&desk, &err) == 0 && exchange(&desk, call->dir, order, answer, &err) == 0;
    os_close(desk.lock);
    viewed_file_close(&desk.file);
    return is_done ? STATUS_OK : cli_fail(call, STATUS_FAILED, &err);
}
