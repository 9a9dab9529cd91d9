#include "driver/takeover/successor.h"

#include "config/carry_over.h"
#include "driver/names/names.h"
#include "driver/runtime/strategies.h"
#include "driver/takeover/kept_settings.h"
#include "os/process.h"

#include <inttypes.h>

void successor_forget_settings(struct successor *successor)
{
    if (successor->previous_config)
        config_free(successor->previous_config);
    free(successor->previous_config);
    successor->previous_config = NULL;
}

static bool read_settings(struct successor *successor,
                          int (*source)(const struct directory *, struct config *, struct error *),
                          struct error *err)
{
    successor_forget_settings(successor);
    successor->previous_config = NEW(struct config);
    config_init(successor->previous_config, NULL, NULL);
    successor->previous_config->accepts_unknown_strategies = true;
    if (source(&successor->driver->directory, successor->previous_config, err) < 0)
        successor_forget_settings(successor);
    return successor->previous_config != NULL;
}

int successor_learn_settings(struct successor *successor, bool is_running, struct error *err)
{
    struct driver *driver = successor->driver;
    bool keeps = successor->params.keeps_settings;
    struct error cause;
    if (read_settings(successor, kept_settings_load, &cause) ||
        (keeps && is_running && read_settings(successor, kept_settings_reconstruct, &cause))) {
        if (!keeps)
            return 0;
        int differs = config_adopt(driver->params.config, successor->previous_config, err);
        if (differs < 0 || (differs && strategies_finish_config(driver->params.config, err) < 0))
            return -1;
        if (differs) /* Finishing the config has restored the lengths that were reduced. */
            driver->reduced_to_fit_length = 0;
        return driver_fit_settings(driver, err);
    }
    if (!keeps || !is_running)
        return 0;
    /* ERROR_TRY_AGAIN makes startup.c try again, because the driver may be dying and can then be
     * recovered. */
    return error_refuse(
        err, ERROR_TRY_AGAIN,
        "the running driver's settings are not known: %s\n"
        "Give the settings that it runs with, or the file /dev/null for the defaults.",
        cause.text);
}

void successor_store_settings(const struct successor *successor)
{
    struct driver *driver = successor->driver;
    struct error err;
    if (kept_settings_save(&driver->directory, driver->params.config, &err) < 0)
        hooks_log(&driver->params.hooks,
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

int successor_check_files(const struct successor *successor, struct error *err)
{
    struct driver *driver = successor->driver;
    const struct directory *directory = &driver->directory;
    struct config *config = driver->params.config;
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
    /* The config changes only after every check, since a refusal can lead to a cold start with it.
     */
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        *fixed[i].setting = fixed[i].running;
    return 0;
}

static int check_no_downgrade(const struct config *config, uint32_t features, struct error *err)
{
    enum security_mode before = features >> JOURNAL_FEATURE_REQUIRES_SEALED & 1 ? SECURITY_REQUIRE
                                : features >> JOURNAL_FEATURE_SENDS_SEALED & 1  ? SECURITY_SEND
                                                                                : SECURITY_OFF;
    if (config->security_mode >= before || config_is_set(config, &config->security_mode))
        return 0;
    return error_set(
        err, 0,
        "the previous driver seals its streams, and this one would carry them on in plain text\n"
        "Set skua.security.key and skua.security.peers, or lower skua.security.mode explicitly.");
}

int successor_open_agents(const struct successor *successor, struct inherited_state *inherited,
                          struct error *err)
{
    struct driver *driver = successor->driver;
    const struct config *config = driver->params.config;
    if (check_no_downgrade(config, inherited->state.required_features, err) < 0)
        return -1;
    if (names_need_socket(config) && !inherited_has_socket(inherited, SOCKET_GOSSIP, 0)) {
        int socket = names_bind(config, err);
        if (socket < 0)
            return -1;
        inherited_add_socket(inherited, (struct passed_socket){0, SOCKET_GOSSIP, socket});
    }
    return driver_open_agents(driver, inherited, err);
}

static void warn_of_other_user(const struct successor *successor)
{
    struct driver *driver = successor->driver;
    struct os_file_info cnc;
    struct error ignored;
    if (os_file_describe(directory_entry(driver->directory.path, CNC_FILE_NAME).path, false, &cnc,
                         &ignored) == 0 &&
        cnc.uid != os_uid())
        hooks_log(&driver->params.hooks,
                  "warning: this driver runs as user %u and user %u started the first, so clients "
                  "may be unable to open new logs",
                  os_uid(), cnc.uid);
}

int successor_take_charge(const struct successor *successor, struct inherited_state *inherited,
                          struct error *err)
{
    struct driver *driver = successor->driver;
    struct cnc_header *header = driver->directory.cnc.header;
    if (!successor->previous_config)
        hooks_log(&driver->params.hooks,
                  "warning: the previous driver left no record of its settings, so any that it had "
                  "and that are not given here return to their defaults");
    successor_store_settings(successor);
    header->pid = os_pid();
    header->client_liveness_timeout_ns = driver->params.config->client_liveness_timeout_ns;
    warn_of_other_user(successor);
    return agents_start(&driver->agents, inherited, err);
}
