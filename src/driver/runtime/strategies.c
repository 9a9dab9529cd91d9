#include "driver/runtime/strategies.h"

#include "config/carry_over.h"
#include "config/chars.h"
#include "driver/names/names.h"
#include "driver/runtime/idle_strategy.h"
#include "os/file.h"
#include "os/library.h"
#include "os/process.h"

enum { WRITABLE_BY_OTHERS = 022, STICKY = 01000, ROOT_UID = 0 };

int strategies_add_built_in(struct config *config, struct error *err)
{
    if (idle_strategies_register(&config->strategies, err) < 0)
        return -1;
    return names_register_resolvers(&config->strategies, err);
}

int strategies_add(struct config *config, const struct skua_strategy *strategy, struct error *err)
{
    /* The built-in ones go first, so that none of their names can be taken. */
    if (strategies_add_built_in(config, err) < 0)
        return -1;
    if (strategy->name && config_is_stock_strategy_name(strategy->kind, strategy->name))
        return error_set(err, 0, "there is a strategy named %s already; choose another name",
                         strategy->name);
    return registry_add(&config->strategies, strategy, err);
}

/* ---- Shared libraries. ---- */

static int check_step(const char *step, struct error *err)
{
    struct os_file_info info;
    if (os_file_describe(step, false, &info, err) < 0)
        return -1;
    if (info.uid != ROOT_UID && info.uid != os_uid())
        return error_set(
            err, 0, "%s belongs to another user (uid %u); give it to root or to the driver's user",
            step, info.uid);
    /* A link's own mode means nothing. In a sticky folder, such as /tmp, others can add names but
     * cannot replace ours. */
    bool is_exempt =
        info.kind == OS_FILE_SYMLINK || (info.kind == OS_FILE_DIRECTORY && (info.mode & STICKY));
    if ((info.mode & WRITABLE_BY_OTHERS) && !is_exempt)
        return error_set(err, 0, "other users can write %s; run chmod go-w on it", step);
    return 0;
}

/* Whoever can write a library, or a folder on the way to it, can run code as the driver. */
static int check_way(const char *path, struct error *err)
{
    char step[OS_PATH_CAPACITY];
    for (size_t end = 0; path[end += strspn(path + end, "/")];) {
        end += strcspn(path + end, "/");
        memcpy(step, path, end);
        step[end] = '\0';
        if (check_step(step, err) < 0)
            return -1;
    }
    return 0;
}

static int load_library(struct config *config, struct chars name, struct error *err)
{
    char path[OS_PATH_CAPACITY], resolved[OS_PATH_CAPACITY];
    /* A successor keeps this setting, and may start in another working directory. */
    if (!chars_copy(name, path, sizeof path) || path[0] != '/')
        return error_set(err, 0, "give the library %.*s by its absolute path", CHARS_QUOTE(name));
    if (os_path_resolve(path, resolved, err) < 0 || check_way(path, err) < 0 ||
        check_way(resolved, err) < 0)
        return -1;
    const struct skua_strategy *const *tables = os_library_symbol(resolved, "skua_strategies", err);
    if (!tables)
        return -1;
    for (; *tables; tables++) {
        if (strategies_add(config, *tables, err) < 0)
            return -1;
    }
    return 0;
}

int strategies_finish_config(struct config *config, struct error *err)
{
    const char *const *setting = &config->strategy_libraries;
    for (struct chars rest = chars_of(config_given_text(config, setting)); rest.at;) {
        struct chars name = chars_trim(chars_cut(&rest, ','));
        struct error cause;
        if (name.length > 0 && load_library(config, name, &cause) < 0)
            return config_refuse(config, setting, err, "%s", cause.text);
    }
    /* A process may have a working directory that it cannot reach by name, as after `sudo -u` from
     * somebody's home. Its paths then stay relative, since only so do they work. */
    char working_directory[OS_PATH_CAPACITY], reached[OS_PATH_CAPACITY];
    struct error ignored;
    if (os_path_resolve(".", working_directory, &ignored) == 0 &&
        os_path_resolve(working_directory, reached, &ignored) == 0)
        config_make_paths_absolute(config, working_directory);
    return config_finish(config, err);
}
