#include "os/library.h"

#include <dlfcn.h>
#include <stddef.h>

const void *os_library_symbol(const char *path, const char *symbol, struct error *err)
{
    /* Every symbol is bound now, so that a missing one fails the start and not a running agent. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        error_record(err, ERROR_GENERIC, 0, "%s", dlerror());
        return NULL;
    }
    const void *address = dlsym(library, symbol);
    if (!address)
        error_record(err, ERROR_GENERIC, 0, "%s does not define %s", path, symbol);
    return address;
}
