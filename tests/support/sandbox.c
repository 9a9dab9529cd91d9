#include "support/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/expect.h"

#define HOSTS "/dev/shm/hosts"

bool file_write(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    return close(fd) == 0 && written;
}

const char *file_read(const char *path)
{
    static char text[256 * KIB];
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

int directory_count(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return 0;
    int count = 0;
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

bool sandbox_run(const char *command)
{
    char line[256];
    char *words[32] = {0};
    char *rest = line;
    pid_t pid = 0;
    int status = 0;

    snprintf(line, sizeof line, "%s", command);
    for (size_t i = 0; rest && i + 1 < COUNT_OF(words); i++)
        words[i] = strsep(&rest, " ");
    return posix_spawnp(&pid, line, NULL, NULL, words, environ) == 0 &&
           waitpid(pid, &status, 0) == pid && status == 0;
}

bool sandbox_ip(const char *arguments)
{
    char command[256];
    snprintf(command, sizeof command, "ip %s", arguments);
    return sandbox_run(command);
}

/* An ordinary user gets the privileges as root of a new user namespace. */
static bool enter_namespaces(void)
{
    const char *uid_map = format("0 %u 1", geteuid());
    const char *gid_map = format("0 %u 1", getegid());

    if (unshare(CLONE_NEWNET | CLONE_NEWNS) == 0)
        return true;
    return unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS) == 0 &&
           file_write("/proc/self/setgroups", "deny") &&
           file_write("/proc/self/uid_map", uid_map) && file_write("/proc/self/gid_map", gid_map);
}

static bool cover(const char *path, const char *own_path, const char *text)
{
    return file_write(own_path, text) && mount(own_path, path, NULL, MS_BIND, NULL) == 0;
}

/* The size is only a ceiling. It is high so that no default is shrunk to fit. */
static bool make_files(void)
{
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=16g,nr_inodes=0") == 0 &&
           cover("/etc/nsswitch.conf", "/dev/shm/nsswitch", "passwd: files\nhosts: files\n") &&
           cover("/etc/hosts", HOSTS, "127.0.0.1 localhost\n");
}

static bool make_network(void)
{
    return sandbox_ip("link set lo up multicast on") &&
           sandbox_ip("route add 224.0.0.0/4 dev lo") &&
           sandbox_ip("link add " SANDBOX_INTERFACE " type veth peer name far-end") &&
           sandbox_ip("link set far-end addrgenmode none up") &&
           sandbox_ip("link set " SANDBOX_INTERFACE " addrgenmode none up") &&
           sandbox_ip("address add " SANDBOX_IPV4 "/24 dev " SANDBOX_INTERFACE) &&
           sandbox_ip("address add " SANDBOX_IPV6 "/64 nodad dev " SANDBOX_INTERFACE);
}

bool sandbox_enter(void)
{
    if (!enter_namespaces() || !make_files()) {
        printf("SKIPPED: no private network and mounts (%s); run as root or allow user "
               "namespaces\n",
               strerror(errno));
        return false;
    }
    if (!make_network()) {
        printf("SKIPPED: cannot set up a private network; it needs iproute2, veth and IPv6\n");
        return false;
    }
    return true;
}

void sandbox_set_hosts(const char *lines)
{
    /* Padded and written in place, so that a look-up never meets an empty file. */
    const char *text = format("127.0.0.1 localhost\n%-900s\n", lines);
    int fd = open(HOSTS, O_WRONLY | O_CLOEXEC);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

const char *sandbox_mount(int64_t capacity)
{
    static char path[64];
    static int count;

    snprintf(path, sizeof path, "/dev/shm/volume-%d", ++count);
    assert_return_code(mkdir(path, 0755), errno);
    assert_return_code(mount("tmpfs", path, "tmpfs", 0, format("size=%jd", (intmax_t)capacity)),
                       errno);
    return path;
}
