/*
 * RDMA over reliable connections, one queue pair for each stream.
 *
 * Every message, sent or written, carries immediate data and so consumes a receive: the receiver
 * counts for itself. It answers with empty messages, whose immediate data is an echo or a credit.
 * The sender never goes beyond its credit, and so never meets a receiver that is not ready.
 */
#pragma once

#include <rdma/rdma_cma.h>

#include "transports/burst.h"
#include "transports/site.h"

/* Immediate data: this bit, and the low 31 bits of a sequence number. */
#define IMMEDIATE_ECHO (UINT32_C(1) << 31)
#define IMMEDIATE_SEQUENCE (IMMEDIATE_ECHO - 1)

#define COMPLETIONS_AT_ONCE 64

/* Made by the control thread, and then used by one stream's thread. */
struct queue_pair {
	struct rdma_cm_id *id; /* only while connecting */
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq; /* for both directions */
	struct ibv_qp *qp;
	unsigned int inline_size;
	bool established;
	bool software;

	bool armed;
	int stashed; /* completions that were found while getting ready to sleep */
	struct ibv_wc completions[COMPLETIONS_AT_ONCE];
};

/* A run's state. */
struct fabric {
	struct site site;
	struct rdma_event_channel *events;
	struct rdma_cm_id *home; /* bound to the site; the receiver listens on it */
	struct ibv_pd *domain;
	int gid_index;
	bool in_sysfs; /* the verbs device was, when the run was opened */
	bool software; /* Soft-RoCE: the adapter's work is done by the kernel, on our CPU */

	unsigned int depth;
	unsigned int slots; /* buffers for each stream; fewer than @depth if nobody reads them */
	size_t stride;
	struct pool memory;
	char *base; /* of the region, which for a dma-buf does not know it */
	struct ibv_mr *region;
	uint64_t far_address; /* the receiver's region, for writes */
	uint32_t far_key;
	struct error setback; /* why a request to connect could not be taken up */

	struct queue_pair pair[MAX_STREAMS];
};

static inline const char *fabric_device(const struct fabric *fabric)
{
	return ibv_get_device_name(fabric->home->verbs->device);
}

/* Where message @sequence of a stream lies in the region of either end. */
static inline size_t fabric_offset(const struct fabric *fabric, unsigned int stream,
				   uint64_t sequence)
{
	return ((size_t)stream * fabric->slots + sequence % fabric->slots) * fabric->stride;
}

/* Credits are granted, and sends signalled, once in so many messages. */
static inline unsigned int fabric_step(const struct fabric *fabric)
{
	return MAX(fabric->depth / 4, 1);
}

/*
 * The room in each queue. For each message in flight there may be an echo and a credit on their way
 * back, and a send stays queued until a later one is signalled.
 */
static inline unsigned int fabric_queue_size(const struct fabric *fabric)
{
	return 2 * fabric->depth;
}

/* device.c: the device of the site's address. */
int device_open(struct run *run, uint16_t port, struct error *error);
int device_check(const struct run *run, struct error *error);
struct rdma_link *device_describe(const struct fabric *fabric);

/* memory.c */
int memory_register(struct run *run, struct error *error);
int memory_blame_limit(const struct run *run, const char *what, struct error *error);

/* queue_pair.c */
int pair_create(const struct run *run, struct queue_pair *pair, struct error *error);
int pair_make_ready(const struct run *run, struct queue_pair *pair, struct error *error);
void pair_destroy(struct queue_pair *pair);

/* Posts the receives for @count messages from @first; empty ones, except for op = send. */
int pair_post_receives(const struct run *run, unsigned int stream, uint64_t first, uint64_t count);

/* Fills pair->completions, and returns how many. A completion that failed is an error. */
int pair_poll(struct queue_pair *pair, struct error *error);
struct pollfd pair_descriptor(struct lane *lane);

/* connection.c */
int connection_make(struct run *run, const struct endpoint *endpoint, struct error *error);
int connection_check(struct run *run, struct error *error);

/* send.c and receive.c: most of these fit struct burst_ops. */
int rdma_prepare_sender(struct lane *lane, struct error *error);
ssize_t rdma_send_burst(struct lane *lane, const struct burst *burst, struct error *error);
int rdma_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			struct error *error);
bool rdma_holds_echoes(const struct lane *lane);
int rdma_prepare_receiver(struct lane *lane, struct error *error);
ssize_t rdma_receive(struct lane *lane, struct delivery *delivery, struct error *error);
void rdma_release(struct lane *lane, const struct span *span);
