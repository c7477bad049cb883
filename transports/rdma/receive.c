/* Receiving: counts completions, and gives credit for the buffers that come back. */
#include "transports/rdma/rdma.h"

/* One completion may stand for a whole chain, and each of its reads may need a span. */
#define READS_AT_ONCE (MAX_SPANS / COMPLETIONS_AT_ONCE)

/* At most so much of a chain goes without a completion, so that a slow link's count stays even. */
#define UNSIGNALLED_BYTES (128 * KIB)

/* Soft-RoCE answers all the reads that it has before it completes one, and slows as they pile up.
 */
#define SOFTWARE_WINDOW (256 * KIB)

struct rdma_receiver {
	const struct fabric *fabric;
	unsigned int window; /* with op = read: the most that a flow's send queue is given */
	unsigned int full;   /* flows that have no receive posted */
	int failure;         /* an errno that release could not report */
	struct link chain[READS_AT_ONCE];
};

static unsigned int choose_window(const struct run *run)
{
	const struct fabric *fabric = run->state;
	/* A credit waits behind the reads in that queue, and must leave before they run out. */
	unsigned int window = MAX(fabric->depth / 2, MIN(fabric->reads, fabric->depth));

	if (fabric->software && !run->settings.depth)
		return (unsigned int)MIN(window, MAX(SOFTWARE_WINDOW / run->settings.size, 2));
	return window;
}

int rdma_prepare_receiver(struct lane *lane, struct error *error)
{
	struct rdma_receiver *receiver = lane->state = must_calloc(1, sizeof(*receiver));

	receiver->fabric = lane->run->state;
	if (!receiver->fabric->reads)
		return 0;
	receiver->window = choose_window(lane->run);
	for (struct link *link = receiver->chain; link < receiver->chain + READS_AT_ONCE; link++) {
		link->buffer = (struct ibv_sge){ 0, (uint32_t)lane->run->settings.size,
						 receiver->fabric->region->lkey };
		link->request = (struct ibv_send_wr){ .sg_list = &link->buffer,
						      .num_sge = 1,
						      .opcode = IBV_WR_RDMA_READ,
						      .wr.rdma.rkey = receiver->fabric->far_key };
	}
	return 0;
}

static bool is_full(const struct rdma_receiver *receiver, const struct progress *progress)
{
	return progress->next == progress->posted + receiver->fabric->depth;
}

/* The next connection has the same buffers, so the GPU must be done with them. */
static void hand_back_if_released(struct queue_pair *pair)
{
	if (pair->progress.released == pair->progress.next)
		pair_set_live(pair, false);
}

static void fail(struct rdma_receiver *receiver, struct queue_pair *pair, int code)
{
	if (!receiver->fabric->mends)
		receiver->failure = code;
	receiver->full -= is_full(receiver, &pair->progress);
	pair->progress.failed = true;
	hand_back_if_released(pair);
}

/* Returns whether it is on its way. */
static bool answer(struct rdma_receiver *receiver, struct queue_pair *pair, uint64_t sequence,
		   uint32_t kind)
{
	struct ibv_send_wr *refused, request = {
		.wr_id = pair->name,
		.opcode = IBV_WR_SEND_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htobe32((sequence & IMMEDIATE_SEQUENCE) | kind),
	};
	int code;

	if (pair->progress.answers == 2 * receiver->fabric->depth)
		return false;
	pair->progress.answers++;
	code = abs(ibv_post_send(pair->qp, &request, &refused));
	if (code)
		fail(receiver, pair, code);
	return !code;
}

static void grant(struct rdma_receiver *receiver, struct queue_pair *pair)
{
	struct progress *progress = &pair->progress;

	if (progress->granted < progress->posted && answer(receiver, pair, progress->posted, 0))
		progress->granted = progress->posted;
}

