/*
 * Queue pairs are made here and not by the connection manager, which would leave no way to set the
 * service level, the timers or the flow label. Its own label follows from two ephemeral ports.
 */
#include "transports/rdma/rdma.h"

#define LARGEST_INLINE 220
#define RECEIVES_AT_ONCE 64

/* bnxt_re before rdma-core 56 rounds a length up to this, and then holds it against the limit. */
#define INLINE_GRAIN 16

/* The kernel's default TTL, which the connection manager would take. */
#define HOP_LIMIT 64

/*
 * 4.096 us times 2^14 is 67 ms, for each of 7 retries. An adapter may wait longer, as ConnectX
 * does. Soft-RoCE takes 7 for "always".
 */
#define ACK_TIMEOUT 14
#define RETRIES 7

/*
 * A second. Soft-RoCE's timer also expires while all is well, and sends a window again each
 * time.
 */
#define SOFTWARE_ACK_TIMEOUT 18
#define SOFTWARE_RETRIES 3 /* where a flow is to break alone */

/* 0.64 ms, in place of the connection manager's 655. Credits should see that it never matters. */
#define NOT_READY_TIMER 12

/* A credit may be lost with the receiver's queue pair, and then no retry of ours would tell. */
#define CREDIT_PATIENCE (5 * SECOND)

static struct ibv_ah_attr path_by_name(const struct run *run)
{
	const struct fabric *fabric = run->state;
	struct ibv_ah_attr path = { .dlid = fabric->far_port.lid, .port_num = fabric->port };

	path.is_global = fabric->near_port.global || fabric->far_port.global;
	if (path.is_global)
		path.grh = (struct ibv_global_route){
			.dgid = fabric->far_port.gid,
			.sgid_index = (uint8_t)fabric->gid_index,
			.hop_limit = fabric->roce ? HOP_LIMIT : 1,
			.traffic_class = (uint8_t)(run->settings.dscp << 2),
		};
	return path;
}

/* What rdma_init_qp_attr() gives for an address. Returns the mask, as ibv_modify_qp(3) lists it. */
static int attributes_by_name(const struct run *run, const struct queue_pair *pair,
			      struct ibv_qp_attr *attributes)
{
	const struct fabric *fabric = run->state;

	attributes->port_num = fabric->port;
	if (attributes->qp_state == IBV_QPS_INIT)
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	attributes->ah_attr = path_by_name(run);
	attributes->path_mtu = MIN(fabric->near_port.mtu, fabric->far_port.mtu);
	attributes->dest_qp_num = pair->far_number;
	attributes->rq_psn = attributes->sq_psn = pair->psn;
	if (attributes->qp_state == IBV_QPS_RTR)
		return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	return IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
	       IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;
}

/* On RoCE it is here that the kernel looks for the next hop's MAC address. */
static int explain_refusal(const struct fabric *fabric, struct error *error)
{
	if (errno == ETIMEDOUT || errno == ENETUNREACH || errno == EHOSTUNREACH)
		return error_from_errno(error, "the other end cannot be reached from %s",
					fabric_device(fabric));
	return error_from_errno(error, "cannot set up a queue pair");
}

static int move_to(const struct run *run, struct queue_pair *pair, enum ibv_qp_state state,
		   struct error *error)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	struct fabric *fabric = run->state;
	int mask = 0;

	if (fabric->by_name)
		mask = attributes_by_name(run, pair, &attributes);
	else if (rdma_init_qp_attr(pair->id, &attributes, &mask) < 0)
		return error_from_errno(error, "cannot set up a queue pair");
	if (state == IBV_QPS_INIT)
		attributes.qp_access_flags = remote_access(run);
	if (state == IBV_QPS_RTR && attributes.ah_attr.is_global)
		fabric->gid_index = attributes.ah_attr.grh.sgid_index;
	if (run->settings.service_level)
		attributes.ah_attr.sl = (uint8_t)run->settings.service_level;
	if (fabric->roce)
		attributes.ah_attr.grh.flow_label = flow_plan_label(run->ports.seed, pair->flow);
	attributes.max_dest_rd_atomic = run->role == ROLE_TX ? fabric->reads : 0;
	attributes.max_rd_atomic = run->role == ROLE_RX ? fabric->reads : 0;
	attributes.min_rnr_timer = NOT_READY_TIMER;
	attributes.timeout = fabric->software ? SOFTWARE_ACK_TIMEOUT : ACK_TIMEOUT;
	attributes.retry_cnt = fabric->software && fabric->mends ? SOFTWARE_RETRIES : RETRIES;
	attributes.rnr_retry = RETRIES;
	errno = ibv_modify_qp(pair->qp, &attributes, mask);
	return errno ? explain_refusal(fabric, error) : 0;
}

