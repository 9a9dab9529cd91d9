#include "driver/takeover/take_over.h"

#include <inttypes.h>

static int check_socket_settings(const struct config *config, const struct socket_settings *running,
                                 struct error *err)
{
    struct socket_settings wanted = takeover_socket_settings(config);
    if (wanted.udp_gro != running->udp_gro)
        return error_set(err, 0,
                         "skua.udp.gro cannot change on sockets that are open; set it to %s",
                         running->udp_gro ? "true" : "false");
    if (strcmp(wanted.resolver_interface, running->resolver_interface) != 0)
        return error_set(
            err, 0,
            "aeron.driver.resolver.interface cannot change while the driver runs; set it to \"%s\"",
            running->resolver_interface);
    return 0;
}

/* Maps the logs while the old driver still runs, which shortens the pause. Its journal is changing
 * meanwhile, so a failure here proves nothing, unless the journal needs a later release or a
 * strategy that this driver lacks. */
static int prepare(struct successor *successor, struct inherited_state *inherited,
                   struct error *err)
{
    struct driver *driver = successor->driver;
    int rc = saved_state_read(&inherited->state, driver->directory.path, err);
    if (rc == 0)
        rc =
            saved_state_find_strategies(&inherited->state, &driver->params.config->strategies, err);
    if (rc == 0 && saved_state_check(&inherited->state, err) == 0)
        inherited_map_logs(inherited, driver->directory.path, err);
    saved_state_free(&inherited->state);
    return rc == SAVED_STATE_NEWER ? -1 : 0;
}

/* Stops the old driver, checks what it hands over, and asks it to go. This writes nothing. */
static int inherit(struct successor *successor, struct inherited_state *inherited,
                   struct error *err)
{
    struct driver *driver = successor->driver;
    struct handed_over handed = {.lock = -1};
    successor->predecessor.wants_keys = driver->params.config->security_mode != SECURITY_OFF;
    int rc = predecessor_stop(&successor->predecessor, driver->directory.path,
                              &driver->directory.cnc, &handed, err);
    driver->directory.lock = handed.lock;
    ARRAY_EACH (struct passed_socket, socket, &handed.payload.sockets)
        inherited_add_socket(inherited, *socket);
    if (rc == 0)
        rc = check_socket_settings(driver->params.config, &handed.settings, err);
    if (rc == 0)
        rc = saved_state_parse(&inherited->state, handed.payload.journal.items,
                               handed.payload.journal.count, err);
    if (rc == 0)
        rc =
            saved_state_find_strategies(&inherited->state, &driver->params.config->strategies, err);
    inherited->session_keys = handed.payload.session_keys;
    handed.payload.session_keys = (struct bytes){0};
    hand_over_payload_free(&handed.payload);

    if (rc < 0 || inherited_check(inherited, &driver->directory.cnc, err) < 0 ||
        inherited_map_logs(inherited, driver->directory.path, err) < 0 ||
        successor_open_agents(successor, inherited, err) < 0)
        return -1;
    return predecessor_ask_to_go(&successor->predecessor, err);
}

int take_over_attempt(struct successor *successor, struct inherited_state *inherited,
                      struct error *err)
{
    struct driver *driver = successor->driver;
    if (directory_attach(&driver->directory, err) < 0 ||
        successor_learn_settings(successor, true, err) < 0 ||
        directory_attach_small_files(&driver->directory, driver->params.config, err) < 0 ||
        successor_check_files(successor, err) < 0 || prepare(successor, inherited, err) < 0 ||
        (!driver->params.has_manual_workers && driver_make_threads(driver, err) < 0))
        return -1;
    int64_t old_pid = driver->directory.cnc.header->pid;
    if (inherit(successor, inherited, err) < 0 ||
        successor_take_charge(successor, inherited, err) < 0)
        return -1;
    successor->kind = START_TAKE_OVER;
    hooks_log(&driver->params.hooks, "took over from the running driver (pid %" PRId64 ")",
              old_pid);
    return 0;
}
