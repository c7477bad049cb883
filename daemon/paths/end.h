/* One end of a path, here or at a peer: a worker, and the scoreboard that it counts on. */
#pragma once

#include "daemon/peer_client/remote.h"

struct end {
	struct child *worker;        /* NULL while there is none here */
	struct remote *remote;       /* likewise, at a peer */
	struct scoreboard *board;    /* outlives the worker, until the end is closed */
	unsigned int streams, flows; /* of the run on the board */
	bool shared;                 /* its worker has other ends too */
	bool was_warm;               /* in this worker */
};

/*
 * Whether so many other ends have a worker each that this one should not, if it can share. One that
 * was warm stays where it is, or the workers of another's trial would displace it.
 */
bool end_should_share(const struct end *end);

int end_open(struct end *end, enum transport transport, const char *netns, bool shared,
	     struct child_listener *listener, struct error *error);
int end_open_remote(struct end *end, const char *peer, struct child_listener *listener,
		    struct error *error);
void end_close(struct end *end);

static inline bool end_is_open(const struct end *end)
{
	return end->worker || end->remote;
}

/* Takes over @request. */
void end_ask(struct end *end, enum op op, json_object *request);

/* Between runs, when no thread is counting. */
void end_reset(struct end *end, unsigned int streams, unsigned int flows);

/* As of end_clock(). An end that is closed has counted nothing. */
uint64_t end_count(const struct end *end, unsigned int stream, enum count kind);
struct flow_score end_flow(const struct end *end, unsigned int flow);
void end_add_tally(const struct end *end, struct tally *total);
void end_add_round_trips(const struct end *end, struct histogram *total);
void end_add_delays(const struct end *end, struct delays *total);

/* @now or, for an end at a peer, that host's clock when it last counted. */
uint64_t end_clock(const struct end *end, uint64_t now);
