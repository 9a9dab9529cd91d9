/* A driver on a full file system can still be recovered and taken over. */
#include "support/system.h"
#include "support/take_over.h"

#include <fcntl.h>
#include <unistd.h>

#define LONG_ALIAS "0123456789012345678901234567890123456789012345678901234567890123456789"
#define LONG_IPC IPC "?alias=" LONG_ALIAS LONG_ALIAS LONG_ALIAS

static struct skuad *start_on_small_file_system(void)
{
    return skuad_start(&(struct skuad_options){.dir = sandbox_mount(32 * MIB)});
}

/* Takes all the space that is left, as another program might. */
static void fill_file_system(const struct skuad *driver)
{
    int fd = open(format("%s/ballast", driver->dir), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    off_t length = lseek(fd, 0, SEEK_END);
    for (off_t step = 4 * MIB; step >= 4 * KIB; step /= 2) {
        while (fallocate(fd, 0, length, step) == 0)
            length += step;
    }
    assert_int_equal(close(fd), 0);
}

static void the_state_outlives_crashes_on_a_full_file_system(void)
{
    struct skuad *driver = start_on_small_file_system();
    struct pair pair = pair_start(driver, driver, IPC, 1);
    for (int round = 0; round < 4; round++) {
        /* Enough changes for the journal to be rewritten. */
        for (int i = 0; i < 500; i++) {
            struct skua_subscription *subscription = NULL;
            fill_file_system(driver);
            assert_int_equal(skua_subscription_add(driver->client, LONG_IPC, 2, 0, &subscription),
                             0);
            skua_subscription_close(subscription);
        }
        skuad_replace(driver, round % 2 ? LIVE : KILLED, TAKE_OVER(driver, NULL));
        assert_flows(pair);
    }
    assert_undisturbed(pair.reader);
}

static void a_state_that_could_not_be_saved_does_not_come_about(void)
{
    struct skuad *driver = start_on_small_file_system();
    struct pair pair = pair_start(driver, driver, IPC, 1);
    struct skua_subscription *subscription = NULL;
    int result = 0;
    fill_file_system(driver);
    driver->errors_expected = true;
    for (int stream = 2; stream < 5000 && result == 0; stream++)
        result = skua_subscription_add(driver->client, LONG_IPC, stream, 0, &subscription);
    assert_refused(result, 12, "free space");

    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_flows(pair);
    assert_undisturbed(pair.reader);

    assert_int_equal(unlink(format("%s/ballast", driver->dir)), 0);
    for (int stream = 5000; stream < 7000; stream++)
        assert_int_equal(skua_subscription_add(driver->client, LONG_IPC, stream, 0, &subscription),
                         0);
}

SYSTEM_MAIN(TEST(the_state_outlives_crashes_on_a_full_file_system),
            TEST(a_state_that_could_not_be_saved_does_not_come_about))
