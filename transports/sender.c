/* The sending thread: paces bursts into a transport, flow by flow, and times the echoes. */
#include "transports/echo.h"
#include "transports/pacer.h"
#include "transports/source.h"
#include "transports/stream.h"

/* For all streams together. */
#define TRIAL_ECHO_INTERVAL MILLISECOND

/* At full rate, what an echo costs comes out of the result. That tells on a slow link. */
#define FULL_RATE_ECHO_SPACING MIB

/* A trial needs an even rate. A warm path saves wake-ups by cutting long messages less finely. */
#define TRIAL_PIECE (10 * MILLISECOND)
#define WARM_PIECE (100 * MILLISECOND)

#define LONGEST_TIMER_SLACK (20 * MILLISECOND)

/* In a ping-pong an echo is taken for lost after so many times the last round trip. */
#define PING_PONG_PATIENCE 4
#define LEAST_PATIENCE (10 * MILLISECOND)
#define FIRST_PATIENCE (200 * MILLISECOND)

#define LEAST_ECHO_ROOM 16
#define LISTENING_AFTER_CALL SECOND

struct flow {
	struct burst burst; /* the next one */
	struct echoes echoes;
	struct flow_score *score;
	int64_t lead; /* bytes that it has yet to gain on the others; see stagger_flows() */
};

struct sender {
	struct stream *stream;
	struct lane *lane;
	const struct burst_ops *ops;
	size_t size;
	struct pacer pacer;
	struct source source;
	struct echo *rings;
	unsigned int outstanding; /* echoes, on all flows */
	uint64_t listen_until;
	uint64_t patience;         /* 0 unless it is a ping-pong */
	struct message_id awaited; /* the last to ask for an echo... */
	uint64_t awaited_until;    /* ...for which the next message waits; else 0 */

	struct flow *current;
	uint64_t turn, left;  /* bytes: of each turn, and what remains of this one */
	unsigned int blocked; /* flows in a row */
	struct flow flow[];
};

static void begin_turn(struct sender *sender)
{
	int64_t most = (int64_t)(sender->turn / 2);
	int64_t gain = MAX(MIN(sender->current->lead, most), -most);

	sender->current->lead -= gain;
	sender->left = sender->turn + (uint64_t)gain;
}

/* Takes @bytes from the credit and from the turn. */
static void spend(struct sender *sender, uint64_t bytes)
{
	pacer_spend(&sender->pacer, bytes);
	sender->left -= bytes;
	if (sender->left)
		return;
	if (++sender->current == sender->flow + sender->lane->flows.count)
		sender->current = sender->flow;
	begin_turn(sender);
}

static void advance(struct sender *sender, size_t sent)
{
	struct burst *burst = &sender->current->burst;
	uint64_t *count = sender->lane->tally->count;
	uint64_t messages = (burst->offset + sent) / sender->size;

	burst->offset += sent - messages * sender->size;
	burst->sequence += messages;
	burst->echo &= !messages;
	source_spend(&sender->source, sent);
	counter_add(&sender->current->score->messages, messages);
	counter_add(&count[COUNT_MESSAGES], messages);
	counter_add(&count[COUNT_BYTES], sent);
	sender->blocked = 0;
	spend(sender, sent);
}

/* See FLOW_BLOCKED. Returns that if the thread is to go on, or 0 if it is to wait for room. */
static ssize_t pass_over(struct sender *sender, uint64_t credit)
{
	unsigned int flows = sender->lane->flows.count;

	if (flows == 1)
		return 0;
	spend(sender, MIN(credit, sender->left));
	sender->blocked = (sender->blocked + 1) % flows;
	return sender->blocked || sender->pacer.rate != RATE_MAX ? FLOW_BLOCKED : 0;
}

/* Likewise for FLOW_ABSENT. */
static ssize_t skip_turn(struct sender *sender)
{
	sender->left = 0;
	spend(sender, 0);
	sender->blocked = (sender->blocked + 1) % sender->lane->flows.count;
	return sender->blocked ? FLOW_BLOCKED : 0;
}

static bool wants_echo(struct sender *sender, struct flow *flow)
{
	unsigned int before = flow->echoes.outstanding;
	bool wanted = echoes_wanted(&flow->echoes, flow->burst.sequence, sender->stream->meter.now);

	sender->outstanding -= before - flow->echoes.outstanding;
	return wanted;
}

