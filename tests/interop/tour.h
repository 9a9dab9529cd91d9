/* tour.h: the calls of libskua that look into a stream, on whichever driver is in `directory`. */
#pragma once

/* Ends the process with 1 if any answer is wrong. */
void tour(const char *directory, const char *channel);
