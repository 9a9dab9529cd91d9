/* skua bench: measures any driver, given its command. */
#include "commands.h"
#include "common/interrupt.h"
#include "harness/measure.h"
#include "harness/network.h"
#include "machine.h"
#include "output.h"

#include <libgen.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *const usual_rows[] = {"udp-1376", "udp-mixed", "udp-32", "ipc-32", "rtt"};

static void list_rows(const struct invocation *call)
{
    json_t *rows = json_array();
    for (const struct row *row = bench_rows; row->name; row++) {
        json_array_append_new(rows, json_pack("{ssss}", "row", row->name, "summary", row->summary));
        if (!call->json)
            printf("%-19s %s\n", row->name, row->summary);
    }
    if (call->json)
        output_json(json_pack("{so}", "rows", rows));
    else
        json_decref(rows);
}

/* The skuad that was built or installed with this program. */
static const char *neighbour_driver(void)
{
    static char command[PATH_MAX + 16];
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || strchr(self, '\''))
        return "skuad";
    snprintf(command, sizeof command, "'%s/skuad'", dirname(self));
    return command;
}

static json_t *describe_host(const struct invocation *call, const struct rig *rig)
{
    char cpu[128];
    struct utsname system = {0};
    machine_cpu_model(cpu, sizeof cpu);
    uname(&system);
    json_int_t rmem_max = machine_sysctl("net.core.rmem_max");
    if (!call->json)
        printf("%s, CPUs %d and %d, Linux %s, rmem_max %lld\n", cpu, rig->cpus[SIDE_A],
               rig->cpus[SIDE_B], system.release, rmem_max);
    return json_pack("{ss s[ii] ss sI}", "cpu_model", cpu, "cpus", rig->cpus[SIDE_A],
                     rig->cpus[SIDE_B], "kernel", system.release, "rmem_max", rmem_max);
}

static void print_figures(FILE *out, const struct row *row, const char *client,
                          const struct figures *figures)
{
    fprintf(out, "%-19s", row->name);
    for (size_t i = 0; i < figures->count; i++) {
        const struct figure *figure = &figures->items[i];
        int decimals = figure->value >= 100 ? 0 : figure->value >= 10 ? 1 : 2;
        fprintf(out, "%s %s%.*f%s", i > 0 ? "," : "", figure->before, decimals, figure->value,
                figure->after);
    }
    fprintf(out, strcmp(client, BUILT_IN_CLIENT) == 0 ? "\n" : "  (%s)\n", client);
    fflush(out);
}

/* Returns the row's entry in the JSON report, which has "error" in it if the row failed. */
static json_t *run_row(const struct invocation *call, struct rig *rig, const struct row *row,
                       const char *client)
{
    json_t *entry = json_pack("{ss so}", "row", row->name, "client", output_json_text(client));
    struct figures figures = {0};
    struct error err;
    if (measure_row(rig, row, client, &figures, &err) < 0) {
        json_object_set_new(entry, "error", output_json_text(err.text));
        fprintf(stderr, "skua bench: %s: ", row->name);
        output_lines(stderr, "", err.text);
    } else {
        /* The JSON comes only at the end, and a long run should show that it is alive. */
        print_figures(call->json ? stderr : stdout, row, client, &figures);
    }
    for (size_t i = 0; i < figures.count; i++)
        json_object_set_new(entry, figures.items[i].name, json_real(figures.items[i].value));
    return entry;
}

static enum status run_rows(const struct invocation *call, struct rig *rig,
                            const struct text_list *clients)
{
    json_t *rows = json_array();
    json_t *report = json_pack("{so so}", "host", describe_host(call, rig), "rows", rows);
    struct error err;
    rig->isolated = network_enter_namespace(&err) == 0;
    if (!rig->isolated)
        fprintf(stderr, "skua bench: %s\nUsing the host's loopback device instead.\n", err.text);

    enum status status = STATUS_OK;
    size_t count = call->argc > 0 ? (size_t)call->argc : COUNT_OF(usual_rows);
    interrupt_catch_signals();
    for (size_t i = 0; i < count; i++) {
        const struct row *row = row_find(call->argc > 0 ? call->argv[i] : usual_rows[i]);
        for (size_t c = 0; c < clients->count && !interrupt_has_come(); c++) {
            json_t *entry = run_row(call, rig, row, clients->items[c]);
            if (json_object_get(entry, "error"))
                status = STATUS_FAILED;
            json_array_append_new(rows, entry);
        }
    }
    rig_stop(rig);
    if (call->json)
        output_json(report);
    else
        json_decref(report);
    return interrupt_has_come() ? STATUS_FAILED : status;
}

static enum status run(struct invocation *call)
{
    struct rig rig = {.warmup_ns = 500 * MILLISECOND_NS, .duration_ns = SECOND_NS};
    struct text_list clients = {0};
    bool list = false;
    const struct cli_option options[] = {
        {"driver", "COMMAND", "The driver to measure (the skuad beside this program).",
         .text = &rig.commands[SIDE_A]},
        {"far-driver", "COMMAND", "Another driver for the subscribing end.",
         .text = &rig.commands[SIDE_B]},
        {"set", "NAME=VALUE", "A further setting for both drivers; repeatable.",
         .list = &rig.settings},
        {"client", "PROGRAM", "'libskua' (default), or one built from bench/; repeatable.",
         .list = &clients},
        {"duration", "TIME", "How long to measure each row (1s).", .duration_ns = &rig.duration_ns,
         .min = 1},
        {"warmup", "TIME", "How long to run each row before that (500ms).",
         .duration_ns = &rig.warmup_ns},
        {"list", NULL, "List the rows.", .flag = &list},
        {0},
    };
    cli_parse(call, options);
    if (list) {
        list_rows(call);
        return STATUS_OK;
    }
    for (int i = 0; i < call->argc; i++)
        if (!row_find(call->argv[i]))
            cli_usage_error(call, "there is no row '%s'; --list has them all", call->argv[i]);
    rig.has_other_driver = rig.commands[SIDE_A] || rig.commands[SIDE_B];
    if (!rig.commands[SIDE_A])
        rig.commands[SIDE_A] = neighbour_driver();
    if (!rig.commands[SIDE_B])
        rig.commands[SIDE_B] = rig.commands[SIDE_A];
    if (clients.count == 0)
        clients.items[clients.count++] = BUILT_IN_CLIENT;
    rig_choose_cpus(&rig);
    return run_rows(call, &rig, &clients);
}

const struct cli_command bench_command = {
    .name = "bench",
    .summary = "Measure a driver's throughput, round trips and idle cost",
    .operands = "[ROW]...",
    .max_operands = INT_MAX,
    .description =
        "Starts two drivers in a network namespace of their own, pins each with its client\n"
        "to one CPU, and measures each ROW, checking every message. Without rows it runs\n"
        "five common ones. A COMMAND is run by the shell, with a properties file added.\n"
        "The first two allowed CPUs are used; choose others with taskset.",
    .example = "skua bench --driver aeronmd --duration 3s udp-1376 rtt",
    .takes_json = true,
    .run = run,
};
