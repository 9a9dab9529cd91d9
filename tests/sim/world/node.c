/* The life of a driver's process, as skuad leads it: start or take over, serve, and close or hand
 * over. */
#include "world/world.h"

#include "driver/takeover/hand_over.h"
#include "driver/takeover/startup.h"
#include "os/process.h"
#include "world/sealing.h"

#include <stdarg.h>
#include <stdio.h>

void node_set(struct node *node, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    node->settings[node->setting_count].name = name;
    vsnprintf(node->settings[node->setting_count++].value, sizeof node->settings[0].value, format,
              args);
    va_end(args);
}

static void on_error(void *daemon, const char *text)
{
    (void)daemon;
    if (!world.errors_expected || (!world.garbage_expected && strstr(text, "is damaged")))
        machine_fail("logs the error: %s", text);
}

/* With no client left to recover, a plain start drops what closed publications had yet to send. */
static void abandon_streams(const struct node *node)
{
    EACH_ACTOR (actor) {
        if (actor->node == node && actor->ready_ns > 0)
            actor->flow->lossless = actor->flow->stays_connected = false;
    }
}

static void on_log(void *context, const char *text)
{
    const struct daemon *daemon = context;
    NOTE("prints: %s", text);
    hook_call(&daemon->output.log, text);
    if (strstr(text, "none of its clients is left")) {
        abandon_streams(daemon->node);
        return;
    }
    daemon->node->has_lost_journal |= strstr(text, "cannot be recovered after a crash") != NULL;
    /* Whatever a crash has torn, what it leaves must be valid if it is there at all. But a driver
     * that could neither save its journal nor remove it leaves one that is out of date. */
    bool is_lost = strstr(text, "No such file") ||
                   (daemon->node->has_lost_journal && strstr(text, "lacks changes"));
    if (strstr(text, "starting cold") &&
        (daemon->expects_state ||
         (!world.garbage_expected && strstr(text, "fails validation") && !is_lost)))
        machine_fail("%s", text);
}

static void configure(struct daemon *daemon)
{
    const struct node *node = daemon->node;
    struct error err;
    sealing_write_files(node);
    config_init(&daemon->config, on_error, daemon);
    daemon->config.capacities = node->capacities;
    for (int i = 0; i < node->setting_count; i++) {
        const char *name = node->settings[i].name;
        if (!node->daemon)
            NOTE("%s=%s", name, node->settings[i].value);
        if (config_set(&daemon->config, name, node->settings[i].value, "the plan", &err) < 0)
            machine_fail("%s", err.text);
    }
    if (config_finish(&daemon->config, &err) < 0)
        machine_fail("%s", err.text);
}

static bool open_driver(struct daemon *daemon)
{
    struct node *node = daemon->node;
    struct error err;
    struct driver_params params = {.config = &daemon->config,
                                   .hooks = {.error = {on_error, daemon}, .log = {on_log, daemon}},
                                   .has_manual_workers = true};
    struct successor successor;
    machine.running->interruptible = daemon->takes_over;
    startup_open(&successor, &params, &(struct successor_params){.takes_over = daemon->takes_over},
                 &err);
    daemon->driver = successor.driver;
    machine.running->interruptible = false;
    if (!daemon->driver) {
        NOTE("does not start: %s", err.text);
        if (!daemon->may_give_up && !world.calls_may_fail)
            machine_fail("does not start: %s", err.text);
        return false;
    }

    node->take_overs += successor.kind == START_TAKE_OVER;
    node->recoveries += successor.kind == START_RECOVERY;
    if (node_is_running(node))
        machine_fail("is in charge while another driver still runs");
    node->daemon = daemon;
    audit_start(node, successor.kind == START_COLD);
    startup_complete(&successor);
    return true;
}

static enum hand_over_result serve(struct daemon *daemon)
{
    struct hand_over hand_over;
    struct error err;
    atomic_store(&daemon->driver->is_stopping, false);
    hand_over_listen(&hand_over, daemon->driver);
    hand_over_watch(&hand_over);
    daemon_serve(daemon);

    machine.running->interruptible = true;
    enum hand_over_result result = hand_over_serve(&hand_over, &err);
    machine.running->interruptible = false;
    if (result != HAND_OVER_NOBODY)
        NOTE("hand-over: %s", result == HAND_OVER_DONE ? "done" : err.text);
    return result;
}

static void run_daemon(void *argument)
{
    struct daemon *daemon = argument;
    configure(daemon);
    struct error err;
    if (daemon->node->prints && hooks_spool_to(&daemon->output, OS_STDOUT, &err) < 0)
        NOTE("has no output: %s", err.text);
    if (open_driver(daemon)) {
        enum hand_over_result result;
        while ((result = serve(daemon)) == HAND_OVER_ABANDONED) {
        }
        (result == HAND_OVER_NOBODY ? driver_close : driver_detach)(daemon->driver);
    }
    hooks_close(&daemon->output, NEVER_NS);
    config_free(&daemon->config);
    process_exit(&daemon->process);
}

struct daemon *node_launch(struct node *node, bool takes_over)
{
    struct daemon *daemon = node->daemons;
    while (daemon->process.alive || daemon == node->daemon)
        daemon++;
    *daemon = (struct daemon){.node = node, .takes_over = takes_over};
    node->stopping = false;
    process_start(&daemon->process, node->host);
    task_start(&daemon->process, phrase("conductor%d", node->host->index), run_daemon, daemon);
    return daemon;
}

int node_daemon_count(const struct node *node)
{
    int count = 0;
    for (int i = 0; i < DAEMONS_PER_NODE; i++)
        count += node->daemons[i].process.alive;
    return count;
}
