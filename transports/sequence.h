/*
 * Sorts one flow's arrivals into fresh, reordered, late and duplicate, and finds its losses.
 *
 * It remembers the gaps and not the messages, so the cost of traffic in order is one comparison per
 * run of messages, and the window is as wide at 20 Mpps as at 20 pps. A gap is no loss until it is
 * settled: until the sender's count says that those messages have had time enough to arrive.
 */
#pragma once

#include "common/tally.h"

#define SEQUENCE_GAPS 4096 /* for all of a thread's flows */

struct gap {
	uint64_t first, end;
};

struct sequence {
	struct tally *tally;
	uint64_t next;      /* one past the highest number seen or settled */
	uint64_t settled;   /* what is missing below this has been counted as lost */
	uint64_t forgotten; /* gaps below this had to make room for newer ones */
	uint64_t missing;   /* counted as lost, and not turned up since */
	unsigned int oldest, gaps, room;
	struct gap *ring;
};

uint64_t sequence_accept_out_of_order(struct sequence *sequence, uint64_t first, uint64_t count);

/* Takes in @count consecutive numbers. Returns how many of them were no duplicates. */
static inline uint64_t sequence_accept(struct sequence *sequence, uint64_t first, uint64_t count)
{
	if (first != sequence->next)
		return sequence_accept_out_of_order(sequence, first, count);
	sequence->next += count;
	return count;
}

/* Counts as lost every number below @limit that is still missing. */
void sequence_settle(struct sequence *sequence, uint64_t limit);
