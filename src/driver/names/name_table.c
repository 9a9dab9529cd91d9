#include "driver/names/name_table.h"

#include "base/bits.h"

enum { CHOICE_FAIL = -1 };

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

int name_table_open(struct name_table *table, const char *rows, struct name_counters *counters,
                    struct error *err)
{
    table->text = memory_text(rows, strlen(rows));
    for (char *rest = table->text; rest;)
        if (add_row(table, strsep(&rest, "|"), counters, err) < 0)
            return -1;
    return 0;
}

void name_table_close(struct name_table *table)
{
    free(table->text);
    table->text = NULL;
    ARRAY_FREE(&table->rows);
}

const char *name_table_redirect(const struct name_table *table, const char *name)
{
    ARRAY_EACH (const struct name_row, row, &table->rows) {
        if (strcmp(row->name, name) != 0)
            continue;
        int64_t choice = counter_get(row->choice);
        if (choice == 0 || choice == 1)
            return row->hosts[choice];
        return choice == CHOICE_FAIL ? NULL : name;
    }
    return name;
}
