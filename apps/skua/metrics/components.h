/* components.h: the counters that Aeron's Archive and Cluster keep in the driver, as metrics. */
#pragma once

#include <stdio.h>

void write_components(FILE *out, const char *directory);
