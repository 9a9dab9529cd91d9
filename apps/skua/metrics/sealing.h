/* sealing.h: the metrics of a driver that seals. Private to metrics/. */
#pragma once

#include <stdio.h>

/* Writes nothing for a driver that does not seal. */
void write_sealing_metrics(FILE *out, const char *directory);
