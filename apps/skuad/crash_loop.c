#include "crash_loop.h"

#include "base/bits.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/file.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define PROBATION_NS (10 * SECOND_NS)

/* SIGBUS is left out, because that is how a truncated log shows, and the driver survives it. */
static const int fatal_signals[] = {SIGSEGV, SIGABRT, SIGILL, SIGFPE, SIGTRAP};

static struct sigaction previous_actions[COUNT_OF(fatal_signals)];
static char mark[2 * OS_PATH_CAPACITY];
static int64_t probation_end_ns;

static void on_fatal_signal(int number)
{
    if (os_monotonic_ns() < probation_end_ns)
        close(open(mark, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &previous_actions[i], NULL);
    raise(number);
}

void crash_loop_watch(const char *mark_path)
{
    text_copy(mark, sizeof mark, mark_path, strlen(mark_path));
    probation_end_ns = os_monotonic_ns() + PROBATION_NS;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = on_fatal_signal},
                  &previous_actions[i]);
}
