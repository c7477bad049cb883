/* The keys of a DPDK path, and the arguments for DPDK's EAL that follow from them. */
#pragma once

#include "config/config.h"

/* A PCI address or a virtual device, either with options after commas. */
int dpdk_parse_device(const char *text, struct end_config *end, struct error *error);
int dpdk_parse_arguments(const char *text, struct path_config *path, struct error *error);

/* @path is the last of @config's. Blames a key. */
int dpdk_check_path(const struct config *config, const struct path_config *path,
		    struct error *error);

/* For one end's worker. @daemon keeps the names apart from those of another daemon. */
void dpdk_eal_arguments(struct names *words, const struct path_config *path, enum role role,
			const struct settings *settings, uint64_t daemon);

/* A port is set up once in a worker's life, and serves all settings that are alike in this. */
bool dpdk_same_port(const struct path_config *path, const struct settings *a,
		    const struct settings *b);
