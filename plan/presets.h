/* Requests that are asked for often. What a request says itself comes first. */
#pragma once

#include "common/error.h"

struct preset {
	const char *name;
	const char *fields; /* JSON */
	bool rates_follow_link;
	const char *help;
};

/* Ends with a NULL name. */
extern const struct preset presets[];

const struct preset *preset_find(const char *name, struct error *error);
