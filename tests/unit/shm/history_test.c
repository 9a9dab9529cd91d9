/* The history and the table of peers are bounded, and keep what matters when they are full. */
#include "support/expect.h"

#include "base/memory.h"
#include "shm/history.h"
#include "shm/peer_table.h"

static struct history new_history(void)
{
    size_t length = (size_t)history_length(0);
    void *bytes = memory_new(length);
    struct history history;
    assert_false(history_attach(&history, bytes, length));
    history_init(bytes);
    assert_true(history_attach(&history, bytes, length));
    return history;
}

static void routine_entries_do_not_push_out_an_incident(void **state)
{
    (void)state;
    struct history history = new_history();
    history_add(&history, &(struct history_entry){.kind = HISTORY_RECOVERED});
    for (int i = 0; i < 1000; i++)
        history_add(&history, &(struct history_entry){.kind = HISTORY_CLIENT_CONNECTED});

    history_entries entries = {0};
    assert_int_equal(history_read(&history, 0, &entries), 1001);
    assert_int_equal(entries.count, 1 + history.ring_capacity);
    assert_int_equal(entries.items[0].kind, HISTORY_RECOVERED);
    for (size_t i = 1; i < entries.count; i++)
        assert_int_equal(entries.items[i].serial, 1002 - entries.count + i);
    assert_int_equal(history.header->kind_counts[HISTORY_CLIENT_CONNECTED], 1000);
    ARRAY_FREE(&entries);
    free(history.header);
}

static void a_full_table_of_accounts_keeps_the_newest_and_the_total(void **state)
{
    (void)state;
    struct history history = new_history();
    for (int32_t i = 1; i <= 1000; i++)
        history_charge(&history, &(struct skip_account){.session_id = i, .reason = REASON_SILENCE},
                       64, i);
    for (int32_t i = 990; i <= 1000; i++) {
        struct skip_account account = {.session_id = i, .reason = REASON_SILENCE};
        assert_true(history_find_account(&history, &account));
        assert_int_equal(account.length, 64);
    }
    assert_int_equal(history.header->skipped_lengths[REASON_SILENCE], 64000);
    free(history.header);
}

static int count_peers(const struct peer_table *table, int64_t now_ns)
{
    int count = 0;
    struct peer_status peer;
    for (size_t i = 0; i < table->count; i++)
        count += peer_table_read(table, i, now_ns, &peer);
    return count;
}

static void peers_beyond_the_table_are_left_out_until_others_go(void **state)
{
    (void)state;
    size_t length = (size_t)peer_tables_length(0);
    void *bytes = memory_new(length);
    struct peer_tables tables;
    peer_tables_init(bytes);
    assert_true(peer_tables_attach(&tables, bytes, length));
    const struct peer_table *table = &tables.sources;
    for (int64_t id = 1; id <= 1000; id++)
        peer_table_note(table, &(struct peer_status){.subject_id = id}, 1, 0);
    peer_table_forget(table, 1, 0);
    assert_int_equal(count_peers(table, 1), table->count - 1);
    assert_int_equal(count_peers(&tables.receivers, 1), 0);

    for (int i = 0; i < 2; i++)
        peer_table_note(table, &(struct peer_status){.subject_id = 2000}, 60 * SECOND_NS, 0);
    assert_int_equal(count_peers(table, 60 * SECOND_NS), 1);
    free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routine_entries_do_not_push_out_an_incident),
        cmocka_unit_test(a_full_table_of_accounts_keeps_the_newest_and_the_total),
        cmocka_unit_test(peers_beyond_the_table_are_left_out_until_others_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
