/*
 * RDMA over reliable connections, one queue pair for each flow.
 *
 * Every message, sent or written, carries immediate data and so consumes a receive: the receiver
 * counts for itself. It answers with empty messages, whose immediate data is an echo or a credit.
 * The sender never goes beyond its credit, and so never meets a receiver that is not ready.
 *
 * With op = read the sender only gives notice of each burst, in one empty message, and the receiver
 * fetches it. A credit then also says that the sender's buffers are free.
 */
#pragma once

#include <rdma/rdma_cma.h>

#include "common/depth.h"
#include "transports/burst.h"
#include "transports/rdma/flow_plan.h"
#include "transports/site.h"

/* Immediate data: this bit, and the low 31 bits of a sequence number. */
#define IMMEDIATE_ECHO (UINT32_C(1) << 31)
#define IMMEDIATE_SEQUENCE (IMMEDIATE_ECHO - 1)

#define COMPLETIONS_AT_ONCE 64

/* While the run goes on, at most so many flows are being connected again. */
#define MENDING_FLOWS 16

/* Made by the control thread, and then used by one stream's thread. */
struct completions {
	alignas(128) struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	bool armed;
	int stashed; /* those that were found while getting ready to sleep */
	struct ibv_wc polled[COMPLETIONS_AT_ONCE];
};

/* In the flow's sequence numbers, which go on from one connection to the next. */
struct progress {
	uint64_t next;
	union {
		struct {
			uint64_t credited; /* the receiver is ready for messages below this */
			uint64_t signalled, completed; /* likewise one past the last */
		};
		struct {
			uint64_t released, posted,
				granted;               /* given back; received anew for; told of */
			uint64_t announced, requested; /* with op = read */
		};
	};
	unsigned int answers; /* in the receiver's send queue */
	unsigned int notices; /* whose receives it has yet to post anew */
	bool failed;          /* the receiver's: it waits only for its buffers to come back */
};

/*
 * One flow's. The control thread connects it and makes it live, and from then on the first group
 * is for its stream's thread to write. That thread hands it back if it breaks.
 */
struct queue_pair {
	alignas(128) struct ibv_qp *qp;
	struct progress progress;
	uint64_t name; /* see pair_of() */
	size_t ring;   /* where its buffers begin in the region of either end */
	unsigned int flow, turn, inline_size;

	bool live;
	bool idle; /* the sender has no credit, and no acknowledgement to wait for */

	struct rdma_cm_id *id; /* only while connecting by address */
	bool offered;          /* likewise by name, at the sender */
	uint32_t psn; /* by name: where both directions begin, which also tells offers apart */
	uint32_t far_number; /* likewise: the other end's queue pair */
	bool established;
	uint64_t dialled;
	uint64_t sent, sent_by; /* the count of messages, and when it was last seen to be well */
};

/* By name: how a port is reached. */
struct port_address {
	uint16_t lid;  /* 0 on RoCE */
	uint16_t pkey; /* of its first partition; 0 if unknown */
	union ibv_gid gid;
	enum ibv_mtu mtu;
	bool global; /* its packets need a GRH */
};

/* A run's state. */
struct fabric {
	struct site site;
	struct ibv_context *verbs;
	uint8_t port;
	bool by_name; /* the device was named, and there is no connection manager */
	struct port_address near_port, far_port;
	struct rdma_event_channel *events;
	struct rdma_cm_id *home; /* bound to the site; the receiver listens on it */
	struct ibv_pd *domain;
	int gid_index;
	bool in_sysfs; /* the verbs device was, when the run was opened */
	bool software; /* Soft-RoCE: the adapter's work is done by the kernel, on our CPU */
	bool roce;
	bool mends; /* a flow that breaks is connected again, and the run goes on */

	unsigned int depth, queue_size;
	uint8_t reads; /* outstanding on a flow: what this device allows, and at a receiver both */
	/* Each flow has a ring of @depth buffers. If nobody reads them, each stream has a page of
	 * them, or one. */
	unsigned int rings, slots;
	size_t stride;
	struct pool memory;
	char *base; /* of the region, which for a dma-buf does not know it */
	struct ibv_mr *region;
	uint64_t far_address; /* the other end's region, for writes and reads */
	uint32_t far_key;
	union address far;
	struct error setback; /* why a flow could not be connected */
	struct error failure; /* what ended the run between two steps */

