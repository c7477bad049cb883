/*
 * The key "devices": a section that stands for a path on each device that matches. What a file
 * means does not depend on the host until devices_look() has been called.
 */
#pragma once

#include "config/config.h"

int devices_parse(const char *text, void *member, struct error *error);

/* Blames a key. */
int devices_check_section(const struct path_config *section, struct error *error);

/*
 * Lists the host's devices, and returns whether one is new. If so, the config has new paths in
 * place of the old. A device that has gone keeps its path, which then fails and says why.
 */
bool devices_look(struct config *config);

/* A section that has no devices is its own one path. Fails for that, and says why. */
int devices_check_path(const struct path_config *path, struct error *error);

/* The device that would make a path of that name, if this host had it; NULL if none would. */
const char *devices_lacking(const struct config *config, const char *name);

/* Whether the glob names @path or its section, or may name a path that it has on another host. */
bool path_is_named_by(const struct path_config *path, const char *glob);
