/* What can be wrong with a number, and how much that matters. */
#pragma once

#include "common/json.h"
#include "common/text.h"

/* From best to worst. */
enum status { STATUS_VALID, STATUS_SUSPECT, STATUS_INVALID, STATUS_FAILED, STATUS_COUNT };

extern const char *const status_names[STATUS_COUNT];

enum flag {
	/* The number is no measurement of the link that was meant. */
	FLAG_NOT_CROSSED,
	FLAG_OVER_LINE_RATE,
	FLAG_WRONG_LINK_SPEED,
	FLAG_CORRUPT,
	/* The host got in the way. */
	FLAG_CONTENDED,
	FLAG_SHARED_CORE,
	FLAG_FOREIGN_TRAFFIC,
	FLAG_GPU_SHARED,
	FLAG_FEW_MESSAGES,
	FLAG_CPU_THROTTLED,
	/* The link did. */
	FLAG_LINK_FLAP,
	FLAG_LINK_ERRORS,
	FLAG_MISSED_RATE,
	FLAG_STALLED,
	/* The GPU did. */
	FLAG_GPU_BEHIND,
	/* Of a cell: its trials disagree. */
	FLAG_UNSTABLE,
	FLAG_BIMODAL,
	FLAG_COUNT
};

/* What may well be gone at a second try. */
#define FLAGS_OF_DISTURBANCE                                                                       \
	(1U << FLAG_CONTENDED | 1U << FLAG_FOREIGN_TRAFFIC | 1U << FLAG_GPU_SHARED)

#define FLAGS_OF_HOST                                                                              \
	(FLAGS_OF_DISTURBANCE | 1U << FLAG_SHARED_CORE | 1U << FLAG_FEW_MESSAGES |                 \
	 1U << FLAG_CPU_THROTTLED)

struct flag_facts {
	const char *name;
	enum status status;
	const char *meaning;
};

extern const struct flag_facts flag_table[FLAG_COUNT];

/* A set of flags has one bit for each. */
enum status flags_status(unsigned int flags);

/* Appends "contended, unstable". */
void flags_describe(unsigned int flags, struct text *text);

unsigned int flags_from_json(json_object *names);
