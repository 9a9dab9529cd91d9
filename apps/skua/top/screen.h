/* screen.h: draws a view in the terminal, and takes keys. The only user of ncurses.
 *
 * Threads: the main one. */
#pragma once

#include "top/view.h"

int screen_open(struct error *err);
void screen_close(void);

void screen_draw(const struct view *view);

/* Waits for a key and applies it to the view. Returns false if it says to quit. */
bool screen_take_key(struct view *view, int64_t timeout_ns);
