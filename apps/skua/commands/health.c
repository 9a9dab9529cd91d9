/* skua health: a liveness probe. */
#include "commands.h"
#include "common/timing.h"
#include "model/describe.h"
#include "output.h"

/* A fresh heartbeat does not prove that commands get through: a client that died while writing one
 * blocks all others until the driver gives up on it. */
static int await_commands(const struct driver_files *files, int64_t timeout_ns, struct error *err)
{
    const struct ring *ring = &files->cnc.ring;
    int64_t head = ring_head(ring);
    int64_t deadline_ns = timing_now_ns() + timeout_ns;
    while (ring_tail(ring) > head && ring_head(ring) == head) {
        if (timing_now_ns() > deadline_ns)
            return error_set(err, 0, "the driver in %s has left a command unread for %s",
                             files->path, text_duration(timeout_ns).text);
        timing_sleep(MILLISECOND_NS);
    }
    return 0;
}

static enum status run(struct invocation *call)
{
    int64_t timeout_ns = 5 * SECOND_NS;
    const struct cli_option options[] = {
        {"timeout", "TIME", "How old the heartbeat or an unread command may be (5s).",
         .duration_ns = &timeout_ns, .min = MILLISECOND_NS},
        {0},
    };
    cli_parse(call, options);

    struct error err;
    struct driver_files files;
    struct driver_status driver = {0};
    enum status status = STATUS_NO_DRIVER;
    if (driver_files_open(&files, call->dir, &err) == 0) {
        driver = driver_files_status(&files, timeout_ns / MILLISECOND_NS);
        bool healthy = driver_status_check(&driver, call->dir, &err) == 0 &&
                       await_commands(&files, timeout_ns, &err) == 0;
        status = healthy ? STATUS_OK : STATUS_FAILED;
        driver_files_close(&files);
    }

    if (call->json)
        output_json(json_pack("{sb so? so?}", "healthy", status == STATUS_OK, "reason",
                              status == STATUS_OK ? NULL : output_json_text(err.text), "driver",
                              status == STATUS_NO_DRIVER ? NULL : describe_driver_json(&driver)));
    else if (status == STATUS_OK)
        printf("%s %s is running in %s (pid %jd).\n", driver.is_skua ? "Skua" : "Aeron",
               driver.version, call->dir, (intmax_t)driver.pid);
    else
        cli_fail(call, status, &err);
    return status;
}

const struct cli_command health_command = {
    .name = "health",
    .summary = "Exit with 0 only if the driver is alive and responsive",
    .description =
        "Exits with 0 if the driver is alive and takes commands, with 1 if it has died, shut\n"
        "down or hangs, and with 3 if there is none. The death of a Skua shows at once, that\n"
        "of a stock driver when its heartbeat is older than the time-out.",
    .example = "skua health --timeout 3s || echo 'the driver is down'",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
