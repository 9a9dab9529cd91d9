#include "kernel.h"

#include "os/lease.h"

/* One reference is the file's name. A reader counts as a writer here, which the interface allows.
 */
bool os_file_may_have_writers(const char *path)
{
    const struct file *file = file_find(kernel_enter_slowly()->host, path);
    return !file || file->references > 1;
}
