/* The seconds of one subject that are in memory: the last ten minutes, and up to an hour unsaved.
 */
#pragma once

#include "watch/resample.h"

#define RECENT (10 * MINUTE)
#define MAX_UNSAVED HOUR

struct recorded_block {
	struct block block;
	bool changed; /* since it was last taken to be saved */
	bool saving;
};

/* Starts zeroed, but for @kind. Times are of the wall clock. */
struct recording {
	enum timeseries_kind kind;
	LIST_OF(struct recorded_block) blocks; /* in the order in which they were begun */
};

/*
 * Intervals may come in any order. One counts for each second whose middle it covers, or else for
 * the second of its own middle, so those that adjoin leave no gap and a spike is not smeared.
 */
void recording_add(struct recording *recording, uint64_t from, uint64_t to,
		   const struct observation *observations);

/* Appends copies of the blocks that have changed. Conclude before taking more. */
void recording_take_changes(struct recording *recording, struct blocks *copies);
void recording_conclude_save(struct recording *recording, bool saved);

/* Appends copies of the blocks that overlap @window. */
void recording_copy(const struct recording *recording, struct time_window window,
		    struct blocks *copies);

/* Frees the blocks that are saved and no longer recent. */
void recording_trim(struct recording *recording, uint64_t now);
void recording_free(struct recording *recording);
