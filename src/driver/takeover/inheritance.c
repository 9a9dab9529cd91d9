#include "driver/takeover/inheritance.h"

#include "config/lineage.h"
#include "driver/names/gossip.h"
#include "driver/takeover/kept_settings.h"
#include "os/process.h"

#include <inttypes.h>

void inheritance_forget_settings(struct driver *host)
{
    if (host->previous_config)
        config_free(host->previous_config);
    free(host->previous_config);
    host->previous_config = NULL;
}

static bool read_settings(struct driver *host,
                          int (*source)(const struct directory *, struct config *, struct error *),
                          struct error *err)
{
    inheritance_forget_settings(host);
    host->previous_config = NEW(struct config);
    config_init(host->previous_config, NULL, NULL);
    if (source(&host->directory, host->previous_config, err) < 0)
        inheritance_forget_settings(host);
    return host->previous_config != NULL;
}

int inheritance_learn_settings(struct driver *host, bool is_running, struct error *err)
{
    bool keeps = host->params.keeps_settings;
    struct error cause;
    if (read_settings(host, kept_settings_load, &cause) ||
        (keeps && is_running && read_settings(host, kept_settings_reconstruct, &cause))) {
        if (!keeps)
            return 0;
        return config_adopt(host->params.config, host->previous_config, err) < 0
                   ? -1
                   : host_fit_settings(host, err);
    }
    if (!keeps || !is_running)
        return 0;
    /* The driver may be dying, and then the next attempt recovers it. */
    return error_refuse(
        err, ERROR_TRY_AGAIN,
        "the running driver's settings are not known: %s\n"
        "Give the settings that it runs with, or the file /dev/null for the defaults.",
        cause.text);
}

void inheritance_keep_settings(const struct driver *host)
{
    struct error err;
    if (kept_settings_save(&host->directory, host->params.config, &err) < 0)
        hooks_log(&host->params.hooks,
                  "warning: a successor will not find this driver's settings: %s", err.text);
}

static int check_unchanged(const struct config *config, const int64_t *setting, int64_t wanted,
                           int64_t running, struct error *err)
{
    if (!config_is_set(config, setting) || wanted == running)
        return 0;
    return config_refuse(
        config, setting, err,
        "this cannot change while clients have the files mapped; leave it out or give %" PRId64
        ", or shut the driver down first",
        running);
}

int inheritance_check_files(struct driver *host, struct error *err)
{
    const struct directory *directory = &host->directory;
    struct config *config = host->params.config;
    const struct cnc_lengths *running = &directory->cnc.lengths;
    const struct {
        int64_t *setting;
        int64_t running;
    } fixed[] = {
        {&config->file_page_size, running->page_size},
        {&config->conductor_buffer_length, running->ring_length},
        {&config->clients_buffer_length, running->broadcast_length},
        {&config->counters_buffer_length, running->counter_values_length},
        {&config->error_buffer_length, running->error_log_length},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (check_unchanged(config, fixed[i].setting, *fixed[i].setting, fixed[i].running, err) < 0)
            return -1;
    }
    if (check_unchanged(config, &config->loss_report_length,
                        align_up(config->loss_report_length, running->page_size),
                        (int64_t)directory->loss_report.length, err) < 0)
        return -1;
    /* Only now, since a refusal can lead to a cold start with these settings. */
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        *fixed[i].setting = fixed[i].running;
    return 0;
}

int inheritance_open_agents(struct driver *host, struct inherited_state *inherited,
                            struct error *err)
{
    const struct config *config = host->params.config;
    if (config->resolver == RESOLVER_DRIVER && !inherited_has_socket(inherited, SOCKET_GOSSIP, 0)) {
        int socket = gossip_bind(config, err);
        if (socket < 0)
            return -1;
        inherited_add_socket(inherited, (struct passed_socket){0, SOCKET_GOSSIP, socket});
    }
    return driver_open_agents(host, inherited, err);
}

static void warn_of_other_user(const struct driver *host)
{
    struct os_file_info cnc;
    struct error ignored;
    if (os_file_describe(directory_entry(host->directory.path, CNC_FILE_NAME).path, false, &cnc,
                         &ignored) == 0 &&
        cnc.uid != os_uid())
        hooks_log(&host->params.hooks,
                  "warning: this driver runs as user %u and user %u started the first, so clients "
                  "may be unable to open new logs",
                  os_uid(), cnc.uid);
}

int inheritance_take_charge(struct driver *host, struct inherited_state *inherited,
                            struct error *err)
{
    struct cnc_header *header = host->directory.cnc.header;
    if (!host->previous_config)
        hooks_log(&host->params.hooks,
                  "warning: the previous driver left no record of its settings, so any that it had "
                  "and that are not given here return to their defaults");
    inheritance_keep_settings(host);
    header->pid = os_pid();
    header->client_liveness_timeout_ns = host->params.config->client_liveness_timeout_ns;
    warn_of_other_user(host);
    return agents_start(&host->agents, inherited, err);
}
