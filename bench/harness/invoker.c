#include "harness/invoker.h"

#include "harness/workload.h"

#include <skua/driver.h>

static void run_cycle(void *driver)
{
    skua_driver_do_work(driver);
}

void invoker_run(struct bench_job *job, enum side side, const char *properties_path)
{
    struct skua_driver *driver = skua_driver_new();
    if (skua_driver_load(driver, properties_path) < 0 ||
        skua_driver_set(driver, "aeron.threading.mode", "INVOKER") < 0 ||
        skua_driver_start(driver) < 0) {
        struct error err;
        error_record(&err, ERROR_GENERIC, 0, "%s", skua_driver_error(driver));
        job_fail(job, &err);
    } else {
        workload_run_with_driver(job, side, run_cycle, driver);
    }
    skua_driver_close(driver);
}
