/* replace.h: puts a new driver process in the place of one under test, beneath its clients. */
#pragma once

#include "support/system.h"

#include <sys/wait.h>

enum how { LIVE, KILLED };

#define TAKE_OVER(driver, ...) \
    (&(struct skuad_options){  \
        .dir = (driver)->dir, .arguments = {"--take-over"}, .settings = {__VA_ARGS__}})

static inline void die(struct skuad *driver, int signal)
{
    kill(driver->pid, signal);
    assert_int_equal(waitpid(driver->pid, NULL, 0), driver->pid);
    driver->pid = 0;
}

/* Afterwards `driver` is the new process, with the clients of the old. */
static inline void replace(struct skuad *driver, enum how how, const struct skuad_options *options)
{
    if (how == KILLED && driver->pid > 0)
        die(driver, SIGKILL);
    struct skuad *other = skuad_spawn(options);
    AWAIT(skuad_said(other, "is ready"));
    assert_true(skuad_said(other, how == LIVE ? "took over from" : "recovered the state"));

    struct skuad old = *driver;
    driver->pid = other->pid;
    memcpy(driver->output_path, other->output_path, sizeof old.output_path);
    memcpy(driver->error_path, other->error_path, sizeof old.error_path);
    other->pid = old.pid;
    memcpy(other->error_path, old.error_path, sizeof old.error_path);
    if (how == LIVE)
        assert_int_equal(skuad_await_exit(other), 0);
    assert_int_equal(driver->cnc.header->pid, driver->pid);
}

static inline void assert_undisturbed(const struct reader *reader)
{
    assert_int_equal(reader->images_gained, 1);
    assert_int_equal(reader->images_lost, 0);
}