static void post_anew(struct lane *lane, struct rdma_receiver *receiver, struct queue_pair *pair)
{
	struct progress *progress = &pair->progress;
	int rc = pair_post_receives(lane->run, pair, progress->posted + receiver->fabric->depth,
				    receiver->window ? progress->notices
						     : progress->released - progress->posted);

	progress->notices = 0;
	receiver->full -= is_full(receiver, progress);
	progress->posted = progress->released;
	if (rc < 0)
		fail(receiver, pair, -rc);
	else
		grant(receiver, pair);
}

void rdma_release(struct lane *lane, const struct span *span)
{
	struct rdma_receiver *receiver = lane->state;
	struct queue_pair *pair = lane_pair(lane, span->turn);
	struct progress *progress = &pair->progress;

	progress->released += span->messages;
	if (progress->failed)
		hand_back_if_released(pair);
	else if (progress->released - progress->posted >= fabric_step(receiver->fabric))
		post_anew(lane, receiver, pair);
}

/* A flow's messages make one span if they lie back to back, or if nobody reads them. */
static void add_span(struct delivery *delivery, struct queue_pair *pair, const char *data,
		     uint64_t count, size_t size)
{
	struct span *span = &delivery->span[MAX(delivery->count, 1) - 1];

	if (!delivery->count || span->turn != pair->turn ||
	    (data && data != span->data + span->bytes)) {
		span = &delivery->span[delivery->count++];
		*span = (struct span){ .sequence = pair->progress.next,
				       .data = data,
				       .turn = pair->turn };
	}
	span->messages += count;
	span->bytes += count * size;
	pair->progress.next += count;
}

/* Returns the bytes of those @count messages. */
static ssize_t deliver(struct lane *lane, struct queue_pair *pair, uint64_t count,
		       struct delivery *delivery)
{
	struct rdma_receiver *receiver = lane->state;
	const struct fabric *fabric = receiver->fabric;
	size_t size = lane->run->settings.size;

	if (settings_read_payload(&lane->run->settings)) {
		struct slot_walk slot = slots_from(fabric, pair, pair->progress.next);

		for (uint64_t i = 0; i < count; i++, slots_advance(&slot))
			add_span(delivery, pair, fabric->base + slot.offset, 1, size);
	} else {
		add_span(delivery, pair, NULL, count, size);
	}
	receiver->full += is_full(receiver, &pair->progress);
	return (ssize_t)(count * size);
}

static int post_reads(const struct lane *lane, struct queue_pair *pair, uint64_t count)
{
	struct rdma_receiver *receiver = lane->state;
	uint64_t first = pair->progress.requested;
	uint64_t step = MAX(UNSIGNALLED_BYTES / lane->run->settings.size, 1);
	struct ibv_send_wr *refused;

	chain_messages(receiver->fabric, pair, receiver->chain, first, count, 0);
	for (uint64_t i = (count - 1) % step; i < count; i += step)
		link_signal(&receiver->chain[i], first + i);
	pair->progress.requested += count;
	return abs(ibv_post_send(pair->qp, &receiver->chain->request, &refused));
}

/* In whole batches if it can, for fewer doorbells. The adapter keeps to its own limit. */
static void fetch(struct lane *lane, struct rdma_receiver *receiver, struct queue_pair *pair)
{
	const struct progress *progress = &pair->progress;
	uint64_t batch = clamp_u64(receiver->window / 4, 1, MIN(lane->run->batch, READS_AT_ONCE));

	while (!progress->failed && progress->requested < progress->announced) {
		uint64_t count = MIN(progress->announced - progress->requested, batch);
		int code;

		if (progress->requested + count > progress->next + receiver->window)
			return;
		code = post_reads(lane, pair, count);
		if (code)
			fail(receiver, pair, code);
	}
}

static int take_notice(struct lane *lane, struct queue_pair *pair, uint32_t immediate,
		       struct error *error)
{
	struct rdma_receiver *receiver = lane->state;
	struct progress *progress = &pair->progress;
	uint64_t first = progress->announced;

