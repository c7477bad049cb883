/* The other end's introductions: the first line connects, and the others mend. */
#include "tests/stress/fuzz.h"
#include "transports/rdma/rdma.h"

#define FLOWS 2

/* In place of queue_pair.c. */

int pair_create(const struct run *run, struct queue_pair *pair, uint64_t first, struct error *error)
{
	static struct ibv_qp qp;

	assert(!pair->qp);
	pair->qp = &qp;
	return 0;
}

int pair_make_ready(const struct run *run, struct queue_pair *pair, struct ibv_ece far,
		    struct error *error)
{
	assert(pair->qp);
	return far.options == 1 ? error_set(error, EINVAL, "refused") : 0;
}

struct ibv_ece pair_ece(const struct queue_pair *pair)
{
	return (struct ibv_ece){ 0 };
}

void pair_hand_over(const struct run *run, struct queue_pair *pair)
{
	assert(pair->established);
}

bool pair_reclaim(const struct run *run, struct queue_pair *pair)
{
	pair->qp = NULL;
	pair->offered = pair->established = false;
	return true;
}

void pairs_reclaim_dead(const struct run *run, uint64_t now)
{
}

static void hear(enum role role, char *lines)
{
	struct queue_pair pairs[FLOWS] = { { .flow = 0 }, { .flow = 1 } };
	struct ibv_context verbs = { .device = &(struct ibv_device){ .name = "mlx5_0" } };
	struct fabric fabric = { .verbs = &verbs,
				 .by_name = true,
				 .mends = true,
				 .reads = 16,
				 .region = &(struct ibv_mr){ 0 },
				 .flows = FLOWS,
				 .pair = pairs };
	struct run run = { .role = role, .state = &fabric };
	auto_struct(end_reply) offer = { 0 };
	struct error error;
	int rc = role == ROLE_TX ? introduction_begin(&run, &offer, &error) : 0;

	for (unsigned int flow = 0; flow < FLOWS; flow++)
		pairs[flow].psn = 1;
	for (; lines && !rc; run.streams = (struct stream *)&fabric) {
		const char *line = strsep(&lines, "\n");
		auto_struct(end_reply) reply = { 0 };
		auto_json json_object *message = NULL;

		json_parse(line, strlen(line), &message, &error);
		rc = introduction_continue(&run, message, &reply, &error);
	}
}

void fuzz_rdma(struct text *input)
{
	auto_free char *copy = must_strdup(input->data);

	hear(ROLE_TX, copy);
	hear(ROLE_RX, input->data);
}