	unsigned int flows;
	unsigned int next_dial;
	uint64_t mend_due;
	struct queue_pair *pair;
	struct completions *completions; /* for each stream */
	struct routes *routes;           /* NULL unless they are traced */
};

static inline const char *fabric_device(const struct fabric *fabric)
{
	return ibv_get_device_name(fabric->verbs->device);
}

static inline size_t fabric_ring_size(const struct fabric *fabric)
{
	return fabric->slots * fabric->stride;
}

/* Where message @sequence of a flow lies in the region of either end. */
static inline size_t fabric_offset(const struct fabric *fabric, const struct queue_pair *pair,
				   uint64_t sequence)
{
	return pair->ring + sequence % fabric->slots * fabric->stride;
}

/* The offsets of consecutive messages, without a division for each. */
struct slot_walk {
	size_t offset, stride, first, end;
};

static inline struct slot_walk slots_from(const struct fabric *fabric,
					  const struct queue_pair *pair, uint64_t sequence)
{
	return (struct slot_walk){ fabric_offset(fabric, pair, sequence), fabric->stride,
				   pair->ring, pair->ring + fabric_ring_size(fabric) };
}

static inline void slots_advance(struct slot_walk *walk)
{
	walk->offset += walk->stride;
	if (walk->offset == walk->end)
		walk->offset = walk->first;
}

/* One of a chain of work requests. */
struct link {
	struct ibv_send_wr request;
	struct ibv_sge buffer;
};

/* Fills in what differs between chains, for @count messages from @first. None is signalled. */
static inline void chain_messages(const struct fabric *fabric, const struct queue_pair *pair,
				  struct link *chain, uint64_t first, uint64_t count,
				  unsigned int flags)
{
	uint64_t name = pair->name, near = (uintptr_t)fabric->base, far = fabric->far_address;
	struct slot_walk slot = slots_from(fabric, pair, first);

	for (struct link *link = chain; link < chain + count; link++, slots_advance(&slot)) {
		link->request.wr_id = name;
		link->request.next = &link[1].request;
		link->request.send_flags = flags;
		link->request.wr.rdma.remote_addr = far + slot.offset;
		link->buffer.addr = near + slot.offset;
	}
	chain[count - 1].request.next = NULL;
}

/* Its completion will carry the low half of @sequence. */
static inline void link_signal(struct link *link, uint64_t sequence)
{
	link->request.wr_id |= (uint32_t)sequence;
	link->request.send_flags |= IBV_SEND_SIGNALED;
}

/* Credits are granted, and sends signalled, once in so many messages. */
static inline unsigned int fabric_step(const struct fabric *fabric)
{
	return MAX(fabric->depth / 4, 1);
}

/* What the other end may do with this one's region. */
static inline unsigned int remote_access(const struct run *run)
{
	if (run->role == ROLE_TX)
		return run->settings.op == RDMA_READ ? IBV_ACCESS_REMOTE_READ : 0;
	return run->settings.op == RDMA_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0;
}

static inline struct queue_pair *lane_pair(const struct lane *lane, unsigned int turn)
{
	return &((struct fabric *)lane->run->state)->pair[share_flow(lane->flows, turn)];
}

static inline bool pair_is_live(const struct queue_pair *pair)
{
	return __atomic_load_n(&pair->live, __ATOMIC_ACQUIRE);
}

static inline void pair_set_live(struct queue_pair *pair, bool live)
{
	__atomic_store_n(&pair->live, live, __ATOMIC_RELEASE);
}

/* A work request's identifier: the flow, a count of its connections, and 32 bits of sequence. */
#define NAME_FLOW_SHIFT 48
#define NAME_CONNECTION_SHIFT 32

/* NULL for a completion of a connection that has been given up. */
static inline struct queue_pair *pair_of(const struct fabric *fabric,
					 const struct ibv_wc *completion)
{
	struct queue_pair *pair = &fabric->pair[completion->wr_id >> NAME_FLOW_SHIFT];

	return pair_is_live(pair) && !((completion->wr_id ^ pair->name) >> NAME_CONNECTION_SHIFT)
		       ? pair
		       : NULL;
}

