/*
 * rdma-path OP MESSAGES: both ends of an RDMA flow of 4 KiB messages, over an adapter that
 * completes everything at once and moves nothing. rdma_path.py counts the instructions.
 */
#include <stdio.h>

#include "transports/rdma/rdma.h"

#define SIZE 4096
#define BATCH 32
#define QUEUE 4096

static struct end {
	struct run run;
	struct fabric fabric;
	struct queue_pair pair;
	struct completions completions;
	struct lane lane;
	struct ibv_qp qp;
	struct ibv_cq cq;
	struct ibv_wc queue[QUEUE];
	uint64_t head, tail;
} ends[ROLE_COUNT];

static void complete(struct end *end, struct ibv_wc completion)
{
	end->queue[end->head++ % QUEUE] = completion;
}

static int adapter_post_send(struct ibv_qp *qp, struct ibv_send_wr *request,
			     struct ibv_send_wr **refused)
{
	struct end *own = container_of(qp, struct end, qp);
	struct end *far = &ends[role_opposite(own->run.role)];

	for (; request; request = request->next) {
		bool reads = request->opcode == IBV_WR_RDMA_READ;

		if (!reads)
			complete(far, (struct ibv_wc){ .opcode = IBV_WC_RECV,
						       .imm_data = request->imm_data,
						       .byte_len = request->num_sge ? SIZE : 0 });
		if (request->send_flags & IBV_SEND_SIGNALED)
			complete(own, (struct ibv_wc){ .wr_id = request->wr_id,
						       .opcode = reads ? IBV_WC_RDMA_READ
								       : IBV_WC_SEND });
	}
	return 0;
}

static int adapter_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request,
			     struct ibv_recv_wr **refused)
{
	return 0;
}

static int adapter_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *polled)
{
	struct end *end = container_of(cq, struct end, cq);
	int count = 0;

	while (count < most && end->tail < end->head)
		polled[count++] = end->queue[end->tail++ % QUEUE];
	return count;
}

static void open_end(enum role role, enum rdma_op op)
{
	static struct ibv_context verbs = { .ops = { .post_send = adapter_post_send,
						     .post_recv = adapter_post_recv,
						     .poll_cq = adapter_poll_cq } };
	static struct scoreboard board;
	static struct ibv_mr region;
	static char buffer[SIZE];
	struct end *end = &ends[role];
	struct settings *settings = &end->run.settings;
	unsigned int depth;

	end->run = (struct run){
		.role = role, .batch = BATCH, .board = &board, .state = &end->fabric
	};
	settings_init(settings, TRANSPORT_RDMA);
	settings->size = SIZE;
	settings->rate = RATE_MAX;
	settings->op = op;
	depth = depth_of_flow(settings, false, RDMA_REVISION_1);
	end->qp.context = end->cq.context = &verbs;
	end->completions.cq = &end->cq;
	end->pair = (struct queue_pair){ .qp = &end->qp, .live = true };
	end->pair.progress.credited = role == ROLE_TX ? depth : 0;
	end->fabric = (struct fabric){ .depth = depth,
				       .queue_size = 2 * depth,
				       .flows = 1,
				       .reads = op == RDMA_READ ? 16 : 0,
				       .rings = 1,
				       .slots = 1,
				       .stride = SIZE,
				       .base = buffer,
				       .region = &region,
				       .pair = &end->pair,
				       .completions = &end->completions };
	end->lane = (struct lane){ .run = &end->run, .flows = settings_share(settings, role, 0) };
}

static uint64_t receive(struct lane *lane, struct error *error)
{
	static struct delivery delivery;
	ssize_t bytes;

	delivery.count = 0;
	bytes = rdma_receive(lane, &delivery, error);
	for (unsigned int i = 0; i < delivery.count; i++)
		rdma_release(lane, &delivery.span[i]);
	return (uint64_t)MAX(bytes, 0) / SIZE;
}

int main(int argc, char **argv)
{
	struct lane *tx = &ends[ROLE_TX].lane, *rx = &ends[ROLE_RX].lane;
	struct burst burst = { .bytes = (size_t)BATCH * SIZE };
	struct error error = { 0 };
	uint64_t op, messages;

	if (argc != 3 || setting_parse(setting_find("op"), argv[1], &op, &error) < 0)
		return 2;
	messages = strtoull(argv[2], NULL, 10);
	for_each_role(role)
		open_end(role, (enum rdma_op)op);
	rdma_prepare_sender(tx, &error);
	rdma_prepare_receiver(rx, &error);
	for (uint64_t received = 0; received < messages && !*error.message;) {
		rdma_send_burst(tx, &burst, &error);
		received += receive(rx, &error);
	}
	fputs(error.message, stderr);
	return *error.message ? EXIT_FAILURE : EXIT_SUCCESS;
}
