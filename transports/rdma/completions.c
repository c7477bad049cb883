/* A stream's completion queue, which serves both directions of all its flows. */
#include <fcntl.h>
#include <sched.h>

#include "transports/rdma/rdma.h"

/* Drivers give the first vectors' interrupts to the CPUs nearest to the device. */
#define NEAR_VECTORS 8

/* Each path starts at a vector of its own, so that no one CPU takes the interrupts of all. */
static int choose_vector(const struct run *run, unsigned int stream)
{
	const struct fabric *fabric = run->state;
	uint64_t vectors = clamp_u64((uint64_t)fabric->verbs->num_comp_vectors, 1,
				     MAX(run->settings.streams, NEAR_VECTORS));

	return (int)(((uint64_t)run->ports.seed + stream) % vectors);
}

int completions_open(const struct run *run, unsigned int stream, struct error *error)
{
	struct fabric *fabric = run->state;
	struct completions *queue = &fabric->completions[stream];
	unsigned int flows = settings_share(&run->settings, run->role, stream).count;
	int vector = choose_vector(run, stream);

	queue->channel = ibv_create_comp_channel(fabric->verbs);
	/* On an error every entry of both queues completes, and a queue that overruns is ruined. */
	if (queue->channel)
		queue->cq = ibv_create_cq(fabric->verbs, (int)(2 * flows * fabric->queue_size),
					  NULL, queue->channel, vector);
	if (!queue->channel || !queue->cq)
		return memory_blame_limit(run, "create a completion queue", error);
	fcntl(queue->channel->fd, F_SETFL, O_NONBLOCK);
	return 0;
}

void completions_close(struct completions *queue)
{
	if (queue->cq)
		ibv_destroy_cq(queue->cq);
	if (queue->channel)
		ibv_destroy_comp_channel(queue->channel);
}

/* Whether the fault is one flow's, and may well be its route's. */
static bool is_broken_connection(enum ibv_wc_status status)
{
	return status == IBV_WC_RETRY_EXC_ERR || status == IBV_WC_WR_FLUSH_ERR;
}

static int explain(enum ibv_wc_status status, struct error *error)
{
	if (status == IBV_WC_RETRY_EXC_ERR)
		return error_set(error, ETIMEDOUT,
				 "the other end does not acknowledge: retries ran out");
	if (status == IBV_WC_WR_FLUSH_ERR)
		return error_set(error, EPIPE, "the queue pair was closed, or broke");
	return error_set(error, EIO, "the adapter reports: %s", ibv_wc_status_str(status));
}

int completions_poll(const struct lane *lane, struct error *error)
{
	struct fabric *fabric = lane->run->state;
	struct completions *queue = &fabric->completions[lane->index];
	int count = queue->stashed ? queue->stashed
				   : ibv_poll_cq(queue->cq, COMPLETIONS_AT_ONCE, queue->polled);

	queue->stashed = 0;
	if (count < 0)
		return error_set(error, EIO, "cannot poll the completion queue");
	/* Spinning would take half of the CPU from the ksoftirqd that we are waiting for. */
	if (!count && fabric->software)
		sched_yield();
	for (int i = 0; i < count; i++) {
		enum ibv_wc_status status = queue->polled[i].status;

		if (status != IBV_WC_SUCCESS && !(fabric->mends && is_broken_connection(status)))
			return explain(status, error);
	}
	return count;
}

/* What completed before the queue was armed raises no event, so there is one more look after. */
struct pollfd completions_descriptor(const struct lane *lane)
{
	struct completions *queue = &((struct fabric *)lane->run->state)->completions[lane->index];
	struct ibv_cq *cq;
	void *context;

	if (queue->armed && !ibv_get_cq_event(queue->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
		queue->armed = false;
	}
	if (!queue->armed)
		queue->armed = !ibv_req_notify_cq(queue->cq, 0);
	if (!queue->stashed)
		queue->stashed = ibv_poll_cq(queue->cq, COMPLETIONS_AT_ONCE, queue->polled);
	return (struct pollfd){ .fd = queue->stashed ? DO_NOT_SLEEP : queue->channel->fd,
				.events = POLLIN };
}
