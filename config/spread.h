/* Picks the peers of "spread:N". Every host must pick alike, in every release. */
#pragma once

#include "common/file.h"

/* Appends @count of the other @hosts, or all of them if they are fewer. */
void spread_peers(const struct names *hosts, size_t own, size_t count, struct names *peers);
