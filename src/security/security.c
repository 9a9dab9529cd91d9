#include "security/security.h"

#include "base/bits.h"
#include "base/text.h"
#include "os/file.h"
#include "os/process.h"

enum { MAX_PEERS_LENGTH = 16 * MIB, ANY_RIGHT_OF_OTHERS = 077, WRITING_BY_OTHERS = 022 };

static bool lies_in(const char *path, const char *directory)
{
    char file[OS_PATH_CAPACITY], folder[OS_PATH_CAPACITY];
    struct error missing;
    return os_path_resolve(path, file, &missing) == 0 &&
           os_path_resolve(directory, folder, &missing) == 0 && text_starts_with(file, folder) &&
           file[strlen(folder)] == '/';
}

/* `setting` is the field that names the file. */
static int check_file(const struct config *config, const char *const *setting,
                      const char *directory, uint32_t forbidden_mode, struct error *err)
{
    struct os_file_info file;
    if (os_file_describe(*setting, true, &file, err) < 0)
        return -1;
    if (file.kind != OS_FILE_REGULAR)
        return config_refuse(config, setting, err, "there is no such file%s",
                             setting == &config->security_key ? "; make one with `skua key FILE`"
                                                              : "");
    if (lies_in(*setting, directory))
        return config_refuse(config, setting, err,
                             "clients can reach what lies in aeron.dir; move the file out of %s",
                             directory);
    if (file.uid != 0 && file.uid != os_uid())
        return config_refuse(
            config, setting, err,
            "the file belongs to another user; give it to the driver's user or to root");
    if (file.mode & forbidden_mode)
        return config_refuse(config, setting, err,
                             forbidden_mode == ANY_RIGHT_OF_OTHERS
                                 ? "other users can get at the key; run chmod 600 on it"
                                 : "other users can change the list; run chmod go-w on it");
    return 0;
}

struct peers_edition *peers_edition_hold(struct peers_edition *edition)
{
    atomic_fetch_add(&edition->holder_count, 1);
    return edition;
}

void peers_edition_release(struct peers_edition *edition)
{
    while (edition && atomic_fetch_sub(&edition->holder_count, 1) == 1) {
        struct peers_edition *next = atomic_load(&edition->next);
        peer_list_free(&edition->list);
        free(edition);
        edition = next;
    }
}

void security_set_peers(struct security *security, struct peer_list list)
{
    struct peers_edition *previous = security->peers, *edition = NEW(struct peers_edition);
    edition->list = list;
    peer_list_add_self(&edition->list, &security->fingerprint);
    security->peers = peers_edition_hold(edition);
    if (previous)
        atomic_store(&previous->next, peers_edition_hold(edition));
    peers_edition_release(previous);
}

int security_reload_peers(struct security *security, const struct config *config,
                          const char *directory, struct error *err)
{
    char *text;
    size_t length;
    if (check_file(config, &config->security_peers, directory, WRITING_BY_OTHERS, err) < 0 ||
        os_file_read(config->security_peers, MAX_PEERS_LENGTH, &text, &length, err) < 0)
        return -1;
    struct peer_list list = {0};
    int rc = peer_list_parse(&list, text, length, config->security_peers, err);
    free(text);
    if (rc == 0)
        security_set_peers(security, list);
    else
        peer_list_free(&list);
    return rc;
}

int security_open(struct security **security, const struct config *config, const char *directory,
                  struct error *err)
{
    *security = NULL;
    if (config->security_mode == SECURITY_OFF)
        return 0;
    if (check_file(config, &config->security_key, directory, ANY_RIGHT_OF_OTHERS, err) < 0)
        return -1;

    os_forbid_core_dumps();
    if (config->security_openssl_only)
        os_aead_keep_to_openssl();
    struct security *opened = NEW(struct security);
    opened->mode = config->security_mode;
    opened->identity = os_identity_load(config->security_key, err);
    if (opened->identity)
        os_identity_fingerprint(opened->identity, opened->fingerprint.bytes);
    if (!opened->identity || security_reload_peers(opened, config, directory, err) < 0) {
        security_close(opened);
        return -1;
    }
    *security = opened;
    return 0;
}

void security_close(struct security *security)
{
    if (!security)
        return;
    os_identity_free(security->identity);
    peers_edition_release(security->peers);
    free(security);
}
