/* The receiving thread: takes spans from a transport, accounts for them, and gives them back. */
#include "transports/feeder.h"
#include "transports/sequence.h"
#include "transports/stream.h"

#define LEAST_GAPS 256

struct flow {
	uint64_t limit; /* to settle */
	bool damaged;   /* its unfinished message is */
	struct flow_score *score;
	struct sequence sequence;
};

struct receiver {
	struct stream *stream;
	struct lane *lane;
	const struct burst_ops *ops;
	size_t size;
	struct feeder *feeder; /* NULL unless the GPU gets what arrives */
	char *readable;        /* for verifying what the CPU cannot reach */
	uint64_t stalled_at;   /* when it was last seen to wait for the GPU; else 0 */
	struct verifier verifier;
	struct gap *gaps;
	uint64_t settlements; /* the stream's, when the limits were noted */
	bool unsettled;
	unsigned int settling; /* the flow that was looked at last */
	struct delivery *delivery;
	unsigned int flow_count;
	struct flow flow[];
};

static int check_span(struct receiver *receiver, const struct span *span, struct error *error)
{
	struct verifier *verifier = &receiver->verifier;
	uint64_t *corrupt = &receiver->lane->tally->count[COUNT_CORRUPT];

	if (!receiver->readable) {
		counter_add(corrupt, verifier_check(verifier, span->data, span->bytes,
						    span->sequence, span->offset));
		return 0;
	}
	for (uint64_t i = 0; i < span->messages; i++) {
		if (accelerator.module->copy(receiver->readable, span->data + i * receiver->size,
					     receiver->size, error) < 0)
			return -EIO;
		if (receiver->lane->run->headless)
			header_write(receiver->readable, verifier->tag, span->sequence + i);
		counter_add(corrupt, verifier_check(verifier, receiver->readable, receiver->size,
						    span->sequence + i, 0));
	}
	return 0;
}

/* The flows share one model of a message, which may take a megabyte. */
static int verify(struct receiver *receiver, const struct span *span, struct error *error)
{
	struct flow *flow = &receiver->flow[span->turn];
	int rc;

	receiver->verifier.tag = lane_tag(receiver->lane, span->turn);
	receiver->verifier.damaged = flow->damaged;
	rc = check_span(receiver, span, error);
	flow->damaged = receiver->verifier.damaged;
	return rc;
}

static int take(struct receiver *receiver, const struct span *span, struct error *error)
{
	struct flow *flow = &receiver->flow[span->turn];
	uint64_t *count = receiver->lane->tally->count;
	uint64_t fresh = sequence_accept(&flow->sequence, span->sequence, span->messages);

	counter_add(&flow->score->messages, fresh);
	counter_set(&flow->score->lost, flow->sequence.missing);
	counter_add(&count[COUNT_MESSAGES], fresh);
	counter_add(&count[COUNT_BYTES], span->bytes - (span->messages - fresh) * receiver->size);
	if (receiver->verifier.model && verify(receiver, span, error) < 0)
		return -EIO;
	if (receiver->feeder)
		feeder_add(receiver->feeder, span);
	else
		receiver->ops->release(receiver->lane, span);
	return 0;
}

static void note_limits(struct receiver *receiver)
{
	const struct run *run = receiver->lane->run;
	const struct stream *stream = receiver->stream;
	uint64_t settlements = __atomic_load_n(&stream->settlements, __ATOMIC_ACQUIRE), block;

	if (settlements == receiver->settlements)
		return;
	receiver->settlements = settlements;
	receiver->unsettled = true;
	block = run_turn(run) / receiver->size;
	for (unsigned int turn = 0; turn < receiver->flow_count; turn++) {
		unsigned int flow = share_flow(receiver->lane->flows, turn);
		struct share from =
			settings_share(&run->settings, ROLE_TX, flow % run->settings.streams);

		receiver->flow[turn].limit = share_dealt(from, block, share_turn(from, flow),
							 counter_get(&stream->due[from.first]));
	}
}

static void settle_flow(struct flow *flow, uint64_t limit)
{
	if (limit <= flow->sequence.settled)
		return;
	sequence_settle(&flow->sequence, limit);
	counter_set(&flow->score->lost, flow->sequence.missing);
}

/*
 * While anything is queued, what has not been read yet may well be there. A poll then has time for
 * only one flow.
 */
static void settle(struct receiver *receiver, bool queued)
{
	struct flow *flow;

	if (!receiver->unsettled)
		return;
	if (queued) {
		if (++receiver->settling == receiver->flow_count)
			receiver->settling = 0;
		flow = &receiver->flow[receiver->settling];
		settle_flow(flow, MIN(flow->limit, flow->sequence.next));
		return;
	}
	for (flow = receiver->flow; flow < receiver->flow + receiver->flow_count; flow++)
		settle_flow(flow, flow->limit);
	receiver->unsettled = false;
}

