/* The keys of the config file, other than the settings. Each table ends with a NULL name. */
#pragma once

#include "config/config.h"

struct key {
	const char *name;
	int (*parse)(const char *text, void *member, struct error *error);
	size_t offset;
	const char *initial; /* parsed when the key is absent, if not NULL */
	const char *help;
};

extern const struct key daemon_keys[];   /* into struct config */
extern const struct key fleet_keys[];    /* into struct fleet_config */
extern const struct key path_keys[];     /* into struct path_config */
extern const struct key schedule_keys[]; /* into struct schedule_config */

const struct key *key_find(const struct key *keys, const char *name);
int key_parse(const struct key *key, const char *text, void *target, struct error *error);
void keys_set_initial(const struct key *keys, void *target);
