/* skua top: the streams, live. */
#include "commands.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "top/screen.h"

/* Rates need two snapshots, and nobody wants to wait a whole interval for the first figures. */
#define FIRST_INTERVAL_NS (250 * MILLISECOND_NS)

static enum column find_column(const struct invocation *call, const char *name)
{
    for (enum column column = 0; column < COLUMNS; column++)
        if (strcasecmp(name, column_name(column)) == 0)
            return column;
    cli_usage_error(call, "--sort takes kind, stream, state, in, out, backlog, lost or channel");
}

static enum status run(struct invocation *call)
{
    int64_t interval_ns = SECOND_NS;
    const char *order = column_name(COLUMN_STATE);
    struct filter filter = FILTER_NONE;
    const struct cli_option options[] = {
        {"interval", "TIME", "Between updates (1s).", .duration_ns = &interval_ns, .min = 1},
        {"sort", "COLUMN", "kind, stream, state (default), in, out, backlog, lost, channel.",
         .text = &order},
        FILTER_OPTIONS(&filter),
        {0},
    };
    cli_parse(call, options);
    struct view view = {
        .directory = call->dir, .filter = filter, .order = find_column(call, order)};
    interrupt_catch_signals();
    if (screen_open(&view.problem) < 0)
        return cli_fail(call, STATUS_FAILED, &view.problem);

    view_refresh(&view);
    int64_t due_ns = timing_now_ns() + min_i64(interval_ns, FIRST_INTERVAL_NS);
    do {
        if (timing_now_ns() >= due_ns) {
            view_refresh(&view);
            due_ns = timing_now_ns() + interval_ns;
        }
        screen_draw(&view);
    } while (screen_take_key(&view, due_ns - timing_now_ns()) && !interrupt_has_come());
    screen_close();
    view_free(&view);
    return STATUS_OK;
}

const struct cli_command top_command = {
    .name = "top",
    .summary = "Watch the streams live",
    .description =
        "Shows what skua streams does, and keeps it up to date, through restarts of the\n"
        "driver too. Streams in trouble are marked with '!' and come first. Up and down\n"
        "select a stream, left and right the column to sort by; r reverses and q quits.",
    .example = "skua top --sort backlog",
    .takes_dir = true,
    .run = run,
};
