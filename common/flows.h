/*
 * A flow joins one sending thread to one receiving thread, and has sequence numbers of its own.
 * There are as many flows as the end with more threads has threads, and an end's thread t has the
 * flows t, t + threads and so on. A sender with several flows deals its messages out in blocks, so
 * its one count tells how many went to each.
 */
#pragma once

#include "common/util.h"

#define FLOW_BLOCK 64

/* One thread's flows. */
struct share {
	unsigned int first, step, count;
};

struct flow_position {
	unsigned int turn; /* which of the thread's flows */
	uint64_t sequence;
	uint64_t room; /* messages from here to the end of the block */
};

static inline struct share share_of(unsigned int thread, unsigned int threads, unsigned int flows)
{
	return (struct share){ thread, threads, howmany(flows - thread, threads) };
}

static inline unsigned int share_flow(struct share share, unsigned int turn)
{
	return share.first + turn * share.step;
}

/* Where the sender's message number @message goes. */
static inline struct flow_position share_position(struct share share, uint64_t message)
{
	uint64_t block = message / FLOW_BLOCK, within = message % FLOW_BLOCK;

	if (share.count == 1)
		return (struct flow_position){ 0, message, UINT64_MAX };
	return (struct flow_position){ (unsigned int)(block % share.count),
				       block / share.count * FLOW_BLOCK + within,
				       FLOW_BLOCK - within };
}

/* The inverse of share_position(). */
static inline uint64_t share_message(struct share share, unsigned int turn, uint64_t sequence)
{
	return (sequence / FLOW_BLOCK * share.count + turn) * FLOW_BLOCK + sequence % FLOW_BLOCK;
}

/* How many of the sender's first @messages went to one of its flows. */
static inline uint64_t share_dealt(struct share share, unsigned int turn, uint64_t messages)
{
	uint64_t round = (uint64_t)share.count * FLOW_BLOCK, rest = messages % round;
	uint64_t before = (uint64_t)turn * FLOW_BLOCK;

	return messages / round * FLOW_BLOCK + MIN(rest - MIN(rest, before), FLOW_BLOCK);
}
