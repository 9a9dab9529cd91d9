/* Findings hold while they are refreshed, and make way when they are not. */
#include "support/expect.h"

#include "shm/findings.h"

static int count_current(const struct finding_table *table, int64_t now_ns, struct finding *last)
{
    int count = 0;
    for (size_t slot = 0; slot < FINDINGS_PER_TABLE; slot++) {
        struct finding finding;
        if (findings_read(table, slot, now_ns, &finding)) {
            *last = finding;
            count++;
        }
    }
    return count;
}

static void a_finding_keeps_its_start_until_it_lapses(void **state)
{
    (void)state;
    static struct finding_table table;
    const struct finding noted = {.kind = FINDING_NO_STORAGE, .subject_id = 5};
    struct finding found = {0};

    findings_note(&table, noted, "first", 100, 10);
    findings_note(&table, noted, "second", 110, 10);
    assert_int_equal(count_current(&table, 130, &found), 1);
    assert_int_equal(found.first_ns, 100);
    assert_string_equal(found.text, "second");

    assert_int_equal(count_current(&table, 140, &found), 0);
    findings_note(&table, noted, NULL, 150, 10);
    assert_int_equal(count_current(&table, 150, &found), 1);
    assert_int_equal(found.first_ns, 150);
}

static void a_crowd_of_stale_findings_makes_way(void **state)
{
    (void)state;
    static struct finding_table table;
    struct finding found = {0};
    for (int64_t id = 0; id < 10 * FINDINGS_PER_TABLE; id++)
        findings_note(&table, (struct finding){.kind = FINDING_UNRESOLVED, .subject_id = id}, NULL,
                      100, 10);
    assert_int_equal(count_current(&table, 100, &found), FINDINGS_PER_TABLE);

    findings_note(&table, (struct finding){.kind = FINDING_NOBODY_LISTENS}, NULL, 1000, 10);
    assert_int_equal(count_current(&table, 1000, &found), 1);
    assert_int_equal(found.kind, FINDING_NOBODY_LISTENS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_keeps_its_start_until_it_lapses),
        cmocka_unit_test(a_crowd_of_stale_findings_makes_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
