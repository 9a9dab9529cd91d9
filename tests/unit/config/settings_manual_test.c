/* Keeps docs/settings.md in step with the table. With --update, it rewrites the page's tables. */
#include "config/config_private.h"

#include "config_testing.h"

#define PAGE SKUA_SOURCE_DIR "/docs/settings.md"
#define MARKER "<!-- The rest is generated: settings_manual_test --update -->\n"

static struct transcript on_disk;
static struct transcript expected;

/* In a table's cell, a bar must not look like the end of the cell. */
static struct setting_text cell(struct setting_text text)
{
    struct setting_text escaped = {{0}};
    for (const char *c = text.text; *c != '\0'; c++)
        setting_text_add(&escaped, "%s%c", *c == '|' ? "\\" : "", *c);
    return escaped;
}

static void print_other_names(config_line_fn *print, void *context)
{
    static const struct {
        const char *title;
        const struct choice *choices;
    } lists[] = {
        {"Idle strategy", idle_choices},
        {"Flow control", flow_choices},
        {"Congestion control", congestion_choices},
        {"Group consideration", group_choices},
        {"Termination", termination_choices},
        {"Resolver", resolver_choices},
    };

    print(context, "");
    print(context, "### Other names for the same values");
    print(context, "");
    print(context, "| Kind | Value | Also written |");
    print(context, "|---|---|---|");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct choice *choice = lists[i].choices; choice->names; choice++) {
            struct chars rest = chars_of(choice->names);
            struct chars first = choice->value == CHOICE_KEEP
                                     ? chars_of("as the strategy setting says")
                                     : chars_cut(&rest, ' ');
            struct setting_text others = {{0}};
            while (rest.at) {
                struct chars name = chars_cut(&rest, ' ');
                setting_text_add(&others, "`%.*s`%s", CHARS_QUOTE(name), rest.at ? ", " : "");
            }
            if (others.text[0] != '\0')
                config_say(print, context, "| %s | %.*s | %s |", lists[i].title, CHARS_QUOTE(first),
                           others.text);
        }
    }
}

static void print_manual(config_line_fn *print, void *context)
{
    for (const struct setting *setting = settings; setting < settings + settings_count; setting++) {
        if (setting->kind != SETTING_HEADING) {
            config_say(print, context, "| `%s` | %s | %s | %s |", setting->name,
                       setting_default_value(setting).text, setting_valid_values(setting).text,
                       cell(setting_meaning(setting)).text);
            continue;
        }
        print(context, "");
        config_say(print, context, "### %s", setting->help);
        print(context, "");
        print(context, "| Setting | Default | Values | Meaning |");
        print(context, "|---|---|---|---|");
    }
    print_other_names(print, context);
}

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
    print_manual(transcript_add, &expected);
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
