/* Sending: a burst is one chain of work requests, or one notice, and one doorbell. */
#include "transports/rdma/rdma.h"

struct rdma_sender {
	const struct fabric *fabric;
	size_t size;
	bool stamps;  /* headers, which only a receiver that verifies reads */
	bool stirred; /* something has completed since the thread last thought of sleeping */
	unsigned int echo_count;
	struct message_id echoes[MAX_ECHOES];
	struct link chain[];
};

static char *slot_of(const struct fabric *fabric, const struct queue_pair *pair, uint64_t sequence)
{
	return fabric->base + fabric_offset(fabric, pair, sequence);
}

static int fill_slots(const struct lane *lane, struct error *error)
{
	const struct fabric *fabric = lane->run->state;
	size_t size = lane->run->settings.size;
	unsigned int rings = fabric->rings == fabric->flows ? lane->flows.count : 1;
	bool reachable = fabric->memory.kind != POOL_DEVICE;
	auto_free char *copy = reachable ? NULL : must_calloc(1, size);
	char *model = reachable ? slot_of(fabric, lane_pair(lane, 0), 0) : copy;

	message_fill_whole(model, size, lane->run->token);
	for (unsigned int i = reachable; i < rings * fabric->slots; i++)
		if (pool_write(&fabric->memory,
			       slot_of(fabric, lane_pair(lane, i / fabric->slots), i), model, size,
			       error) < 0)
			return -EIO;
	return 0;
}

int rdma_prepare_sender(struct lane *lane, struct error *error)
{
	const struct run *run = lane->run;
	struct fabric *fabric = run->state;
	struct rdma_sender *sender = lane->state =
		must_calloc(1, sizeof(*sender) + run->batch * sizeof(struct link));

	sender->fabric = fabric;
	sender->size = run->settings.size;
	sender->stamps = run->settings.verify;
	for (struct link *link = sender->chain; link < sender->chain + run->batch; link++) {
		link->buffer = (struct ibv_sge){ 0, (uint32_t)sender->size, fabric->region->lkey };
		link->request = (struct ibv_send_wr){
			.sg_list = &link->buffer,
			.num_sge = run->settings.op != RDMA_READ,
			.opcode = run->settings.op == RDMA_WRITE ? IBV_WR_RDMA_WRITE_WITH_IMM
								 : IBV_WR_SEND_WITH_IMM,
			.wr.rdma.rkey = fabric->far_key,
		};
	}
	return fill_slots(lane, error);
}

/* What comes back has 31 bits of a number that is at most @latest, and not far below. */
static uint64_t widen(uint32_t immediate, uint64_t latest)
{
	return latest - ((latest - immediate) & IMMEDIATE_SEQUENCE);
}

static void set_idle(struct queue_pair *pair, bool idle)
{
	__atomic_store_n(&pair->idle, idle, __ATOMIC_RELAXED);
}

static void take_answer(struct rdma_sender *sender, struct queue_pair *pair, uint32_t immediate)
{
	uint64_t sequence = widen(immediate, pair->progress.next);

	set_idle(pair, false);
	if (!(immediate & IMMEDIATE_ECHO))
		pair->progress.credited = sequence + sender->fabric->depth;
	else if (sender->echo_count < MAX_ECHOES)
		sender->echoes[sender->echo_count++] = (struct message_id){ pair->turn, sequence };
}

/* The mark outlasts the next connection, until the receiver has acknowledged a message on it. */
static int hand_back(struct lane *lane, struct queue_pair *pair)
{
	counter_set(&lane_score(lane, pair->turn)->broken, 1);
	pair_set_live(pair, false);
	return 0;
}

static int take_completion(struct lane *lane, struct rdma_sender *sender,
			   const struct ibv_wc *completion, struct error *error)
{
	struct queue_pair *pair = pair_of(sender->fabric, completion);

	if (!pair)
		return 0;
	if (completion->status != IBV_WC_SUCCESS)
		return hand_back(lane, pair);
	if (!(completion->opcode & IBV_WC_RECV)) {
		pair->progress.completed = widen((uint32_t)completion->wr_id, pair->progress.next);
		counter_set(&lane_score(lane, pair->turn)->broken, 0);
		return 0;
	}
	take_answer(sender, pair, be32toh(completion->imm_data));
	errno = -pair_post_receives(lane->run, pair, 0, 1);
	if (!errno)
		return 0;
	return sender->fabric->mends ? hand_back(lane, pair)
				     : error_from_errno(error, "cannot post receives");
}

static int take_completions(struct lane *lane, struct rdma_sender *sender, struct error *error)
{
	const struct ibv_wc *polled = sender->fabric->completions[lane->index].polled;
	int count = completions_poll(lane, error), rc = MIN(count, 0);

	sender->stirred |= count > 0;
	for (int i = 0; i < count && !rc; i++)
		rc = take_completion(lane, sender, &polled[i], error);
	return rc;
}

