#include "daemon/paths/end.h"

#include <string.h>
#include <sys/mman.h>

#include "daemon/paths/shared_workers.h"

/* A crash costs a shared worker all its paths, which is a poor trade while processes are few. */
#define FEW_WORKERS 16

static unsigned int own_workers;

static bool has_own_worker(const struct end *end)
{
	return end->worker && !end->shared;
}

bool end_should_share(const struct end *end)
{
	return end->was_warm ? end->shared : own_workers - has_own_worker(end) >= FEW_WORKERS;
}

int end_open(struct end *end, enum transport transport, const char *netns, bool shared,
	     struct child_listener *listener, struct error *error)
{
	void *board = NULL;

	end->worker = (shared ? shared_worker_join : child_start)(
		transports[transport].program, netns, &board, sizeof(*end->board), listener, error);
	end->board = board;
	end->shared = shared && end->worker;
	own_workers += has_own_worker(end);
	return end->worker ? 0 : -ECHILD;
}

int end_open_remote(struct end *end, const char *peer, struct child_listener *listener,
		    struct error *error)
{
	void *board = mmap(NULL, sizeof(*end->board), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	end->board = must(board == MAP_FAILED ? NULL : board);
	end->remote = remote_start(peer, end->board, listener, error);
	return end->remote ? 0 : -ENOENT;
}

void end_ask(struct end *end, enum op op, json_object *request)
{
	if (end->remote)
		remote_ask(end->remote, op, request);
	else
		child_ask(end->worker, op, request);
}

uint64_t end_clock(const struct end *end, uint64_t now)
{
	return end->remote ? remote_clock(end->remote) : now;
}

void end_close(struct end *end)
{
	remote_end(end->remote);
	own_workers -= has_own_worker(end);
	(end->shared ? shared_worker_leave : child_end)(end->worker);
	if (end->board)
		munmap(end->board, sizeof(*end->board));
	*end = (struct end){ 0 };
}

/* Reading a page of shared memory claims it, so a histogram is touched only if it is in use. */
static bool has_round_trips(const struct end *end, unsigned int stream)
{
	return counter_get(&end->board->stream[stream].rtt.sum);
}

void end_reset(struct end *end, unsigned int streams, unsigned int flows)
{
	for (unsigned int i = 0; i < end->streams; i++) {
		struct stream_score *score = &end->board->stream[i];

		memset(&score->tally, 0, sizeof(score->tally));
		memset(&score->delays, 0, sizeof(score->delays));
		if (has_round_trips(end, i))
			memset(&score->rtt, 0, sizeof(score->rtt));
	}
	memset(end->board->flow, 0, MAX(end->flows, flows) * sizeof(end->board->flow[0]));
	end->streams = streams;
	end->flows = flows;
}

uint64_t end_count(const struct end *end, unsigned int stream, enum count kind)
{
	return stream < end->streams ? counter_get(&end->board->stream[stream].tally.count[kind])
				     : 0;
}

/* A peer tells nothing of a flow that is all of its stream. */
static struct flow_score stream_as_flow(const struct end *end, unsigned int stream)
{
	uint64_t lost = end_count(end, stream, COUNT_LOST),
		 late = end_count(end, stream, COUNT_LATE);

	return (struct flow_score){ .messages = end_count(end, stream, COUNT_MESSAGES),
				    .lost = lost - MIN(late, lost) };
}

struct flow_score end_flow(const struct end *end, unsigned int flow)
{
	const struct flow_score *score;

	if (flow >= end->flows)
		return (struct flow_score){ 0 };
	if (end->remote && end->flows == end->streams)
		return stream_as_flow(end, flow);
	score = &end->board->flow[flow];
	return (struct flow_score){ .messages = counter_get(&score->messages),
				    .lost = counter_get(&score->lost),
				    .segments = counter_get(&score->segments),
				    .retransmits = counter_get(&score->retransmits),
				    .broken = counter_get(&score->broken) };
}

void end_add_tally(const struct end *end, struct tally *total)
{
	for (unsigned int i = 0; i < end->streams; i++)
		tally_add(total, &end->board->stream[i].tally);
}

void end_add_round_trips(const struct end *end, struct histogram *total)
{
	for (unsigned int i = 0; i < end->streams; i++)
		if (has_round_trips(end, i))
			histogram_merge(total, &end->board->stream[i].rtt);
}

void end_add_delays(const struct end *end, struct delays *total)
{
	for (unsigned int i = 0; i < end->streams; i++) {
		coarse_histogram_merge(&total->network, &end->board->stream[i].delays.network);
		coarse_histogram_merge(&total->hosts, &end->board->stream[i].delays.hosts);
	}
}
