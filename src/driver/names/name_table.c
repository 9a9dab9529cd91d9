#include "driver/names/name_table.h"

#include "base/bits.h"
#include "config/config.h"

enum { CHOICE_FAIL = -1 };

struct name_row {
    const char *name, *hosts[2];
    _Atomic int64_t *choice;
};

struct name_table {
    char *text; /* The rows point into it. */
    ARRAY(struct name_row) rows;
};

/* A row that does not have three fields is skipped. */
static int add_row(struct name_table *table, char *text, struct name_counters *counters,
                   struct error *err)
{
    struct name_row row = {.name = strsep(&text, ",")};
    row.hosts[0] = strsep(&text, ",");
    row.hosts[1] = strsep(&text, ",");
    if (!row.hosts[1] || text)
        return 0;

    struct counter_params params = {.type_id = COUNTER_TYPE_NAME_TABLE_ENTRY};
    size_t length = min_size(strlen(row.name), sizeof params.key.channel.channel);
    params.key.channel.channel_length = (int32_t)length;
    memcpy(params.key.channel.channel, row.name, length);
    counter_params_label(&params,
                         "NameEntry{name='%s', initialResolutionHost='%s', reResolutionHost='%s'}",
                         row.name, row.hosts[0], row.hosts[1]);
    int32_t id = name_counters_claim(counters, &params, err);
    if (id < 0)
        return -1;
    row.choice = name_counter(counters, id);
    ARRAY_PUSH(&table->rows, row);
    return 0;
}

static const char *open_table(void *state, const struct skua_resolver_params *shown)
{
    const struct resolver_params *params = resolver_params_of(shown);
    struct name_table *table = state;
    const char *rows = shown->args;
    table->text = memory_text(rows, strlen(rows));
    for (char *rest = table->text; rest;)
        if (add_row(table, strsep(&rest, "|"), params->counters, params->err) < 0)
            return params->err->text;
    return NULL;
}

static void close_table(void *state)
{
    struct name_table *table = state;
    free(table->text);
    ARRAY_FREE(&table->rows);
}

static const char *redirect(void *state, const char *name, const char **failure)
{
    const struct name_table *table = state;
    ARRAY_EACH (const struct name_row, row, &table->rows) {
        if (strcmp(row->name, name) != 0)
            continue;
        int64_t choice = counter_get(row->choice);
        if (choice == CHOICE_FAIL) {
            *failure = "Its row in the csv_table resolver is switched to fail.";
            return NULL;
        }
        return choice == 0 || choice == 1 ? row->hosts[choice] : name;
    }
    return name;
}

const struct skua_name_resolver name_table_resolver = {
    .header = RESOLVER_HEADER("csv_table"),
    .state_size = sizeof(struct name_table),
    .resolve = redirect,
    .open = open_table,
    .close = close_table,
};
