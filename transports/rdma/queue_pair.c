/*
 * Queue pairs are made here and not by the connection manager, which would leave no way to set the
 * service level or the timers.
 */
#include <fcntl.h>
#include <sched.h>

#include "transports/rdma/rdma.h"

#define LARGEST_INLINE 220
#define RECEIVES_AT_ONCE 64

/* 4.096 us times 2^14 is 67 ms, for each of 7 retries. Soft-RoCE takes 7 for "always". */
#define ACK_TIMEOUT 14
#define RETRIES 7

/*
 * A second. Soft-RoCE's timer also expires while all is well, and sends a window again each
 * time.
 */
#define SOFTWARE_ACK_TIMEOUT 18

/* 0.64 ms, in place of the connection manager's 655. Credits should see that it never matters. */
#define NOT_READY_TIMER 12

static int move_to(const struct run *run, struct queue_pair *pair, enum ibv_qp_state state,
		   struct error *error)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	struct fabric *fabric = run->state;
	int mask = 0;

	if (rdma_init_qp_attr(pair->id, &attributes, &mask) < 0)
		return error_from_errno(error, "cannot set up a queue pair");
	if (state == IBV_QPS_INIT)
		attributes.qp_access_flags = run->role == ROLE_RX ? IBV_ACCESS_REMOTE_WRITE : 0;
	if (state == IBV_QPS_RTR && attributes.ah_attr.is_global)
		fabric->gid_index = attributes.ah_attr.grh.sgid_index;
	if (run->settings.service_level)
		attributes.ah_attr.sl = (uint8_t)run->settings.service_level;
	attributes.min_rnr_timer = NOT_READY_TIMER;
	attributes.timeout = fabric->software ? SOFTWARE_ACK_TIMEOUT : ACK_TIMEOUT;
	attributes.retry_cnt = attributes.rnr_retry = RETRIES;
	errno = ibv_modify_qp(pair->qp, &attributes, mask);
	return errno ? error_from_errno(error, "cannot set up a queue pair") : 0;
}

static struct ibv_qp *create_queues(const struct run *run, struct queue_pair *pair,
				    unsigned int inline_size)
{
	const struct fabric *fabric = run->state;
	unsigned int size = fabric_queue_size(fabric);
	struct ibv_qp_init_attr wish = {
		.send_cq = pair->cq,
		.recv_cq = pair->cq,
		.cap = { size, size, 1, 1, inline_size },
		.qp_type = IBV_QPT_RC,
	};

	pair->inline_size = inline_size;
	return ibv_create_qp(fabric->domain, &wish);
}

int pair_create(const struct run *run, struct queue_pair *pair, struct error *error)
{
	const struct fabric *fabric = run->state;
	/* It is the CPU that copies what goes inline. */
	bool small = run->role == ROLE_TX && run->settings.size <= LARGEST_INLINE &&
		     !way_is_direct(run->way);
	unsigned int receives = run->role == ROLE_RX ? fabric->depth : fabric_queue_size(fabric);

	pair->software = fabric->software;
	pair->channel = ibv_create_comp_channel(fabric->home->verbs);
	/* On an error every entry of both queues completes, and a queue that overruns is ruined. */
	if (pair->channel)
		pair->cq = ibv_create_cq(fabric->home->verbs, 2 * (int)fabric_queue_size(fabric),
					 NULL, pair->channel, 0);
	if (pair->cq && small)
		pair->qp = create_queues(run, pair, (unsigned int)run->settings.size);
	if (pair->cq && !pair->qp)
		pair->qp = create_queues(run, pair, 0);
	/* What an adapter announces is more than it grants, by how much room each request takes. */
	if (!pair->qp && errno == EINVAL)
		return error_set(error, ERANGE, "depth: %s cannot make queues for %u messages",
				 fabric_device(fabric), fabric->depth);
	if (!pair->channel || !pair->qp)
		return memory_blame_limit(run, "create a queue pair", error);
	fcntl(pair->channel->fd, F_SETFL, O_NONBLOCK);
	if (move_to(run, pair, IBV_QPS_INIT, error) < 0)
		return -EIO;
	errno = -pair_post_receives(run, (unsigned int)(pair - fabric->pair), 0, receives);
	return errno ? error_from_errno(error, "cannot post receives") : 0;
}

int pair_make_ready(const struct run *run, struct queue_pair *pair, struct error *error)
{
	int rc = move_to(run, pair, IBV_QPS_RTR, error);

	return rc < 0 ? rc : move_to(run, pair, IBV_QPS_RTS, error);
}

void pair_destroy(struct queue_pair *pair)
{
	if (pair->qp)
		ibv_destroy_qp(pair->qp);
	if (pair->cq)
		ibv_destroy_cq(pair->cq);
	if (pair->channel)
		ibv_destroy_comp_channel(pair->channel);
	if (pair->id)
		rdma_destroy_id(pair->id);
	*pair = (struct queue_pair){ 0 };
}

int pair_post_receives(const struct run *run, unsigned int stream, uint64_t first, uint64_t count)
{
	const struct fabric *fabric = run->state;
	bool with_buffer = run->role == ROLE_RX && run->settings.op == RDMA_SEND;
	struct ibv_recv_wr chain[RECEIVES_AT_ONCE], *refused;
	struct ibv_sge buffers[RECEIVES_AT_ONCE];
	int code = 0;

	for (uint64_t length; count && !code; count -= length, first += length) {
		length = MIN(count, RECEIVES_AT_ONCE);
		for (size_t i = 0; i < length; i++) {
			buffers[i] = (struct ibv_sge){
				(uintptr_t)fabric->base + fabric_offset(fabric, stream, first + i),
				(uint32_t)run->settings.size, fabric->region->lkey
			};
			chain[i] = (struct ibv_recv_wr){ 0, i + 1 < length ? &chain[i + 1] : NULL,
							 &buffers[i], with_buffer };
		}
		code = ibv_post_recv(fabric->pair[stream].qp, chain, &refused);
	}
	return -abs(code);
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

int pair_poll(struct queue_pair *pair, struct error *error)
{
	int count = pair->stashed ? pair->stashed
				  : ibv_poll_cq(pair->cq, COMPLETIONS_AT_ONCE, pair->completions);

	pair->stashed = 0;
	if (count < 0)
		return error_set(error, EIO, "cannot poll the completion queue");
	/* Spinning would take half of the CPU from the ksoftirqd that we are waiting for. */
	if (!count && pair->software)
		sched_yield();
	for (int i = 0; i < count; i++)
		if (pair->completions[i].status != IBV_WC_SUCCESS)
			return explain(pair->completions[i].status, error);
	return count;
}

/* What completed before the queue was armed raises no event, so there is one more look after. */
struct pollfd pair_descriptor(struct lane *lane)
{
	struct queue_pair *pair = &((struct fabric *)lane->run->state)->pair[lane->index];
	struct ibv_cq *cq;
	void *context;

	if (pair->armed && !ibv_get_cq_event(pair->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
		pair->armed = false;
	}
	if (!pair->armed)
		pair->armed = !ibv_req_notify_cq(pair->cq, 0);
	if (!pair->stashed)
		pair->stashed = ibv_poll_cq(pair->cq, COMPLETIONS_AT_ONCE, pair->completions);
	return (struct pollfd){ .fd = pair->stashed ? DO_NOT_SLEEP : pair->channel->fd,
				.events = POLLIN };
}
