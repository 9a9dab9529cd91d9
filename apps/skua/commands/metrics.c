/* skua metrics: Prometheus text, once or on request. */
#include "commands.h"
#include "metrics/server.h"

static enum status run(struct invocation *call)
{
    struct exposition exposition = {0};
    const char *listen = NULL;
    const struct cli_option options[] = {
        {"listen", "[HOST:]PORT", "Serve /metrics and /healthz; HOST is 127.0.0.1 unless given.",
         .text = &listen},
        {"no-streams", NULL, "Leave out the series for each stream and subscriber.",
         .flag = &exposition.without_streams},
        {0},
    };
    cli_parse(call, options);
    if (listen && !server_address_is_valid(listen))
        cli_usage_error(call, "--listen takes PORT or HOST:PORT, not '%s'", listen);
    exposition.directory = call->dir;
    struct error err;
    if (listen && server_run(&exposition, listen, &err) < 0)
        return cli_fail(call, STATUS_FAILED, &err);
    if (!listen && exposition_write(&exposition, stdout, &err) < 0)
        return cli_fail(call, STATUS_NO_DRIVER, &err);
    return STATUS_OK;
}

const struct cli_command metrics_command = {
    .name = "metrics",
    .summary = "Print or serve metrics for Prometheus",
    .description =
        "Prints the metrics once, or with --listen serves them until it is interrupted.\n"
        "The server needs no driver to be running, and follows one through restarts.",
    .example = "skua metrics --listen 0.0.0.0:9464",
    .takes_dir = true,
    .run = run,
};