static ssize_t receive(struct receiver *receiver, struct error *error)
{
	struct delivery *delivery = receiver->delivery;
	ssize_t moved;

	note_limits(receiver);
	delivery->count = 0;
	moved = receiver->ops->receive(receiver->lane, delivery, error);
	if (moved > 0 && receiver->feeder)
		stream_set_pending(receiver->stream, true);
	for (unsigned int i = 0; i < delivery->count && moved >= 0; i++)
		if (take(receiver, &delivery->span[i], error) < 0)
			return -EIO;
	settle(receiver, moved || receiver->lane->starved);
	return moved;
}

static void hold_off(struct stream *stream)
{
	for (uint64_t until = stream->meter.now + stream->lane.holdoff; stream->meter.now < until;)
		meter_resume(&stream->meter);
}

static int step_without_gpu(struct receiver *receiver, struct error *error)
{
	struct stream *stream = receiver->stream;
	ssize_t moved = receive(receiver, error);

	if (moved < 0)
		return (int)moved;
	meter_poll(&stream->meter, (uint64_t)moved);
	if (moved)
		return 0;
	if (!stream->spin)
		return stream_sleeps(stream, false, NEVER);
	hold_off(stream);
	return 0;
}

static void time_stall(struct receiver *receiver, bool stalled)
{
	uint64_t now = stalled || receiver->stalled_at ? clock_now() : 0;

	if (receiver->stalled_at)
		counter_add(&receiver->lane->tally->count[COUNT_GPU_STALL_NS],
			    now - receiver->stalled_at);
	receiver->stalled_at = stalled ? now : 0;
}

/* A thread that is stalled must not wait on its descriptor, which has long been ready. */
static int step_with_gpu(struct receiver *receiver, struct error *error)
{
	struct stream *stream = receiver->stream;
	bool has_room = feeder_has_room(receiver->feeder);
	ssize_t moved = has_room ? receive(receiver, error) : 0;
	bool stalled = !moved && (!has_room || receiver->lane->starved);
	uint64_t patience;

	time_stall(receiver, stalled);
	if (moved < 0 || feeder_advance(receiver->feeder, !moved, error) < 0)
		return -EIO;
	patience = feeder_patience(receiver->feeder);
	stream_set_pending(stream, patience != NEVER);
	meter_poll(&stream->meter, (uint64_t)moved);
	if (stalled && !stream->spin && patience != NEVER)
		stream_pause(stream, patience);
	else if (!moved && !stalled && !stream->spin)
		return stream_sleeps(stream, false,
				     patience == NEVER ? NEVER : stream->meter.now + patience);
	return 0;
}

static struct receiver *receiver_create(struct stream *stream)
{
	struct lane *lane = &stream->lane;
	struct receiver *receiver =
		must_calloc(1, sizeof(*receiver) + lane->flows.count * sizeof(struct flow));
	unsigned int room = MAX(SEQUENCE_GAPS / lane->flows.count, LEAST_GAPS);

	receiver->stream = stream;
	receiver->lane = lane;
	receiver->ops = lane->run->ops;
	receiver->size = lane->run->settings.size;
	receiver->flow_count = lane->flows.count;
	if (lane->run->settings.verify && way_is_direct(lane->run->way))
		receiver->readable = must_calloc(1, receiver->size);
	if (lane->run->settings.verify)
		verifier_init(&receiver->verifier, receiver->size, lane->run->token, lane->index);
	receiver->delivery = must_reserve(1, sizeof(*receiver->delivery));
	receiver->gaps = must_reserve(receiver->flow_count, room * sizeof(struct gap));
	for (unsigned int turn = 0; turn < receiver->flow_count; turn++)
		receiver->flow[turn] = (struct flow){
			.score = lane_score(lane, turn),
			.sequence = { .tally = lane->tally,
				      .room = room,
				      .ring = receiver->gaps + (size_t)turn * room },
		};
	return receiver;
}

static void receiver_destroy(struct receiver *receiver)
{
	feeder_destroy(receiver->feeder);
	verifier_free(&receiver->verifier);
	free(receiver->delivery);
	free(receiver->gaps);
	free(receiver->readable);
	free(receiver);
}

static int attach_gpu(struct receiver *receiver, struct error *error)
{
	receiver->feeder = feeder_create(receiver->lane, error);
	if (!receiver->feeder)
		return -EIO;
	receiver->stream->math_mode = feeder_math_mode(receiver->feeder);
	return 0;
}

static int begin(struct stream *stream, struct error *error)
{
	struct receiver *receiver = stream->state = receiver_create(stream);
	int rc = receiver->ops->prepare(receiver->lane, error);

	if (!rc && run_feeds_gpu(stream->lane.run))
		rc = attach_gpu(receiver, error);
	meter_resume(&stream->meter);
	return rc;
}

static int step(struct stream *stream, struct error *error)
{
	struct receiver *receiver = stream->state;

	return receiver->feeder ? step_with_gpu(receiver, error)
				: step_without_gpu(receiver, error);
}

static void end(struct stream *stream)
{
	note_limits(stream->state);
	settle(stream->state, false);
	receiver_destroy(stream->state);
}

const struct stream_ops receiver_ops = { begin, step, end };