static uint64_t room(const struct fabric *fabric, const struct queue_pair *pair)
{
	const struct progress *progress = &pair->progress;

	if (!pair_is_live(pair))
		return 0;
	return MIN(progress->credited, progress->completed + fabric->queue_size) - progress->next;
}

static int write_messages(struct lane *lane, struct rdma_sender *sender,
			  const struct queue_pair *pair, uint64_t count, struct error *error)
{
	const struct fabric *fabric = sender->fabric;
	uint64_t first = pair->progress.next;

	for (uint64_t i = 0; i < count && lane->staged; i++)
		memcpy(slot_of(fabric, pair, first + i), lane->staged + i * sender->size,
		       sender->size);
	for (uint64_t i = 0; i < count && sender->stamps; i++) {
		char header[HEADER_SIZE];

		header_write(header, lane_tag(lane, pair->turn), first + i);
		if (pool_write(&fabric->memory, slot_of(fabric, pair, first + i), header,
			       sizeof(header), error) < 0)
			return -EIO;
	}
	return 0;
}

static uint32_t immediate_of(uint64_t sequence, bool echo)
{
	return htobe32((sequence & IMMEDIATE_SEQUENCE) | (echo ? IMMEDIATE_ECHO : 0));
}

static unsigned int signal_step(const struct lane *lane, const struct queue_pair *pair)
{
	return lane_score(lane, pair->turn)->broken ? 1 : fabric_step(lane->run->state);
}

/* It names the last message that may now be read. An echo that it asks for is the first one's. */
static void build_notice(struct lane *lane, struct rdma_sender *sender, struct queue_pair *pair,
			 uint64_t count, bool echo)
{
	struct progress *progress = &pair->progress;

	chain_messages(sender->fabric, pair, sender->chain, progress->next, 1, 0);
	progress->next += count;
	sender->chain->request.imm_data = immediate_of(progress->next - 1, echo);
	if (progress->next - progress->signalled < signal_step(lane, pair))
		return;
	progress->signalled = progress->next;
	link_signal(sender->chain, progress->next);
}

static void build_chain(struct lane *lane, struct rdma_sender *sender, struct queue_pair *pair,
			uint64_t count, bool echo)
{
	struct progress *progress = &pair->progress;
	uint64_t first = progress->next, step = signal_step(lane, pair);

	chain_messages(sender->fabric, pair, sender->chain, first, count,
		       sender->size <= pair->inline_size ? IBV_SEND_INLINE : 0);
	sender->chain->request.imm_data = immediate_of(first, echo);
	for (uint64_t i = 1; i < count; i++)
		sender->chain[i].request.imm_data = immediate_of(first + i, false);
	progress->next += count;
	while (progress->signalled + step <= progress->next) {
		progress->signalled = MAX(progress->signalled + step, first + 1);
		link_signal(&sender->chain[progress->signalled - 1 - first], progress->signalled);
	}
}

static ssize_t note_blocked(struct lane *lane, struct queue_pair *pair)
{
	if (pair_is_live(pair))
		set_idle(pair, pair->progress.completed == pair->progress.signalled);
	else
		counter_set(&lane_score(lane, pair->turn)->broken, 1);
	return FLOW_BLOCKED;
}

ssize_t rdma_send_burst(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct rdma_sender *sender = lane->state;
	struct queue_pair *pair = lane_pair(lane, burst->turn);
	uint64_t count = burst->bytes / sender->size, space = room(sender->fabric, pair);
	struct ibv_send_wr *refused;

	if (space < count) {
		if (take_completions(lane, sender, error) < 0)
			return -EIO;
		space = room(sender->fabric, pair);
	}
	if (!space)
		return note_blocked(lane, pair);
	count = MIN(count, space);
	if (write_messages(lane, sender, pair, count, error) < 0)
		return -EIO;
	if (lane->run->settings.op == RDMA_READ)
		build_notice(lane, sender, pair, count, burst->echo);
	else
		build_chain(lane, sender, pair, count, burst->echo);
	errno = abs(ibv_post_send(pair->qp, &sender->chain[0].request, &refused));
	if (errno && !sender->fabric->mends)
		return error_from_errno(error, "cannot send");
	if (errno)
		hand_back(lane, pair);
	return (ssize_t)(count * sender->size);
}

int rdma_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			struct error *error)
{
	struct rdma_sender *sender = lane->state;
	int count;

	if (take_completions(lane, sender, error) < 0)
		return -EIO;
	count = (int)sender->echo_count;
	memcpy(echoes, sender->echoes, sender->echo_count * sizeof(echoes[0]));
	sender->echo_count = 0;
	return count;
}

/*
 * An echo that came in with a credit must not wait out a sleep before it is timed. And a flow's
 * credit may have come in during the turn of another.
 */
bool rdma_sender_has_news(struct lane *lane, bool for_room)
{
	struct rdma_sender *sender = lane->state;
	bool stirred = sender->stirred;

	sender->stirred = false;
	return sender->echo_count || (stirred && for_room && lane->flows.count > 1);
}
