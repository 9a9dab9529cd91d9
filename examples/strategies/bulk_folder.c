/* A log factory that puts long logs in a folder of their own, such as a second tmpfs on another
 * NUMA node, so that bulk streams cannot take the others' storage. It also keeps every log out of
 * the driver's core dumps.
 *
 *     skua.log.factory=bulk-folder
 *     skua.log.factory.args=/mnt/bulk */
#include <skua/strategy.h>

#include <sys/mman.h>

#define BULK_TERM_LENGTH (1 << 20)

static const char *choose_folder(const struct skua_log_request *request)
{
    return request->term_length >= BULK_TERM_LENGTH ? request->args : NULL;
}

static const char *prepare(const struct skua_log_request *request, void *mapping)
{
    if (madvise(mapping, (size_t)request->length, MADV_DONTDUMP) < 0)
        return "it cannot be kept out of core dumps";
    return NULL;
}

static const struct skua_log_factory bulk_folder = {
    .header =
        SKUA_STRATEGY_HEADER(struct skua_log_factory, SKUA_STRATEGY_LOG_FACTORY, "bulk-folder"),
    .choose_folder = choose_folder,
    .prepare = prepare,
};

const struct skua_strategy *const skua_strategies[] = {&bulk_folder.header, NULL};