static struct ibv_qp *create_queues(const struct run *run, struct queue_pair *pair,
				    unsigned int inline_size)
{
	const struct fabric *fabric = run->state;
	unsigned int size = fabric->queue_size;
	struct ibv_cq *cq = fabric->completions[pair->flow % run->settings.streams].cq;
	struct ibv_qp_init_attr wish = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { size, size, 1, 1, inline_size },
		.qp_type = IBV_QPT_RC,
	};

	pair->inline_size = inline_size;
	return ibv_create_qp(fabric->domain, &wish);
}

static void begin(const struct run *run, struct queue_pair *pair, uint64_t first)
{
	const struct fabric *fabric = run->state;
	uint16_t connection = (uint16_t)((pair->name >> NAME_CONNECTION_SHIFT) + 1);

	pair->name = (uint64_t)pair->flow << NAME_FLOW_SHIFT | (uint64_t)connection
								       << NAME_CONNECTION_SHIFT;
	pair->idle = false;
	if (run->role == ROLE_TX)
		pair->progress = (struct progress){ .next = first,
						    .credited = first + fabric->depth,
						    .signalled = first,
						    .completed = first };
	else
		pair->progress = (struct progress){
			.next = first,
			.released = first,
			.posted = first,
			.granted = first,
			.announced = first,
			.requested = first,
		};
}

int pair_create(const struct run *run, struct queue_pair *pair, uint64_t first, struct error *error)
{
	const struct fabric *fabric = run->state;
	/* It is the CPU that copies what goes inline. */
	bool small = run->role == ROLE_TX && run->settings.size <= LARGEST_INLINE &&
		     run->settings.op != RDMA_READ && !way_is_direct(run->way);
	unsigned int receives = run->role == ROLE_RX ? fabric->depth : fabric->queue_size;

	begin(run, pair, first);
	if (small)
		pair->qp = create_queues(run, pair,
					 roundup((unsigned int)run->settings.size, INLINE_GRAIN));
	if (!pair->qp)
		pair->qp = create_queues(run, pair, 0);
	/* What an adapter announces is more than it grants, by how much room each request takes. */
	if (!pair->qp && errno == EINVAL)
		return error_set(error, ERANGE, "depth: %s cannot make queues for %u messages",
				 fabric_device(fabric), fabric->depth);
	if (!pair->qp)
		return memory_blame_limit(run, "create a queue pair", error);
	if (move_to(run, pair, IBV_QPS_INIT, error) < 0)
		return -EIO;
	errno = -pair_post_receives(run, pair, first, receives);
	return errno ? error_from_errno(error, "cannot post receives") : 0;
}

struct ibv_ece pair_ece(const struct queue_pair *pair)
{
	struct ibv_ece own = { 0 };

	return ibv_query_ece(pair->qp, &own) ? (struct ibv_ece){ 0 } : own;
}

/* Options mean something only to their vendor. A device that refuses them connects without any. */
int pair_make_ready(const struct run *run, struct queue_pair *pair, struct ibv_ece far,
		    struct error *error)
{
	struct ibv_ece agreed = pair_ece(pair);
	int rc;

	agreed.options = far.vendor_id == agreed.vendor_id ? far.options : 0;
	if (agreed.vendor_id)
		ibv_set_ece(pair->qp, &agreed);
	rc = move_to(run, pair, IBV_QPS_RTR, error);
	return rc < 0 ? rc : move_to(run, pair, IBV_QPS_RTS, error);
}

void pair_hand_over(const struct run *run, struct queue_pair *pair)
{
	pair->sent_by = clock_now();
	pair_set_live(pair, true);
	if (run->streams)
		run_call(run, pair->flow);
}

static void destroy(struct queue_pair *pair)
{
	pair_set_live(pair, false);
	if (pair->qp)
		ibv_destroy_qp(pair->qp);
	pair->qp = NULL;
}

