#include "support/system.h"

#include <stdio.h>

#define EXIT_SKIPPED 77

static void run(void **state)
{
    const struct system_test *test = *state;
    test->run();
    skuads_finish();
}

/* Any driver that is still there belongs to a test that failed. */
static int tear_down(void **state)
{
    (void)state;
    skuads_abandon();
    streams_reset();
    peers_close();
    return 0;
}

int system_main(int argc, char **argv, const struct system_test *tests, size_t count)
{
    struct CMUnitTest units[count];

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!sandbox_enter())
        return EXIT_SKIPPED;
    for (size_t i = 0; i < count; i++)
        units[i] = (struct CMUnitTest){tests[i].name, run, NULL, tear_down, (void *)&tests[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], units, count, NULL, NULL) != 0;
}
