/* Finds what a misspelt word was meant to be. */
#pragma once

#include "common/error.h"

/* Start with only @word set, and offer every valid spelling. */
struct spelling {
	const char *word;
	const char *nearest;
	size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *valid);

/* Sets "@complaint; the nearest is 'x'" and returns -EINVAL. */
int spelling_refuse(const struct spelling *spelling, const char *complaint, struct error *error);
