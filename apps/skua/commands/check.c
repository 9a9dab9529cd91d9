/* skua check: settings against this host, before a start. */
#include "checks.h"
#include "commands.h"
#include "driver/runtime/driver.h"
#include "driver/runtime/strategies.h"
#include "output.h"

#include <limits.h>
#include <unistd.h>

#define TEXT_INDENT "                          "

static void note_warning(void *checkup, const char *line)
{
    checkup_note(checkup, "settings", VERDICT_WARNING, "%s", line);
}

/* In the order in which skuad reads them. */
static int read_settings(const struct invocation *call, struct config *config, struct error *err)
{
    int rc = config_read_environment(config, environ, err);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; rc == 0 && i < call->argc; i++) {
            const char *word = call->argv[i];
            bool defines = text_starts_with(word, "-D");
            if (defines && word[2] == '\0' && i + 1 < call->argc)
                word = call->argv[++i];
            else if (defines)
                word += 2;
            if (defines && pass == 0)
                rc = config_define(config, word, err);
            else if (!defines && pass == 1)
                rc = driver_read_properties(config, word, err);
        }
    }
    return rc < 0 ? -1 : strategies_finish_config(config, err);
}

static enum verdict report(const struct invocation *call, const struct checkup *checkup)
{
    static const char *const verdicts[] = {"ok", "warning", "error"};
    enum verdict worst = VERDICT_OK;
    json_t *items = json_array();
    ARRAY_EACH (const struct remark, remark, &checkup->remarks) {
        worst = remark->verdict > worst ? remark->verdict : worst;
        json_array_append_new(
            items,
            json_pack("{ss ss so so?}", "topic", remark->topic, "verdict",
                      verdicts[remark->verdict], "text", output_json_text(remark->text), "remedy",
                      remark->remedy[0] ? output_json_text(remark->remedy) : NULL));
        if (call->json)
            continue;
        printf("%-8s %-16s ", verdicts[remark->verdict], remark->topic);
        output_hanging_lines(stdout, TEXT_INDENT, remark->text);
        output_lines(stdout, TEXT_INDENT "  $ ", remark->remedy);
    }
    if (call->json)
        output_json(json_pack("{ss so}", "verdict", verdicts[worst], "findings", items));
    else
        json_decref(items);
    return worst;
}

static enum status run(struct invocation *call)
{
    bool strict = false;
    const struct cli_option options[] = {
        {"strict", NULL, "Exit with 1 after a warning too.", .flag = &strict},
        {0},
    };
    cli_parse(call, options);
    struct error err;
    struct checkup checkup = {.directory = call->dir};
    config_init(&checkup.config, note_warning, &checkup);
    if (read_settings(call, &checkup.config, &err) < 0) {
        checkup_note(&checkup, "settings", VERDICT_ERROR, "%s", err.text);
    } else {
        if (checkup.remarks.count == 0)
            checkup_note(&checkup, "settings", VERDICT_OK, "all are known and valid");
        if (!call->dir_is_given && checkup.config.dir[0])
            checkup.directory = checkup.config.dir;
        checkup_run(&checkup);
    }
    enum verdict worst = report(call, &checkup);
    config_free(&checkup.config);
    ARRAY_FREE(&checkup.remarks);
    return worst >= (strict ? VERDICT_WARNING : VERDICT_ERROR) ? STATUS_FAILED : STATUS_OK;
}

const struct cli_command check_command = {
    .name = "check",
    .summary = "Check settings against this host, before a start",
    .operands = "[-DNAME=VALUE]... [PROPERTIES_FILE]...",
    .max_operands = INT_MAX,
    .description =
        "Reads settings as skuad does, and checks them against this host's shared memory,\n"
        "socket buffer limits, offloads and CPUs. It changes nothing, and prints the\n"
        "commands that mend what it finds. Exits with 1 if the driver could not work.",
    .example = "skua check -Daeron.socket.so_rcvbuf=16m driver.properties",
    .takes_dir = true,
    .takes_json = true,
    .run = run,
};
