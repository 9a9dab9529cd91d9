/* Keeps docs/settings.md in step with the table. With --update, it rewrites the page's tables. */
#include "config/config.h"

#include "config_testing.h"

#define PAGE SKUA_SOURCE_DIR "/docs/settings.md"
#define MARKER "<!-- The rest is generated: settings_manual_test --update -->\n"

static struct transcript on_disk;
static struct transcript expected;

static bool compose(void)
{
    FILE *file = fopen(PAGE, "r");
    if (!file)
        return false;
    size_t length = fread(on_disk.text, 1, sizeof on_disk.text - 1, file);
    fclose(file);

    const char *marker = memmem(on_disk.text, length, MARKER, strlen(MARKER));
    if (!marker)
        return false;
    memcpy(expected.text, on_disk.text, (size_t)(marker - on_disk.text) + strlen(MARKER));
    config_print_manual(transcript_add, &expected);
    return true;
}

static void the_manual_lists_the_settings_as_they_are(void **state)
{
    (void)state;
    assert_true(compose());
    if (strcmp(on_disk.text, expected.text) != 0)
        fail_msg("%s is out of date; run this test with --update", PAGE);
}

static int update(void)
{
    FILE *file = compose() ? fopen(PAGE, "w") : NULL;
    if (!file)
        return 1;
    fputs(expected.text, file);
    return fclose(file) != 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_lists_the_settings_as_they_are)};

    if (argc == 2 && strcmp(argv[1], "--update") == 0)
        return update();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
