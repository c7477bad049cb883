/* One end of a path, as the daemon reaches it: a worker, and the scoreboard that it counts on. */
#pragma once

#include "common/tally.h"
#include "daemon/paths/child.h"

struct end {
	struct child *worker;     /* NULL while there is none */
	struct scoreboard *board; /* outlives the worker, until the end is closed */
	unsigned int streams;     /* of the run on the board */
};

int end_open(struct end *end, enum transport transport, const char *netns,
	     struct child_listener *listener, struct error *error);
void end_close(struct end *end);

/* Between runs, when no thread is counting. */
void end_reset(struct end *end, unsigned int streams);

/* As of now. An end that is closed has counted nothing. */
uint64_t end_count(const struct end *end, unsigned int stream, enum count kind);
void end_add_tally(const struct end *end, struct tally *total);
void end_add_round_trips(const struct end *end, struct histogram *total);