static ssize_t send_burst(struct sender *sender, uint64_t credit, struct error *error)
{
	struct flow *flow = sender->current;
	struct burst *burst = &flow->burst;
	bool echo = wants_echo(sender, flow);
	uint64_t asked = echo && !burst->offset ? clock_now() : 0;
	/* Only a burst that begins a message can ask, so get to a beginning first. */
	size_t end = echo && burst->offset ? sender->size : sender->lane->largest_burst;
	ssize_t sent;

	if (!burst->offset)
		burst->echo = echo;
	burst->bytes = MIN(MIN(credit, sender->left), end - burst->offset);
	if (sender->lane->staged && source_fetch(&sender->source, burst, error) < 0)
		return -EIO;
	sent = sender->ops->send(sender->lane, burst, error);
	if (sent == FLOW_ABSENT)
		return skip_turn(sender);
	if (sent <= 0)
		return sent == FLOW_BLOCKED ? pass_over(sender, credit) : sent;
	if (asked) {
		echoes_asked(&flow->echoes, burst->sequence, asked);
		sender->outstanding++;
		sender->awaited = (struct message_id){ burst->turn, burst->sequence };
		sender->awaited_until = sender->patience ? asked + sender->patience : 0;
	}
	advance(sender, (size_t)sent);
	return sent;
}

static void take_echo(struct sender *sender, struct message_id echo, uint64_t now)
{
	struct echoes *echoes = &sender->flow[echo.turn].echoes;
	unsigned int before = echoes->outstanding;
	struct round_trip trip = { .total = echoes_answered(echoes, echo.sequence, now),
				   .flow = share_flow(sender->lane->flows, echo.turn) };

	sender->outstanding -= before - echoes->outstanding;
	if (!trip.total)
		return;
	if (sender->patience)
		sender->patience = MAX(PING_PONG_PATIENCE * trip.total, LEAST_PATIENCE);
	if (echo.turn == sender->awaited.turn && echo.sequence == sender->awaited.sequence)
		sender->awaited_until = 0;
	if (sender->lane->run->long_echoes)
		sender->ops->split_round_trip(sender->lane, echo, &trip);
	round_trip_publish(echoes->score, &trip);
}

static int collect_echoes(struct sender *sender, struct error *error)
{
	struct message_id echoes[MAX_ECHOES];
	int count = sender->ops->collect_echoes(sender->lane, echoes, error);
	uint64_t now = count > 0 ? clock_now() : 0;

	for (int i = 0; i < count; i++)
		take_echo(sender, echoes[i], now);
	return MIN(count, 0);
}

static void attend(struct sender *sender)
{
	bool *called = &sender->lane->called;

	if (!__atomic_load_n(called, __ATOMIC_RELAXED) ||
	    !__atomic_exchange_n(called, false, __ATOMIC_ACQUIRE))
		return;
	if (sender->ops->attend)
		sender->ops->attend(sender->lane);
	sender->listen_until = sender->stream->meter.now + LISTENING_AFTER_CALL;
}

/* A ring that the thread must poll is kept empty, or others' frames would leave no room for one. */
static bool expects_echo(const struct sender *sender)
{
	return sender->outstanding || sender->lane->nap ||
	       sender->stream->meter.now < sender->listen_until;
}

/* A message that has begun is finished, whatever has become of its echo. */
static bool awaits_echo(const struct sender *sender)
{
	return sender->stream->meter.now < sender->awaited_until && !sender->current->burst.offset;
}

static int await_echo(struct sender *sender, struct error *error)
{
	struct stream *stream = sender->stream;

	sender->pacer.blocked = true;
	meter_poll(&stream->meter, 0);
	return stream->spin ? collect_echoes(sender, error)
			    : stream_sleeps(stream, false, sender->awaited_until);
}

static int step(struct stream *stream, struct error *error)
{
	struct sender *sender = stream->state;
	uint64_t credit;
	ssize_t sent;
	bool listen;

	if (stream->heard && collect_echoes(sender, error) < 0)
		return -EIO;
	stream->heard = false;
	if (awaits_echo(sender))
		return await_echo(sender, error);
	credit = pacer_credit(&sender->pacer, stream->meter.now);
	sent = credit ? send_burst(sender, credit, error) : 0;
	if (sent < 0)
		return sent == FLOW_BLOCKED ? 0 : (int)sent;
	sender->pacer.blocked |= credit && !sent;
	attend(sender);
	/* Looking for echoes costs a system call, so it is as rare as reading the clock. */
	listen = meter_poll(&stream->meter, (uint64_t)sent) && expects_echo(sender);
	if (!sent && !stream->spin)
		return stream_sleeps(stream, credit > 0, credit ? NEVER : sender->pacer.due);
	return listen ? collect_echoes(sender, error) : 0;
}

static struct pacing pacing_of(const struct stream *stream)
{
	struct pacing pacing = { .spin = stream->spin, .train = stream->lane.run->train };

	if (stream->lane.run->settings.flows > 1)
		pacing.flows = stream->lane.flows.count;
	if (transports[stream->lane.run->transport].divisible)
		pacing.piece_time = stream->lane.run->trial ? TRIAL_PIECE : WARM_PIECE;
	return pacing;
}

/*
 * Waking an idle CPU costs more than what it then does, so a warm stream lets the kernel put its
 * wake-up together with another's. A trial wants it on time: 50 us is a quantum at 10 Gbit/s.
 */
