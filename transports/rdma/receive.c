/* Receiving: counts completions, and gives credit for the buffers that come back. */
#include "transports/rdma/rdma.h"

struct rdma_receiver {
	const struct fabric *fabric;
	struct queue_pair *pair;
	uint64_t next;
	uint64_t released, posted, granted; /* messages given back; received anew for; told of */
	unsigned int answers;               /* in the send queue */
	int failure;                        /* an errno that release could not report */
};

int rdma_prepare_receiver(struct lane *lane, struct error *error)
{
	struct rdma_receiver *receiver = lane->state = must_calloc(1, sizeof(*receiver));
	struct fabric *fabric = lane->run->state;

	receiver->fabric = fabric;
	receiver->pair = &fabric->pair[lane->index];
	return 0;
}

/* Returns whether there was room. */
static bool answer(struct rdma_receiver *receiver, uint64_t sequence, uint32_t kind)
{
	struct ibv_send_wr *refused, request = {
		.opcode = IBV_WR_SEND_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htobe32((sequence & IMMEDIATE_SEQUENCE) | kind),
	};

	if (receiver->answers == fabric_queue_size(receiver->fabric) || receiver->failure)
		return false;
	receiver->answers++;
	receiver->failure = abs(ibv_post_send(receiver->pair->qp, &request, &refused));
	return true;
}

static void grant(struct rdma_receiver *receiver)
{
	if (receiver->granted < receiver->posted && answer(receiver, receiver->posted, 0))
		receiver->granted = receiver->posted;
}

void rdma_release(struct lane *lane, const struct span *span)
{
	struct rdma_receiver *receiver = lane->state;
	const struct fabric *fabric = receiver->fabric;

	receiver->released += span->messages;
	if (receiver->released - receiver->posted < fabric_step(fabric) || receiver->failure)
		return;
	receiver->failure =
		-pair_post_receives(lane->run, lane->index, receiver->posted + fabric->depth,
				    receiver->released - receiver->posted);
	receiver->posted = receiver->released;
	grant(receiver);
}

/* Messages make one span if they lie back to back, or if nobody reads them. */
static void deliver(struct lane *lane, struct rdma_receiver *receiver, struct delivery *delivery)
{
	const struct fabric *fabric = receiver->fabric;
	const char *data =
		run_reads_payload(lane->run)
			? fabric->base + fabric_offset(fabric, lane->index, receiver->next)
			: NULL;
	struct span *span = &delivery->span[MAX(delivery->count, 1) - 1];

	if (!delivery->count || (data && data != span->data + span->bytes)) {
		span = &delivery->span[delivery->count++];
		*span = (struct span){ .sequence = receiver->next, .data = data };
	}
	span->messages++;
	span->bytes += lane->run->settings.size;
	receiver->next++;
}

ssize_t rdma_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct rdma_receiver *receiver = lane->state;
	uint64_t first = receiver->next, size = lane->run->settings.size;
	int count = pair_poll(receiver->pair, error);

	for (int i = 0; i < count; i++) {
		const struct ibv_wc *completion = &receiver->pair->completions[i];
		uint32_t immediate = be32toh(completion->imm_data);

		if (!(completion->opcode & IBV_WC_RECV)) {
			receiver->answers--;
			continue;
		}
		if (((immediate ^ receiver->next) & IMMEDIATE_SEQUENCE) ||
		    completion->byte_len != size)
			return error_set(
				error, EPROTO,
				"the adapter delivered a message out of order, or not whole");
		if (immediate & IMMEDIATE_ECHO)
			answer(receiver, receiver->next, IMMEDIATE_ECHO);
		deliver(lane, receiver, delivery);
	}
	if (count < 0)
		return count;
	grant(receiver);
	lane->starved = receiver->next == receiver->posted + receiver->fabric->depth;
	errno = receiver->failure;
	return errno ? error_from_errno(error, "cannot answer the sender")
		     : (ssize_t)((receiver->next - first) * size);
}