bool pair_reclaim(const struct run *run, struct queue_pair *pair)
{
	struct ibv_qp_attr broken = { .qp_state = IBV_QPS_ERR };
	bool in_use = run->streams && pair_is_live(pair);

	if (in_use)
		ibv_modify_qp(pair->qp, &broken, IBV_QP_STATE);
	else
		destroy(pair);
	if (pair->id)
		rdma_destroy_id(pair->id);
	pair->id = NULL;
	pair->offered = pair->established = false;
	return !in_use;
}

static bool is_left_without_credit(const struct run *run, struct queue_pair *pair, uint64_t now)
{
	uint64_t sent = counter_get(&run->board->flow[pair->flow].messages);

	if (sent != pair->sent || !__atomic_load_n(&pair->idle, __ATOMIC_RELAXED))
		pair->sent_by = now;
	pair->sent = sent;
	return now >= pair->sent_by + CREDIT_PATIENCE;
}

void pairs_reclaim_dead(const struct run *run, uint64_t now)
{
	const struct fabric *fabric = run->state;

	for (struct queue_pair *pair = fabric->pair; pair < fabric->pair + fabric->flows; pair++)
		if (pair->qp && !pair->id && !pair->offered &&
		    (!pair_is_live(pair) || is_left_without_credit(run, pair, now)))
			pair_reclaim(run, pair);
}

/* Neighbours are different threads', and so each begins a cache line. */
static void *allocate_aligned(size_t count, size_t size)
{
	void *items = aligned_alloc(alignof(struct queue_pair), count * size);

	return items ? memset(items, 0, count * size) : NULL;
}

int pairs_open(const struct run *run, struct error *error)
{
	struct fabric *fabric = run->state;
	unsigned int streams = (unsigned int)run->settings.streams;
	int rc = 0;

	fabric->pair = allocate_aligned(fabric->flows, sizeof(*fabric->pair));
	fabric->completions = allocate_aligned(streams, sizeof(*fabric->completions));
	if (!fabric->pair || !fabric->completions)
		return error_from_errno(error, "cannot keep %u flows", fabric->flows);
	for (unsigned int flow = 0; flow < fabric->flows; flow++) {
		fabric->pair[flow].flow = flow;
		fabric->pair[flow].turn = flow / streams;
		fabric->pair[flow].ring = flow % fabric->rings * fabric_ring_size(fabric);
	}
	for (unsigned int stream = 0; stream < streams && !rc; stream++)
		rc = completions_open(run, stream, error);
	return rc;
}

void pairs_close(const struct run *run)
{
	struct fabric *fabric = run->state;

	for (unsigned int flow = 0; fabric->pair && flow < fabric->flows; flow++) {
		pair_set_live(&fabric->pair[flow], false);
		pair_reclaim(run, &fabric->pair[flow]);
	}
	for (unsigned int stream = 0; fabric->completions && stream < run->settings.streams;
	     stream++)
		completions_close(&fabric->completions[stream]);
	free(fabric->pair);
	free(fabric->completions);
}

int pair_post_receives(const struct run *run, const struct queue_pair *pair, uint64_t first,
		       uint64_t count)
{
	const struct fabric *fabric = run->state;
	bool with_buffer = run->role == ROLE_RX && run->settings.op == RDMA_SEND;
	struct ibv_recv_wr chain[RECEIVES_AT_ONCE], *refused;
	struct ibv_sge buffers[RECEIVES_AT_ONCE];
	struct ibv_sge model = { (uintptr_t)fabric->base, (uint32_t)run->settings.size,
				 fabric->region->lkey };
	struct slot_walk slot = slots_from(fabric, pair, first);
	int code = 0;

	for (uint64_t length; count && !code; count -= length) {
		length = MIN(count, RECEIVES_AT_ONCE);
		for (size_t i = 0; i < length; i++, slots_advance(&slot)) {
			buffers[i] = model;
			buffers[i].addr += slot.offset;
			chain[i] = (struct ibv_recv_wr){ pair->name, &chain[i + 1], &buffers[i],
							 with_buffer };
		}
		chain[length - 1].next = NULL;
		code = ibv_post_recv(pair->qp, chain, &refused);
	}
	return -abs(code);
}