	progress->announced += ((immediate - first) & IMMEDIATE_SEQUENCE) + 1;
	progress->notices++;
	if (progress->announced > progress->posted + receiver->fabric->depth)
		return error_set(error, EPROTO, "the sender has gone beyond its credit");
	if (immediate & IMMEDIATE_ECHO)
		answer(receiver, pair, first, IMMEDIATE_ECHO);
	fetch(lane, receiver, pair);
	return 0;
}

/* Reads complete in order, so those before @last have too. */
static ssize_t take_reads(struct lane *lane, struct queue_pair *pair, uint32_t last,
			  struct delivery *delivery, struct error *error)
{
	const struct progress *progress = &pair->progress;
	uint64_t count = (uint64_t)(last - (uint32_t)progress->next) + 1;
	ssize_t bytes;

	if (count > MIN(progress->requested - progress->next, READS_AT_ONCE))
		return error_set(error, EPROTO, "the adapter completed a read out of order");
	bytes = deliver(lane, pair, count, delivery);
	fetch(lane, lane->state, pair);
	return bytes;
}

struct polled {
	const struct ibv_wc *next, *end;
};

/* Takes those that are just like @first, and have the next numbers. They ask for no echo. */
static uint64_t take_successors(struct polled *polled, const struct ibv_wc *first)
{
	const struct ibv_wc *next = polled->next;
	uint32_t sequence = be32toh(first->imm_data) & IMMEDIATE_SEQUENCE;

	while (next < polled->end && next->wr_id == first->wr_id &&
	       next->status == IBV_WC_SUCCESS && next->opcode == first->opcode &&
	       next->byte_len == first->byte_len &&
	       be32toh(next->imm_data) == (++sequence & IMMEDIATE_SEQUENCE))
		next++;
	polled->next = next;
	return (uint64_t)(next - first) - 1;
}

/* Takes one or more, and returns the bytes that they delivered. */
static ssize_t take_completions(struct lane *lane, struct polled *polled, struct delivery *delivery,
				struct error *error)
{
	struct rdma_receiver *receiver = lane->state;
	const struct ibv_wc *completion = polled->next++;
	struct queue_pair *pair = pair_of(receiver->fabric, completion);
	uint32_t immediate = be32toh(completion->imm_data);
	ssize_t bytes;

	if (!pair || pair->progress.failed)
		return 0;
	if (completion->status != IBV_WC_SUCCESS) {
		fail(receiver, pair, EPIPE);
		return 0;
	}
	if (completion->opcode == IBV_WC_RDMA_READ)
		return take_reads(lane, pair, (uint32_t)completion->wr_id, delivery, error);
	if (!(completion->opcode & IBV_WC_RECV)) {
		pair->progress.answers--;
		grant(receiver, pair);
		return 0;
	}
	if (receiver->window)
		return take_notice(lane, pair, immediate, error);
	if (((immediate ^ pair->progress.next) & IMMEDIATE_SEQUENCE) ||
	    completion->byte_len != lane->run->settings.size)
		return error_set(error, EPROTO,
				 "the adapter delivered a message out of order, or not whole");
	bytes = deliver(lane, pair, 1 + take_successors(polled, completion), delivery);
	if (immediate & IMMEDIATE_ECHO)
		answer(receiver, pair, immediate, IMMEDIATE_ECHO);
	return bytes;
}

ssize_t rdma_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct rdma_receiver *receiver = lane->state;
	const struct ibv_wc *first = receiver->fabric->completions[lane->index].polled;
	int count = completions_poll(lane, error);
	ssize_t moved = 0;

	if (count < 0)
		return count;
	for (struct polled polled = { first, first + count }; polled.next < polled.end;) {
		ssize_t bytes = take_completions(lane, &polled, delivery, error);

		if (bytes < 0)
			return bytes;
		moved += bytes;
	}
	lane->starved = receiver->full;
	errno = receiver->failure;
	return errno ? error_from_errno(error, "cannot answer the sender") : moved;
}