/* A GID of RoCE is an IP address. */
static inline union address gid_to_address(const union ibv_gid *gid)
{
	union address address = { .v6.sin6_family = AF_INET6 };

	memcpy(&address.v6.sin6_addr, gid->raw, sizeof(gid->raw));
	if (!IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
		return address;
	address = (union address){ .v4.sin_family = AF_INET };
	memcpy(&address.v4.sin_addr, gid->raw + 12, sizeof(address.v4.sin_addr));
	return address;
}

/* by_name.c: answers a locate request, by the name of an RDMA device or else as any site does. */
int locate_device(struct run *run, const struct end_request *request, struct end_reply *reply,
		  struct error *error);

/* device.c */
struct link_target {
	char name[32];
};

/* The name of the folder to which @link, under the device's own in sysfs, leads; or "". */
struct link_target device_follow(const struct fabric *fabric, const char *link);

/* Returns 0 if there is any device that can be opened. */
int device_explain_absence(struct error *error);
int device_check_transport(const struct fabric *fabric, struct error *error);
int device_query_port(const struct fabric *fabric, struct ibv_port_attr *port, struct error *error);
int device_open(struct run *run, uint16_t port, struct error *error);
int device_check(const struct run *run, struct error *error);
struct rdma_link *device_describe(const struct fabric *fabric);

/* Whether the flows' packets are UDP, from the ports of flow_plan_port(). */
bool device_has_known_ports(const struct fabric *fabric);

/* memory.c */
int memory_register(struct run *run, struct error *error);
int memory_blame_limit(const struct run *run, const char *what, struct error *error);

/* completions.c */
int completions_open(const struct run *run, unsigned int stream, struct error *error);
void completions_close(struct completions *queue);
struct pollfd completions_descriptor(const struct lane *lane);

/* Fills @polled, and returns how many. One that failed is an error, unless it can be mended. */
int completions_poll(const struct lane *lane, struct error *error);

/* queue_pair.c */
int pairs_open(const struct run *run, struct error *error);
void pairs_close(const struct run *run);

/* Its first message will be number @first. */
int pair_create(const struct run *run, struct queue_pair *pair, uint64_t first,
		struct error *error);

/* @far has the other end's options for enhanced connection establishment, if any. */
int pair_make_ready(const struct run *run, struct queue_pair *pair, struct ibv_ece far,
		    struct error *error);

/* Those that it offers or, once it is ready, has accepted. All 0 if the device knows of none. */
struct ibv_ece pair_ece(const struct queue_pair *pair);

/* Gives a sender's thread one that is ready. */
void pair_hand_over(const struct run *run, struct queue_pair *pair);

/* Destroys it, or returns false and breaks it if a thread has it, which will then hand it back. */
bool pair_reclaim(const struct run *run, struct queue_pair *pair);

/* For a sender: those that have broken, or have long been left without credit. */
void pairs_reclaim_dead(const struct run *run, uint64_t now);

/* Posts the receives for @count messages from @first; empty ones, except for op = send. */
int pair_post_receives(const struct run *run, const struct queue_pair *pair, uint64_t first,
		       uint64_t count);

/* introduction.c: the sender's first word, and then struct burst_ops' introduce. */
int introduction_begin(struct run *run, struct end_reply *reply, struct error *error);
int introduction_continue(struct run *run, json_object *message, struct end_reply *reply,
			  struct error *error);

/* connection.c */
int connection_make(struct run *run, const struct endpoint *endpoint, struct error *error);
int connection_check(struct run *run, struct error *error);
int connection_mend(struct run *run, uint64_t now, struct error *error);

/* routes.c */
extern const struct trace_ops rdma_trace_ops;
void routes_open(struct run *run);
void routes_expire(const struct fabric *fabric, uint64_t now);
void routes_close(const struct fabric *fabric);

/* send.c and receive.c: most of these fit struct burst_ops. */
int rdma_prepare_sender(struct lane *lane, struct error *error);
ssize_t rdma_send_burst(struct lane *lane, const struct burst *burst, struct error *error);
int rdma_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			struct error *error);
bool rdma_sender_has_news(struct lane *lane, bool for_room);
int rdma_prepare_receiver(struct lane *lane, struct error *error);
ssize_t rdma_receive(struct lane *lane, struct delivery *delivery, struct error *error);
void rdma_release(struct lane *lane, const struct span *span);
