/* skuad as a service manager and a person at a shell meet it. */
#include "support/system.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *next_notification(int manager)
{
    static char text[128];
    ssize_t length = 0;
    AWAIT((length = recv(manager, text, sizeof text - 1, MSG_DONTWAIT)) > 0);
    text[length] = '\0';
    return text;
}

static void the_service_manager_hears_when_it_is_ready_and_when_it_stops(void)
{
    /* An abstract name, which the sandbox's network keeps to itself. */
    struct sockaddr_un address = {AF_UNIX, "\0manager"};
    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + sizeof "manager";
    assert_int_equal(bind(manager, (struct sockaddr *)&address, length), 0);

    struct skuad *driver =
        skuad_start(&(struct skuad_options){.environment = {"NOTIFY_SOCKET=@manager"}});
    assert_string_equal(next_notification(manager), format("READY=1\nMAINPID=%d", driver->pid));
    assert_int_equal(skuad_stop(driver, SIGTERM), 0);
    assert_string_equal(next_notification(manager), "STOPPING=1");
    close(manager);
}

static void help_and_version_start_no_driver(void)
{
    const char *const cases[][2] = {
        {"--help", "aeron.term.buffer.length"}, {"--version", SKUA_VERSION}, {"-v", SKUA_VERSION}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct skuad *driver = skuad_spawn(&(struct skuad_options){.arguments = {cases[i][0]}});
        assert_int_equal(skuad_await_exit(driver), 0);
        assert_contains(skuad_output(driver), cases[i][1]);
        assert_int_equal(directory_count(driver->dir), 0);
    }
}

static void a_bad_option_is_named(void)
{
    const char *const cases[][2] = {{"--frobnicate", "ERROR: unknown option --frobnicate"},
                                    {"-x", "ERROR: unknown option -x"},
                                    {"-D", "ERROR: -D needs name=value"},
                                    {"/dev/shm/missing.properties", "missing.properties"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(skuad_fail_to_start(&(struct skuad_options){.arguments = {cases[i][0]}}),
                        cases[i][1]);
}

SYSTEM_MAIN(TEST(the_service_manager_hears_when_it_is_ready_and_when_it_stops),
            TEST(help_and_version_start_no_driver), TEST(a_bad_option_is_named))
