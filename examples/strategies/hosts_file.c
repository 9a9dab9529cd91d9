/* A name resolver that reads a file with a name and a host on each line. The file is read at each
 * look-up, so a deployment can move a service by rewriting it. Other names go to the system.
 *
 *     aeron.name.resolver.supplier=file
 *     aeron.name.resolver.init.args=/etc/services.txt */
#include <skua/strategy.h>

#include <stdio.h>
#include <string.h>

static const char *check_file(void *state, const struct skua_resolver_params *params)
{
    (void)state;
    FILE *file = fopen(params->args, "re");
    if (!file)
        return "set aeron.name.resolver.init.args to a file that the driver can read";
    fclose(file);
    return NULL;
}

/* Reading can block, so this is `look_up`, which runs on a worker, and not `resolve`. */
static bool look_up(const struct skua_resolver_params *params, char host[SKUA_HOST_CAPACITY])
{
    FILE *file = fopen(params->args, "re");
    if (!file)
        return false;
    char line[1024], name[SKUA_HOST_CAPACITY], answer[SKUA_HOST_CAPACITY];
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "%255s %255s", name, answer) == 2 && strcmp(name, host) == 0) {
            memcpy(host, answer, sizeof answer);
            break;
        }
    }
    fclose(file);
    return true;
}

static const struct skua_name_resolver from_file = {
    .header = SKUA_STRATEGY_HEADER(struct skua_name_resolver, SKUA_STRATEGY_NAME_RESOLVER, "file"),
    .look_up = look_up,
    .open = check_file,
};

const struct skua_strategy *const skua_strategies[] = {&from_file.header, NULL};
