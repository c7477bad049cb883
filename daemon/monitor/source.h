/* The health of something that is sampled. Its values are shown only while they are fresh. */
#pragma once

#include "common/error.h"

struct source {
	uint64_t sampled; /* when it last worked; 0 if never */
	uint64_t excused; /* when it was last left unread on purpose */
	uint64_t errors;
	bool failing;
	char cause[200]; /* of the last failure */
};

void source_worked(struct source *source, const char *name);

/* Logs only the first of a row of failures. */
void source_failed(struct source *source, const char *name, const char *cause);

bool source_is_fresh(const struct source *source, uint64_t interval);
