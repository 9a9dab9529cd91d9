/* Starts an embedded driver that seals, with the files host.key and peers, or prints why not. */
#include <skua/driver.h>

#include <stdio.h>

int main(void)
{
    struct skua_driver *driver = skua_driver_new();
    skua_driver_set(driver, "aeron.dir", "sealed-driver");
    skua_driver_set(driver, "skua.security.key", "host.key");
    skua_driver_set(driver, "skua.security.peers", "peers");
    int rc = skua_driver_start(driver);
    puts(skua_driver_error(driver));
    skua_driver_close(driver);
    return rc < 0;
}
