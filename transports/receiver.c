/* The receiving thread: takes spans from a transport, accounts for them, and gives them back. */
#include "transports/sequence.h"
#include "transports/stream.h"

struct flow {
	uint64_t limit; /* to settle after this poll */
	struct verifier verifier;
	struct sequence sequence;
};

struct receiver {
	struct stream *stream;
	struct lane *lane;
	const struct burst_ops *ops;
	size_t size;
	struct delivery delivery;
	unsigned int flow_count;
	struct flow flow[];
};

static void account(struct receiver *receiver, const struct span *span)
{
	struct flow *flow = &receiver->flow[span->turn];
	uint64_t *count = receiver->lane->tally->count;
	uint64_t fresh = sequence_accept(&flow->sequence, span->sequence, span->messages);

	counter_add(&count[COUNT_MESSAGES], fresh);
	counter_add(&count[COUNT_BYTES], span->bytes - (span->messages - fresh) * receiver->size);
	if (flow->verifier.model)
		counter_add(&count[COUNT_CORRUPT],
			    verifier_check(&flow->verifier, span->data, span->bytes, span->sequence,
					   span->offset));
}

static void note_limits(struct receiver *receiver)
{
	for (unsigned int i = 0; i < receiver->flow_count; i++)
		receiver->flow[i].limit = counter_get(&receiver->stream->settle_limit[i]);
}

/* While anything is queued, what has not been read yet may well be there. */
static void settle(struct receiver *receiver, bool queued)
{
	for (struct flow *flow = receiver->flow; flow < receiver->flow + receiver->flow_count;
	     flow++)
		if (flow->limit > flow->sequence.settled)
			sequence_settle(&flow->sequence,
					queued ? MIN(flow->limit, flow->sequence.next)
					       : flow->limit);
}

static int step(struct receiver *receiver, struct error *error)
{
	struct stream *stream = receiver->stream;
	struct delivery *delivery = &receiver->delivery;
	ssize_t moved;

	note_limits(receiver);
	delivery->count = 0;
	moved = receiver->ops->receive(receiver->lane, delivery, error);
	if (moved < 0)
		return (int)moved;
	for (unsigned int i = 0; i < delivery->count; i++) {
		account(receiver, &delivery->span[i]);
		receiver->ops->release(receiver->lane, &delivery->span[i]);
	}
	settle(receiver, moved);
	meter_poll(&stream->meter, (uint64_t)moved);
	if (!moved && !stream->spin)
		stream_sleep(stream, false, NEVER);
	return 0;
}

static struct receiver *receiver_create(struct stream *stream)
{
	struct lane *lane = &stream->lane;
	struct receiver *receiver =
		must_calloc(1, sizeof(*receiver) + lane->flows.count * sizeof(struct flow));

	receiver->stream = stream;
	receiver->lane = lane;
	receiver->ops = lane->run->ops;
	receiver->size = lane->run->settings.size;
	receiver->flow_count = lane->flows.count;
	for (unsigned int i = 0; i < receiver->flow_count; i++) {
		receiver->flow[i].sequence.tally = lane->tally;
		if (lane->run->settings.verify)
			verifier_init(&receiver->flow[i].verifier, receiver->size, lane->run->token,
				      share_flow(lane->flows, i));
	}
	return receiver;
}

int receiver_run(struct stream *stream, struct error *error)
{
	auto_free struct receiver *receiver = NULL;
	int rc = stream->lane.run->ops->prepare(&stream->lane, error);

	if (rc < 0)
		return rc;
	receiver = receiver_create(stream);
	stream_ready(stream);
	while (rc >= 0 && !stream_stopping(stream))
		rc = step(receiver, error);
	note_limits(receiver);
	settle(receiver, false);
	for (unsigned int i = 0; i < receiver->flow_count; i++)
		verifier_free(&receiver->flow[i].verifier);
	return rc;
}
