/*
 * A flow joins one sending thread to one receiving thread, and has a source port and sequence
 * numbers of its own. An end's thread t has the flows t, t + threads and so on. A sender gives its
 * flows turns of one length, so where none gives up a turn, its one count tells what went to each.
 */
#pragma once

#include "common/util.h"

/* One thread's flows. */
struct share {
	unsigned int first, step, count;
};

static inline struct share share_of(unsigned int thread, unsigned int threads, unsigned int flows)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is always a thread */
	return (struct share){ thread, threads, howmany(flows - thread, threads) };
}

/* @turn says which of the thread's flows. */
static inline unsigned int share_flow(struct share share, unsigned int turn)
{
	return share.first + turn * share.step;
}

/* The inverse; share.count or more for a flow that is not the thread's. */
static inline unsigned int share_turn(struct share share, unsigned int flow)
{
	return flow % share.step == share.first ? flow / share.step : share.count;
}

/* How many of the sender's first @messages went to one of its flows, at @block in a turn. */
static inline uint64_t share_dealt(struct share share, uint64_t block, unsigned int turn,
				   uint64_t messages)
{
	uint64_t round = share.count * block, rest = messages % round;

	return messages / round * block + MIN(rest - MIN(rest, turn * block), block);
}
