/* Sending: a burst is one chain of work requests, and one doorbell. */
#include "transports/rdma/rdma.h"

struct link {
	struct ibv_send_wr request;
	struct ibv_sge buffer;
};

struct rdma_sender {
	const struct fabric *fabric;
	struct queue_pair *pair;
	size_t size;
	bool stamps; /* headers, which only a receiver that verifies reads */
	unsigned int flags;

	uint64_t next;
	uint64_t credited;             /* the receiver is ready for messages below this */
	uint64_t signalled, completed; /* likewise one past the last */
	unsigned int echo_count;
	uint64_t echoes[MAX_ECHOES];
	struct link chain[];
};

static char *slot_of(const struct lane *lane, uint64_t sequence)
{
	const struct fabric *fabric = lane->run->state;

	return fabric->base + fabric_offset(fabric, lane->index, sequence);
}

static int fill_slots(const struct lane *lane, struct error *error)
{
	const struct fabric *fabric = lane->run->state;
	size_t size = lane->run->settings.size;
	bool reachable = fabric->memory.kind != POOL_DEVICE;
	auto_free char *copy = reachable ? NULL : must_calloc(1, size);
	char *model = reachable ? slot_of(lane, 0) : copy;

	message_fill_whole(model, size, lane->run->token);
	for (unsigned int i = reachable; i < fabric->slots; i++)
		if (pool_write(&fabric->memory, slot_of(lane, i), model, size, error) < 0)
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
	sender->pair = &fabric->pair[lane->index];
	sender->size = run->settings.size;
	sender->stamps = run->settings.verify;
	sender->flags = sender->size <= sender->pair->inline_size ? IBV_SEND_INLINE : 0;
	sender->credited = fabric->depth;
	for (struct link *link = sender->chain; link < sender->chain + run->batch; link++) {
		link->buffer = (struct ibv_sge){ 0, (uint32_t)sender->size, fabric->region->lkey };
		link->request = (struct ibv_send_wr){
			.sg_list = &link->buffer,
			.num_sge = 1,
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

static void take_answer(struct rdma_sender *sender, uint32_t immediate)
{
	uint64_t sequence = widen(immediate, sender->next);

	if (!(immediate & IMMEDIATE_ECHO))
		sender->credited = sequence + sender->fabric->depth;
	else if (sender->echo_count < MAX_ECHOES)
		sender->echoes[sender->echo_count++] = sequence;
}

static int take_completions(struct lane *lane, struct rdma_sender *sender, struct error *error)
{
	int count = pair_poll(sender->pair, error);
	unsigned int answers = 0;

	for (int i = 0; i < count; i++) {
		const struct ibv_wc *completion = &sender->pair->completions[i];

		if (completion->opcode & IBV_WC_RECV) {
			take_answer(sender, be32toh(completion->imm_data));
			answers++;
		} else {
			sender->completed = completion->wr_id;
		}
	}
	errno = answers ? -pair_post_receives(lane->run, lane->index, 0, answers) : 0;
	return errno ? error_from_errno(error, "cannot post receives") : MIN(count, 0);
}

static uint64_t room(const struct rdma_sender *sender)
{
	return MIN(sender->credited, sender->completed + fabric_queue_size(sender->fabric)) -
	       sender->next;
}

static int write_messages(struct lane *lane, struct rdma_sender *sender, uint64_t count,
			  struct error *error)
{
	for (uint64_t i = 0; i < count && lane->staged; i++)
		memcpy(slot_of(lane, sender->next + i), lane->staged + i * sender->size,
		       sender->size);
	for (uint64_t i = 0; i < count && sender->stamps; i++) {
		char header[HEADER_SIZE];

		header_write(header, lane->tag, sender->next + i);
		if (pool_write(&sender->fabric->memory, slot_of(lane, sender->next + i), header,
			       sizeof(header), error) < 0)
			return -EIO;
	}
	return 0;
}

static void build_chain(struct lane *lane, struct rdma_sender *sender, uint64_t count, bool echo)
{
	const struct fabric *fabric = sender->fabric;

	for (uint64_t i = 0; i < count; i++, echo = false) {
		struct ibv_send_wr *request = &sender->chain[i].request;
		uint64_t sequence = sender->next++;
		size_t offset = fabric_offset(fabric, lane->index, sequence);

		request->sg_list->addr = (uintptr_t)(fabric->base + offset);
		request->wr.rdma.remote_addr = fabric->far_address + offset;
		request->imm_data =
			htobe32((sequence & IMMEDIATE_SEQUENCE) | (echo ? IMMEDIATE_ECHO : 0));
		request->next = i + 1 < count ? &sender->chain[i + 1].request : NULL;
		request->send_flags = sender->flags;
		if (sender->next - sender->signalled < fabric_step(fabric))
			continue;
		request->send_flags |= IBV_SEND_SIGNALED;
		request->wr_id = sender->signalled = sender->next;
	}
}

ssize_t rdma_send_burst(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct rdma_sender *sender = lane->state;
	uint64_t count = burst->bytes / sender->size;
	struct ibv_send_wr *refused;

	if (room(sender) < count && take_completions(lane, sender, error) < 0)
		return -EIO;
	count = MIN(count, room(sender));
	if (!count)
		return 0;
	if (write_messages(lane, sender, count, error) < 0)
		return -EIO;
	build_chain(lane, sender, count, burst->echo);
	errno = abs(ibv_post_send(sender->pair->qp, &sender->chain[0].request, &refused));
	return errno ? error_from_errno(error, "cannot send") : (ssize_t)(count * sender->size);
}

int rdma_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			struct error *error)
{
	struct rdma_sender *sender = lane->state;
	int count;

	if (take_completions(lane, sender, error) < 0)
		return -EIO;
	count = (int)sender->echo_count;
	for (int i = 0; i < count; i++)
		echoes[i] = (struct message_id){ 0, sender->echoes[i] };
	sender->echo_count = 0;
	return count;
}

bool rdma_holds_echoes(const struct lane *lane)
{
	return ((const struct rdma_sender *)lane->state)->echo_count;
}
