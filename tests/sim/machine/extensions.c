/* What only a program's own strategies need. The simulated drivers have none. */
#include "os/file.h"
#include "os/library.h"
#include "os/thread.h"

const void *os_library_symbol(const char *path, const char *symbol, struct error *err)
{
    (void)symbol;
    error_record(err, ERROR_NOT_SUPPORTED, 0, "the simulated machine cannot load %s", path);
    return NULL;
}

int os_file_link(const char *target, const char *path, struct error *err)
{
    (void)target;
    return error_refuse(err, ERROR_NOT_SUPPORTED, "the simulated machine cannot link %s", path);
}

int os_thread_start_by(struct os_thread_factory factory, const struct os_thread_params *params,
                       struct os_thread **thread, struct error *err)
{
    (void)factory;
    return os_thread_start(params, thread, err);
}
