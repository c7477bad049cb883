/* The sending thread: paces bursts into a transport and times the echoes. */
#include <sys/prctl.h>

#include "transports/echo.h"
#include "transports/pacer.h"
#include "transports/source.h"
#include "transports/stream.h"

/* For all streams together. */
#define TRIAL_ECHO_INTERVAL MILLISECOND
#define WARM_ECHO_INTERVAL (250 * MILLISECOND)

/* At full rate, what an echo costs comes out of the result. That tells on a slow link. */
#define FULL_RATE_ECHO_SPACING MIB

/* A trial needs an even rate. A warm path saves wake-ups by cutting long messages less finely. */
#define TRIAL_PIECE (10 * MILLISECOND)
#define WARM_PIECE (100 * MILLISECOND)

#define LONGEST_TIMER_SLACK (10 * MILLISECOND)

struct sender {
	struct stream *stream;
	struct lane *lane;
	const struct burst_ops *ops;
	size_t size;
	struct burst burst; /* the next one */
	struct pacer pacer;
	struct echoes echoes;
	struct source source;
};

static void advance(struct sender *sender, size_t sent)
{
	struct burst *burst = &sender->burst;
	uint64_t *count = sender->lane->tally->count;
	uint64_t messages = (burst->offset + sent) / sender->size;

	burst->offset += sent - messages * sender->size;
	burst->sequence += messages;
	burst->echo &= !messages;
	pacer_spend(&sender->pacer, sent);
	source_spend(&sender->source, sent);
	counter_add(&count[COUNT_MESSAGES], messages);
	counter_add(&count[COUNT_BYTES], sent);
}

static ssize_t send_burst(struct sender *sender, uint64_t credit, struct error *error)
{
	struct burst *burst = &sender->burst;
	bool echo = echoes_wanted(&sender->echoes, burst->sequence, sender->stream->meter.now);
	uint64_t asked = echo && !burst->offset ? clock_now() : 0;
	/* Only a burst that begins a message can ask, so get to a beginning first. */
	size_t end = echo && burst->offset ? sender->size : sender->lane->largest_burst;
	ssize_t sent;

	if (!burst->offset)
		burst->echo = echo;
	burst->bytes = MIN(credit, end - burst->offset);
	if (sender->lane->staged && source_fetch(&sender->source, burst, error) < 0)
		return -EIO;
	sent = sender->ops->send(sender->lane, burst, error);
	if (sent <= 0)
		return sent;
	if (asked)
		echoes_asked(&sender->echoes, burst->sequence, asked);
	advance(sender, (size_t)sent);
	return sent;
}

static int collect_echoes(struct sender *sender, struct error *error)
{
	uint64_t sequences[MAX_ECHOES];
	int count = sender->ops->collect_echoes(sender->lane, sequences, error);
	uint64_t now = count > 0 ? clock_now() : 0;

	for (int i = 0; i < count; i++) {
		struct round_trip trip = { .total = echoes_answered(&sender->echoes, sequences[i],
								    now) };

		if (!trip.total)
			continue;
		if (sender->lane->run->long_echoes)
			sender->ops->split_round_trip(sender->lane, sequences[i], &trip);
		round_trip_publish(sender->echoes.score, &trip);
	}
	return MIN(count, 0);
}

static int step(struct sender *sender, struct error *error)
{
	struct stream *stream = sender->stream;
	uint64_t credit = pacer_credit(&sender->pacer, stream->meter.now);
	ssize_t sent = credit ? send_burst(sender, credit, error) : 0;
	bool listen;

	if (sent < 0)
		return (int)sent;
	sender->pacer.blocked |= credit && !sent;
	/*
	 * Looking for echoes costs a system call, so it is as rare as reading the clock. A ring
	 * that the thread must poll is kept empty, or others' frames would leave no room for one.
	 */
	listen = meter_poll(&stream->meter, (uint64_t)sent) &&
		 (sender->echoes.outstanding || sender->lane->nap);
	if (!sent && !stream->spin)
		listen = stream_sleep(stream, credit > 0, credit ? NEVER : sender->pacer.due);
	return listen ? collect_echoes(sender, error) : 0;
}

static struct pacing pacing_of(const struct stream *stream)
{
	struct pacing pacing = { .spin = stream->spin, .train = stream->lane.run->train };

	if (transports[stream->lane.run->transport].divisible)
		pacing.piece_time = stream->lane.run->trial ? TRIAL_PIECE : WARM_PIECE;
	return pacing;
}

/*
 * Waking an idle CPU costs more than what it then does, so a warm stream lets the kernel put its
 * wake-up together with another's. A trial wants it on time: 50 us is a quantum at 10 Gbit/s.
 */
static void set_timer_slack(const struct sender *sender)
{
	uint64_t slack = sender->stream->lane.run->trial ? 0 : pacer_interval(&sender->pacer) / 4;

	prctl(PR_SET_TIMERSLACK, clamp_u64(slack, MICROSECOND, LONGEST_TIMER_SLACK));
}

static void sender_init(struct sender *sender, struct stream *stream)
{
	const struct run *run = stream->lane.run;
	uint64_t interval = run->trial ? TRIAL_ECHO_INTERVAL : WARM_ECHO_INTERVAL;
	uint64_t messages;

	sender->stream = stream;
	sender->lane = &stream->lane;
	sender->ops = run->ops;
	sender->size = run->settings.size;
	sender->echoes.score = &run->board->stream[stream->lane.index];
	/* Without copies the receiver cannot see a request. */
	sender->echoes.interval = run->settings.copy ? interval * run->settings.streams : NEVER;
	if (run->trial && run->settings.rate == RATE_MAX)
		sender->echoes.spacing = FULL_RATE_ECHO_SPACING / sender->size;

	pacer_init(&sender->pacer, &run->settings, pacing_of(stream), 0);
	sender->pacer.behind = &stream->lane.tally->count[COUNT_BEHIND_NS];
	set_timer_slack(sender);
	stream->quantum = run->settings.rate == RATE_MAX ? 0 : sender->pacer.quantum;
	messages = clamp_u64(sender->pacer.quantum / sender->size, 1, run->batch);
	stream->lane.largest_burst = messages * sender->size;
}

int sender_run(struct stream *stream, struct error *error)
{
	auto_free struct sender *sender = must_calloc(1, sizeof(*sender));
	int rc;

	sender_init(sender, stream);
	rc = stream->lane.run->way == WAY_STAGED ? source_open(&sender->source, sender->lane, error)
						 : 0;
	if (!rc)
		rc = sender->ops->prepare(sender->lane, error);
	if (!rc)
		stream_ready(stream);
	sender->pacer.due = stream->meter.now;
	while (rc >= 0 && !stream_stopping(stream))
		rc = step(sender, error);
	source_close(&sender->source);
	return rc;
}
