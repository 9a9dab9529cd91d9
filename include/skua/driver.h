/* skua/driver.h: the media driver inside an application.
 *
 *     struct skua_driver *driver = skua_driver_new();
 *     skua_driver_set(driver, "aeron.dir", "/dev/shm/my-app");
 *     if (skua_driver_start(driver) < 0)
 *         fprintf(stderr, "%s\n", skua_driver_error(driver));
 *     ...
 *     skua_driver_close(driver);
 *
 * The driver runs on threads of its own, unless aeron.threading.mode is INVOKER: then it runs only
 * inside skua_driver_do_work. Clients, in this process or another, connect through its directory.
 *
 * Call these functions from one thread at a time, except where noted. Those that can fail return 0
 * or a negative number, and leave the cause in skua_driver_error. Like skuad, the driver aborts the
 * process if malloc fails.
 *
 * While it runs, the driver has a handler for SIGBUS, so that a client which truncates a log cannot
 * end the process. A signal that is not about the driver's own mappings goes on to the handler that
 * was there before, or else ends the process as usual. skua_driver_close puts that handler back. */
#ifndef SKUA_DRIVER_H
#define SKUA_DRIVER_H

#include <skua/export.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct skua_driver;
struct skua_strategy;

/* A driver that has not started. Its settings are the defaults, then the AERON_* and SKUA_*
 * environment variables, then the calls below in the order in which they are made. */
SKUA_API struct skua_driver *skua_driver_new(void);

/* Sets one setting, by the name that skuad takes after -D. An empty value or NULL restores the
 * default. Values are checked by skua_driver_start. Fails for a name that is no setting, and once
 * the driver has started. */
SKUA_API int skua_driver_set(struct skua_driver *driver, const char *name, const char *value);

/* A setting's value as text, which is valid until the next call of this function. Once the driver
 * has started it is the value in force, with automatic lengths filled in. Before that it is what
 * was given, or the default. Returns NULL for a name that is no setting of the driver's. */
SKUA_API const char *skua_driver_get(struct skua_driver *driver, const char *name);

/* Adds a table from <skua/strategy.h>, by its header, so that settings and URIs can name it. Fails
 * if the table is malformed or its name is taken, and once the driver has started. */
SKUA_API int skua_driver_add_strategy(struct skua_driver *driver,
                                      const struct skua_strategy *strategy);

/* Reads settings from a properties file. */
SKUA_API int skua_driver_load(struct skua_driver *driver, const char *path);

/* Hooks are set before the start, and must not close the driver. The text is valid during the call.
 * The error and log hooks run on a thread of their own, and hold up no stream: what they fall 256
 * KiB behind with is dropped and counted. skua_driver_start and skua_driver_close wait for them. In
 * INVOKER mode they run inside your calls instead. */
typedef void skua_driver_hook(void *context, const char *text);

/* Called first on each thread that the driver starts, with its role: "conductor", "sender",
 * "receiver", "network" (those two together), "driver" (all three) or "worker". */
SKUA_API void skua_driver_on_thread_start(struct skua_driver *driver, skua_driver_hook *hook,
                                          void *context);

/* Called for each distinct error that goes into the error log. */
SKUA_API void skua_driver_on_error(struct skua_driver *driver, skua_driver_hook *hook,
                                   void *context);

/* Called for each line that skuad would print: the ready line, warnings, hints and errors. Without
 * this hook an embedded driver prints nothing. */
SKUA_API void skua_driver_on_log(struct skua_driver *driver, skua_driver_hook *hook, void *context);

/* Checks the settings, creates the directory and starts. If a driver has crashed there and its
 * clients in other processes are still waiting, it carries on with their streams instead. Clients
 * can connect when it returns. After a failure the settings can be changed and the start tried
 * again. */
SKUA_API int skua_driver_start(struct skua_driver *driver);

/* INVOKER mode: runs one duty cycle, and returns how much it did. Call it all the time: clients
 * give up on a driver that stays away for 10 s. Fails in any other mode. */
SKUA_API int skua_driver_do_work(struct skua_driver *driver);

/* INVOKER mode: applies aeron.shared.idle.strategy to the result of skua_driver_do_work (plus the
 * application's own work), waiting for at most a millisecond unless a sleep is configured. */
SKUA_API void skua_driver_idle(struct skua_driver *driver, int work_count);

/* Reads the file that skua.security.peers names again, and holds every later batch of datagrams to
 * it. A peer that has lost a right gets and sends nothing more under it, and the group keys that it
 * had are replaced. Other streams go on. If the file is wrong, the earlier list stays in force.
 * Fails before the start, and in a driver that does not seal. */
SKUA_API int skua_driver_reload_peers(struct skua_driver *driver);

/* True from the start until a client's terminate request is accepted; then the application should
 * close the driver. Any thread may ask. */
SKUA_API bool skua_driver_is_running(const struct skua_driver *driver);

/* The absolute path that clients connect to; NULL before the start. */
SKUA_API const char *skua_driver_directory(const struct skua_driver *driver);

/* Cause and remedy of the last failure; empty if there was none. */
SKUA_API const char *skua_driver_error(const struct skua_driver *driver);

/* Stops the driver in order, if it started, and frees it. Close its clients first. NULL is fine. */
SKUA_API void skua_driver_close(struct skua_driver *driver);

#ifdef __cplusplus
}
#endif

#endif
