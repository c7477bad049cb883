/*
 * What the notes of a trial or a cell are about. Notes differ in their figures from cell to cell,
 * so a report groups them by cause. Every flag is one.
 */
#pragma once

#include "results/flags.h"

enum cause {
	CAUSE_UNWATCHED = FLAG_COUNT,
	CAUSE_TASKS_HIDDEN,
	CAUSE_STOLEN_TIME,
	CAUSE_UNLIKE_CPUS,
	CAUSE_SHARED_NODE,
	CAUSE_SOCKET_OVERFLOW,
	CAUSE_ECHOES_LOST,
	CAUSE_RECEIVER_NAPS,
	CAUSE_NO_STEERING,
	CAUSE_INTERRUPT_CPU,
	CAUSE_GPU_THROTTLED,
	CAUSE_FAR_GPU,
	CAUSE_STAGED,
	CAUSE_WIRE_UNKNOWN,
	CAUSE_FEC_MARGIN,
	CAUSE_PAUSE_FRAMES,
	CAUSE_ALLOWANCE,
	CAUSE_PCIE_ERRORS,
	CAUSE_SLOW_SLOT,
	CAUSE_RDMA_ERRORS,
	CAUSE_STUCK_COUNTER,
	CAUSE_SPEED_UNKNOWN,
	CAUSE_EXCESS_TRAFFIC,
	CAUSE_NO_LOSS_FOUND,
	CAUSE_ALWAYS_LOSSY,
	CAUSE_COUNT
};

struct cause_facts {
	const char *name;   /* NULL for a flag, which has its own */
	bool of_route;      /* it lies with one route, where the others lie with a host */
	const char *remedy; /* what to do */
};

extern const struct cause_facts cause_table[CAUSE_COUNT];

/* A @cause is an enum flag or an enum cause. */
const char *cause_name(unsigned int cause);

/* NULL if there is none of that name. */
const struct cause_facts *cause_find(const char *name);

/* Sentences that explain a result. Starts zeroed. */
struct note {
	char *text;
	unsigned int cause; /* CAUSE_COUNT if it has none, as in older results */
};

struct notes {
	size_t count;
	struct note *item;
};

/* Leaves out a @text that is there already. */
void notes_add(struct notes *notes, unsigned int cause, const char *text);
void notes_free(struct notes *notes);
