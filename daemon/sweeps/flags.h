/* What can be wrong with a number, and how much that matters. */
#pragma once

#include "common/json.h"

/* From best to worst. */
enum status { STATUS_VALID, STATUS_SUSPECT, STATUS_INVALID, STATUS_FAILED, STATUS_COUNT };

extern const char *const status_names[STATUS_COUNT];

enum flag { FLAG_CORRUPT, FLAG_SHARED_CORE, FLAG_FEW_MESSAGES, FLAG_MISSED_RATE, FLAG_COUNT };

struct flag_facts {
	const char *name;
	enum status status;
	const char *meaning;
};

extern const struct flag_facts flag_table[FLAG_COUNT];

/* A set of flags has one bit for each. */
enum status flags_status(unsigned int flags);
json_object *flags_to_json(unsigned int flags);
unsigned int flags_from_json(json_object *names);