static uint64_t timer_slack(const struct sender *sender)
{
	uint64_t slack = sender->stream->lane.run->trial ? 0 : pacer_interval(&sender->pacer) / 4;

	return clamp_u64(slack, MICROSECOND, LONGEST_TIMER_SLACK);
}

/* For each flow. Without copies the receiver cannot see a request. */
static uint64_t echo_interval(const struct run *run)
{
	if (!run->settings.copy)
		return NEVER;
	if (run_is_ping_pong(run))
		return 0;
	return (run->trial ? TRIAL_ECHO_INTERVAL : settings_echo_interval(&run->settings)) *
	       settings_flows(&run->settings);
}

static void flows_init(struct sender *sender)
{
	const struct lane *lane = sender->lane;
	const struct run *run = lane->run;
	struct echoes echoes = {
		.score = &run->board->stream[lane->index],
		.interval = echo_interval(run),
		.room = MAX(ECHOES_OUTSTANDING / lane->flows.count, LEAST_ECHO_ROOM),
	};

	if (run->trial && run->settings.rate == RATE_MAX && echoes.interval)
		echoes.spacing = FULL_RATE_ECHO_SPACING / sender->size;
	sender->rings = must_reserve(lane->flows.count, echoes.room * sizeof(struct echo));
	for (unsigned int turn = 0; turn < lane->flows.count; turn++) {
		echoes.ring = sender->rings + (size_t)turn * echoes.room;
		sender->flow[turn] =
			(struct flow){ { .turn = turn }, echoes, lane_score(lane, turn), 0 };
	}
	sender->current = sender->flow;
	sender->left = sender->turn = lane->flows.count > 1 ? run_turn(run) : UINT64_MAX;
}

/*
 * Steps of the golden ratio spread the requests evenly over time, and also over the turns. Messages
 * that take several turns are spread likewise, or all flows would begin theirs in the same round.
 */
static void stagger_flows(struct sender *sender, uint64_t now)
{
	for (unsigned int turn = 0; turn < sender->lane->flows.count; turn++) {
		struct echoes *echoes = &sender->flow[turn].echoes;
		uint16_t phase = (uint16_t)(share_flow(sender->lane->flows, turn) * 40503);

		if (sender->lane->flows.count > 1 && echoes->interval != NEVER)
			echoes->due = now + (echoes->interval >> 16) * phase;
		if (sender->size > sender->turn)
			sender->flow[turn].lead =
				(int64_t)sender->size * (phase - 0x8000) / 0x10000;
	}
}

/* A quantum that is not of whole messages may begin in one and end in another. */
static uint64_t messages_in_burst(const struct sender *sender)
{
	uint64_t quantum = sender->pacer.quantum, whole = quantum / sender->size;

	if (run_is_ping_pong(sender->lane->run) || !whole)
		return 1;
	return MIN(whole + (quantum % sender->size ? 2 : 0), sender->lane->run->batch);
}

static void sender_init(struct sender *sender, struct stream *stream)
{
	const struct run *run = stream->lane.run;

	sender->stream = stream;
	sender->lane = &stream->lane;
	sender->ops = run->ops;
	sender->size = run->settings.size;
	flows_init(sender);
	pacer_init(&sender->pacer, &run->settings, pacing_of(stream), 0);
	sender->pacer.behind = &stream->lane.tally->count[COUNT_BEHIND_NS];
	stream->slack = timer_slack(sender);
	stream->quantum = run->settings.rate == RATE_MAX ? 0 : sender->pacer.quantum;
	stream->lane.largest_burst = messages_in_burst(sender) * sender->size;
	sender->patience = run_is_ping_pong(run) ? FIRST_PATIENCE : 0;
}

static int begin(struct stream *stream, struct error *error)
{
	struct sender *sender = stream->state =
		must_calloc(1, sizeof(*sender) + stream->lane.flows.count * sizeof(struct flow));
	int rc;

	sender_init(sender, stream);
	rc = stream->lane.run->way == WAY_STAGED ? source_open(&sender->source, sender->lane, error)
						 : 0;
	if (!rc)
		rc = sender->ops->prepare(sender->lane, error);
	meter_resume(&stream->meter);
	sender->pacer.due = stream->meter.now;
	stagger_flows(sender, stream->meter.now);
	return rc;
}

/* A ping-pong has waited in vain for each open request, except perhaps for the last. */
static void give_up_on_echoes(struct sender *sender)
{
	for (unsigned int turn = 0; turn < sender->lane->flows.count; turn++)
		echoes_give_up(&sender->flow[turn].echoes,
			       sender->awaited_until && turn == sender->awaited.turn);
}

static void end(struct stream *stream)
{
	struct sender *sender = stream->state;

	if (sender->patience)
		give_up_on_echoes(sender);
	source_close(&sender->source);
	free(sender->rings);
	free(sender);
}

const struct stream_ops sender_ops = { begin, step, end };
