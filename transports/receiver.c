/* The receiving thread: takes spans from a transport, accounts for them, and gives them back. */
#include "transports/sequence.h"
#include "transports/stream.h"

struct receiver {
	struct stream *stream;
	struct lane *lane;
	const struct burst_ops *ops;
	size_t size;
	struct verifier verifier;
	struct sequence sequence;
	struct delivery delivery;
};

static void account(struct receiver *receiver, const struct span *span)
{
	uint64_t *count = receiver->lane->tally->count;
	uint64_t fresh = sequence_accept(&receiver->sequence, span->sequence, span->messages);

	counter_add(&count[COUNT_MESSAGES], fresh);
	counter_add(&count[COUNT_BYTES], span->bytes - (span->messages - fresh) * receiver->size);
	if (receiver->verifier.model)
		counter_add(&count[COUNT_CORRUPT],
			    verifier_check(&receiver->verifier, span->data, span->bytes,
					   span->sequence, span->offset));
}

static int step(struct receiver *receiver, struct error *error)
{
	struct stream *stream = receiver->stream;
	struct delivery *delivery = &receiver->delivery;
	uint64_t limit = counter_get(&stream->settle_limit);
	ssize_t moved;

	delivery->count = 0;
	moved = receiver->ops->receive(receiver->lane, delivery, error);
	if (moved < 0)
		return (int)moved;
	for (unsigned int i = 0; i < delivery->count; i++) {
		account(receiver, &delivery->span[i]);
		receiver->ops->release(receiver->lane, &delivery->span[i]);
	}
	/* While anything is queued, what has not been read yet may well be there. */
	if (limit > receiver->sequence.settled)
		sequence_settle(&receiver->sequence,
				moved ? MIN(limit, receiver->sequence.next) : limit);

	meter_poll(&stream->meter, (uint64_t)moved);
	if (!moved && !stream->spin)
		stream_sleep(stream, false, NEVER);
	return 0;
}

int receiver_run(struct stream *stream, struct error *error)
{
	auto_free struct receiver *receiver = must_calloc(1, sizeof(*receiver));
	const struct run *run = stream->lane.run;
	int rc = run->ops->prepare(&stream->lane, error);

	if (rc < 0)
		return rc;
	receiver->stream = stream;
	receiver->lane = &stream->lane;
	receiver->ops = run->ops;
	receiver->size = run->settings.size;
	receiver->sequence.tally = stream->lane.tally;
	if (run->settings.verify)
		verifier_init(&receiver->verifier, receiver->size, run->token, stream->lane.index);

	stream_ready(stream);
	while (rc >= 0 && !stream_stopping(stream))
		rc = step(receiver, error);
	sequence_settle(&receiver->sequence, counter_get(&stream->settle_limit));
	verifier_free(&receiver->verifier);
	return rc;
}
