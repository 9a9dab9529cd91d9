/* The journal: what is committed is read back, and what a crash cut short never happened. */
#include "support/expect.h"

#include "base/random.h"
#include "driver/takeover/journal/journal.h"
#include "driver/takeover/journal/saved_state.h"
#include "os/file.h"

#include <unistd.h>

enum { CLIENTS = 40 };

struct resource {
    struct durable durable;
    struct client_record record;
    bool is_live;
};

struct fixture {
    char directory[32];
    struct journal journal;
    struct resource clients[CLIENTS];
    struct journal_effects effects;
    struct random random;
    struct error err;
};

static int set_up(void **state)
{
    struct fixture *f = *state = NEW(struct fixture);
    memcpy(f->directory, "/tmp/skua-journal-XXXXXX", sizeof "/tmp/skua-journal-XXXXXX");
    struct journal_file_params params = {mkdtemp(f->directory), 4 * KIB, 256 * KIB};
    journal_init(&f->journal, &params, 1234);
    return journal_rewrite(&f->journal, &f->effects, &f->err);
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    journal_remove_file(&f->journal);
    journal_free(&f->journal);
    int rc = rmdir(f->directory);
    free(f);
    return rc;
}

static void commit_random_changes(struct fixture *f)
{
    for (int change = 0; change < 5; change++) {
        int64_t id = random_below(&f->random, CLIENTS);
        struct resource *client = &f->clients[id];
        bool was_live = client->is_live;
        client->record = (struct client_record){.id = id, .counter_id = random_i32(&f->random)};
        client->is_live = !was_live || random_below(&f->random, 3) > 0;
        if (!was_live)
            JOURNAL_ADD(&f->journal, client, RECORD_CLIENT, "text");
        else if (client->is_live)
            journal_touch(&f->journal, &client->durable);
        else
            journal_forget(&f->journal, &client->durable);
    }
    f->effects.record.ring_head += 8;
    assert_int_equal(journal_commit(&f->journal, &f->effects, &f->err), 0);
}

static void the_file_follows_every_commit_and_stays_small(void **state)
{
    struct fixture *f = *state;
    for (int commit = 1; commit <= 3000; commit++) {
        commit_random_changes(f);
        if (commit % 300 != 0)
            continue;
        struct saved_state saved = {0};
        assert_int_equal(saved_state_read(&saved, f->directory, &f->err), 0);
        assert_int_equal(saved.cnc_start_time_ms, 1234);
        assert_int_equal(saved.effects->effects.ring_head, 8 * commit);
        for (int id = 0; id < CLIENTS; id++) {
            const struct saved_record *found = saved_state_find(&saved, RECORD_CLIENT, id);
            assert_int_equal(found != NULL, f->clients[id].is_live);
            assert_true(!found || (found->client.counter_id == f->clients[id].record.counter_id &&
                                   strcmp(found->text, "text") == 0));
        }
        saved_state_free(&saved);
        assert_true(f->journal.file.mapping.length < 300 * KIB);
    }
}

static void a_torn_transaction_is_left_out_and_a_damaged_one_refused(void **state)
{
    struct fixture *f = *state;
    commit_random_changes(f);
    size_t first_end = f->journal.file.length, length = 0;
    commit_random_changes(f);
    char *bytes = NULL;
    assert_int_equal(os_file_read(f->journal.file.path, MIB, &bytes, &length, &f->err), 0);
    assert_int_equal(length % (4 * KIB), 0);
    length = f->journal.file.length;

    for (size_t cut = first_end; cut <= length; cut++) {
        struct saved_state saved = {0};
        assert_int_equal(saved_state_parse(&saved, bytes, cut, &f->err), 0);
        assert_int_equal(saved.effects->effects.ring_head, cut < length ? 8 : 16);
        saved_state_free(&saved);
    }
    for (size_t at = first_end + sizeof(struct journal_frame); at < length; at++) {
        bytes[at] ^= 0x10;
        assert_int_equal(saved_state_parse(&(struct saved_state){0}, bytes, length, &f->err), -1);
        bytes[at] ^= 0x10;
    }
    free(bytes);
}

static void a_file_that_somebody_truncates_is_written_anew(void **state)
{
    struct fixture *f = *state;
    struct saved_state saved = {0};
    /* A new file, whose guard takes SIGBUS back from cmocka. */
    journal_remove_file(&f->journal);
    assert_int_equal(journal_rewrite(&f->journal, &f->effects, &f->err), 0);
    assert_int_equal(truncate(f->journal.file.path, 0), 0);
    assert_int_equal(truncate(f->journal.file.spare_path, 0), 0);
    commit_random_changes(f);
    assert_int_equal(saved_state_read(&saved, f->directory, &f->err), 0);
    assert_int_equal(saved.effects->effects.ring_head, 8);
    saved_state_free(&saved);
}

static void assert_stored_as(struct fixture *f, uint32_t version, uint32_t features)
{
    struct journal_header header;
    struct saved_state saved = {0};
    assert_int_equal(journal_commit(&f->journal, &f->effects, &f->err), 0);
    memcpy(&header, f->journal.file.mapping.bytes, sizeof header);
    assert_int_equal(header.version, version);
    assert_int_equal(header.required_features, features);
    assert_int_equal(saved_state_read(&saved, f->directory, &f->err),
                     features ? SAVED_STATE_NEWER : 0);
    saved_state_free(&saved);
}

/* The first release refuses every version above 1, and reads no mask. */
static void state_is_refused_only_while_a_record_requires_an_unknown_feature(void **state)
{
    struct fixture *f = *state;
    struct resource *first = &f->clients[0], *second = &f->clients[1];
    JOURNAL_ADD(&f->journal, first, RECORD_CLIENT, NULL);
    JOURNAL_ADD(&f->journal, second, RECORD_CLIENT, NULL);
    assert_stored_as(f, 1, 0);

    journal_require(&f->journal, &first->durable, 31);
    journal_require(&f->journal, &first->durable, 31);
    journal_require(&f->journal, &second->durable, 31);
    assert_stored_as(f, 2, 0x80000000);
    assert_contains(f->err.text, "use a newer skuad");

    journal_forget(&f->journal, &first->durable);
    assert_stored_as(f, 2, 0x80000000);
    journal_forget(&f->journal, &second->durable);
    assert_stored_as(f, 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            state_is_refused_only_while_a_record_requires_an_unknown_feature, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_file_follows_every_commit_and_stays_small, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_torn_transaction_is_left_out_and_a_damaged_one_refused,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_that_somebody_truncates_is_written_anew, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
