#include "watch/flow_history.h"

#include <math.h>

#include "common/tally.h"

#define WINDOW (EVIDENCE_SECONDS * SECOND)

/* Even at half of that loss, so many in a row are a rare chance. */
#define DEAD_AFTER_PACKETS 12

/* Loss is counted late, so that of a flow which has come back goes on for so long. */
#define LATEST_LOSS (4 * SECOND)

/* Standard deviations of the chi-square statistic, and the fewest events that it holds for. */
#define UNEVEN_DEVIATIONS 6
#define UNEVEN_LEAST_TICKS 16

const char *const flow_health_names[FLOW_HEALTHS] = {
	[FLOW_GOOD] = "good", [FLOW_SLOW] = "slow", [FLOW_LOSSY] = "lossy", [FLOW_DEAD] = "dead"
};

void flow_histories_free(struct flow_histories *flows)
{
	free(flows->flow);
	*flows = (struct flow_histories){ 0 };
}

void flow_forget(struct flow_histories *flows, unsigned int flow, uint64_t now)
{
	flows->flow[flow] = (struct flow_history){ .since = now };
}

void flow_histories_resize(struct flow_histories *flows, unsigned int count, uint64_t now)
{
	if (count == flows->count)
		return;
	flow_histories_free(flows);
	flows->flow = must_calloc(count, sizeof(*flows->flow));
	flows->count = count;
	flows->slot = now / FLOW_SLOT;
	for (unsigned int i = 0; i < count; i++)
		flow_forget(flows, i, now);
}

void flow_histories_advance(struct flow_histories *flows, uint64_t now)
{
	uint64_t slot = now / FLOW_SLOT;

	for (uint64_t next = flows->slot + 1; next <= MIN(slot, flows->slot + FLOW_SLOTS); next++)
		for (unsigned int i = 0; i < flows->count; i++)
			flows->flow[i].slot[next % FLOW_SLOTS] = (struct flow_slot){ 0 };
	flows->slot = slot;
}

static void note_trouble(struct trouble_span *span, uint64_t from, uint64_t to)
{
	if (!span->seen || to > span->seen + WINDOW)
		span->began = from;
	span->seen = to;
}

bool flow_count(struct flow_histories *flows, unsigned int index, const struct flow_counts *counts)
{
	struct flow_history *flow = &flows->flow[index];
	struct flow_slot *slot = &flow->slot[flows->slot % FLOW_SLOTS];
	uint64_t began = flow->loss.began;

	slot->sent += (float)counts->sent;
	if (counts->lost > 0 && counts->from >= flow->since) {
		slot->lost += (float)counts->lost;
		slot->lossy_ticks++;
		flow->lost_in_a_row += (float)counts->lost;
		note_trouble(&flow->loss, counts->from, counts->to);
	}
	if (counts->received > 0)
		flow->lost_in_a_row = 0;
	if (flow->lost_in_a_row >= DEAD_AFTER_PACKETS)
		flow->last_dead = counts->to;
	return flow->loss.began != began;
}

/* The way back is another route, so a round trip accuses this one only by its way out. */
void flow_count_echo(struct flow_histories *flows, const struct round_trip *echo, double usual,
		     double rise, uint64_t now)
{
	double excess = clock_seconds(echo->network) - usual, outward;
	struct flow_history *flow;
	struct flow_slot *slot;

	if (echo->flow >= flows->count || !echo->network || !echo->outward || isnan(usual))
		return;
	if (excess <= rise)
		flows->quick_outward = echo->outward;
	if (!flows->quick_outward)
		return;
	flow = &flows->flow[echo->flow];
	slot = &flow->slot[flows->slot % FLOW_SLOTS];
	outward = fmin(((double)echo->outward - (double)flows->quick_outward) / SECOND, excess);
	slot->echoes++;
	if (outward <= fmax(rise, excess / 4)) {
		flow->slow_in_a_row = 0;
		return;
	}
	slot->slow++;
	slot->delay += (float)outward;
	flow->slow_in_a_row++;
	note_trouble(&flow->delay, now, now);
}

static double age(uint64_t time, uint64_t now, bool counts)
{
	return counts ? clock_seconds(now - MIN(time, now)) : NAN;
}

struct flow_evidence flow_evidence_of(const struct flow_histories *flows, unsigned int index,
				      uint64_t now)
{
	const struct flow_history *flow = &flows->flow[index];
	uint64_t oldest = now / FLOW_SLOT + 1 - MIN(now / FLOW_SLOT + 1, FLOW_SLOTS);
	struct flow_evidence evidence = {
		.flows = 1, .seconds = age(MAX(oldest * FLOW_SLOT, flow->since), now, true)
	};

	/* No slot is begun while the path rests. */
	for (uint64_t number = oldest; number <= flows->slot; number++) {
		const struct flow_slot *slot = &flow->slot[number % FLOW_SLOTS];

		evidence.sent += slot->sent;
		evidence.lost += slot->lost;
		evidence.lossy_seconds += slot->lossy_ticks;
		evidence.echoes += slot->echoes;
		evidence.slow += slot->slow;
		evidence.delay_seconds += slot->delay;
	}
	evidence.dead = evidence.lost > 0 && flow->last_dead &&
			flow->loss.seen <= flow->last_dead + LATEST_LOSS;
	evidence.sent = fmax(evidence.sent, evidence.lost);
	evidence.delay_seconds = evidence.slow ? evidence.delay_seconds / evidence.slow : NAN;
	evidence.loss_began_ago = age(flow->loss.began, now, evidence.lost > 0);
	evidence.loss_seen_ago = age(flow->loss.seen, now, evidence.lost > 0);
	evidence.delay_began_ago = age(flow->delay.began, now, evidence.slow);
	evidence.delay_seen_ago = age(flow->delay.seen, now, evidence.slow);
	return evidence;
}

enum flow_health flow_health_of(const struct flow_history *flow, uint64_t loss_since,
				uint64_t delay_since)
{
	if (flow->lost_in_a_row >= DEAD_AFTER_PACKETS)
		return FLOW_DEAD;
	if (flow->loss.seen > loss_since)
		return FLOW_LOSSY;
	return flow->delay.seen > delay_since && flow->slow_in_a_row > 1 ? FLOW_SLOW : FLOW_GOOD;
}

/* By the ticks that had loss, and not by packets, which are lost in bursts. */
bool flows_lose_unevenly(const struct flow_histories *flows)
{
	double sum = 0, squares = 0, freedom = flows->count - 1.0, statistic;

	for (unsigned int i = 0; i < flows->count; i++) {
		double ticks = 0;

		for (unsigned int slot = 0; slot < FLOW_SLOTS; slot++)
			ticks += flows->flow[i].slot[slot].lossy_ticks;
		sum += ticks;
		squares += ticks * ticks;
	}
	statistic = squares / sum * flows->count - sum;
	return freedom > 0 && sum >= UNEVEN_LEAST_TICKS &&
	       statistic > freedom + UNEVEN_DEVIATIONS * sqrt(2 * freedom);
}
