/* Blocks of any tiers, brought to one length of step: to be shown, or to be thinned. */
#pragma once

#include "watch/timeseries.h"

/* A little over an hour of seconds. */
#define MAX_POINTS 4000

/* Times are of the wall clock. */
struct time_window {
	uint64_t since, until;
};

/* Equal steps, each of which starts at a multiple of its length. */
struct resampled {
	enum timeseries_kind kind;
	uint64_t start, step;
	size_t count;
	struct observation *column[MAX_MEASURES]; /* NULL for a measure with no value */
};

/*
 * With the shortest round step that @blocks allow and that gives at most @points, which is 2 or
 * more. With 0, that is MAX_POINTS of seconds, or 1,500 of longer steps. Beyond @now, the steps go
 * only as far as the values do.
 */
struct resampled resample(enum timeseries_kind kind, const struct blocks *blocks,
			  struct time_window window, uint64_t now, size_t points);
void resampled_free(struct resampled *resampled);

/* The members of a JSON object, without its braces. */
void resampled_write(const struct resampled *resampled, struct text *json);

/* Adds to @coarse what @blocks have in its span. */
void block_absorb(struct block *coarse, const struct blocks *blocks);
