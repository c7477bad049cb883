/* What hosts compare to tell whether they run on the same configuration. */
#pragma once

#include "config/config.h"

struct config_hash {
	char text[13];
};

/*
 * Of what the file means, and of the hosts. It leaves out what rightly differs from host to host:
 * self, addresses, URLs and the names of files. A key at its default does not count, so a release
 * that adds one keeps the hash.
 */
struct config_hash config_hash(const struct config *config);
