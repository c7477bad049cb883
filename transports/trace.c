#include "transports/trace.h"

#include "common/clock.h"

/* The next probe waits so long for an answer, and the trace's end for those that are late. */
#define PATIENCE SECOND
#define LATEST_ANSWER (3 * SECOND)

/* Probes that are sent within this time count as of one moment. */
#define MOMENT (250 * MILLISECOND)

/* Three tiers have five switches between two hosts, which may all be silent. */
#define LONGEST_SILENCE 6
#define USUAL_ARRIVAL 4

#define HINT_LIFE MINUTE

static bool is_heard(const struct trace *trace, unsigned int ttl)
{
	return trace->hop[ttl].any.sa_family != AF_UNSPEC;
}

/* The highest TTL below @limit at which a switch has answered, or has not; else 0. */
static unsigned int highest_below(const struct trace *trace, unsigned int limit, bool heard)
{
	while (--limit && is_heard(trace, limit) != heard)
		continue;
	return limit;
}

/* The TTLs below this are those of switches, as far as is known. */
static unsigned int extent(const struct trace *trace)
{
	return trace->arrival ? trace->arrival : trace->last.ttl + 1U;
}

static bool has_sent_all(const struct trace *trace, const struct trace_hints *hints)
{
	unsigned int ttl = trace->last.ttl, silent = ttl - highest_below(trace, ttl + 1, true);

	if (trace->arrival || trace->refused || ttl > MAX_HOPS)
		return true;
	/* Where the receiver should have answered by now, the flow is lost on its way. */
	return silent >= (hints->arrival && ttl > hints->arrival ? 3 : LONGEST_SILENCE);
}

uint64_t trace_probe_due(const struct trace *trace, const struct trace_hints *hints)
{
	unsigned int ttl = trace->last.ttl;

	if (has_sent_all(trace, hints))
		return NEVER;
	return !ttl || is_heard(trace, ttl) ? 0 : trace->sent[ttl] + PATIENCE;
}

struct trace_probe trace_next_probe(struct trace *trace, uint64_t now)
{
	trace->sent[++trace->last.ttl] = now;
	return trace->last;
}

unsigned int trace_probes_left(const struct trace *trace, const struct trace_hints *hints)
{
	unsigned int usual = hints->arrival ? hints->arrival - 1 : USUAL_ARRIVAL;

	if (has_sent_all(trace, hints))
		return 0;
	return usual > trace->last.ttl ? usual - trace->last.ttl : 1;
}

static bool is_last_hop(const struct trace_hints *hints, const union address *hop, uint64_t now)
{
	for (unsigned int i = 0; i < LAST_HOPS; i++)
		if (now < hints->last[i].until && address_equal(&hints->last[i].address, hop))
			return true;
	return false;
}

static void note_last_hop(struct trace_hints *hints, const union address *hop, uint64_t now)
{
	struct last_hop *oldest = hints->last;

	for (unsigned int i = 1; i < LAST_HOPS; i++)
		if (hints->last[i].until < oldest->until)
			oldest = &hints->last[i];
	*oldest = (struct last_hop){ *hop, now + HINT_LIFE };
}

/* Of the probe that is answered; 0 if that is not known. */
static unsigned int ttl_of(const struct trace *trace, const struct trace_answer *answer,
			   uint64_t now)
{
	unsigned int latest = trace->last.ttl;

	if (!latest || (answer->probe.serial && answer->probe.serial != trace->last.serial))
		return 0;
	if (answer->probe.ttl)
		return answer->probe.ttl <= latest ? answer->probe.ttl : 0;
	/* If an earlier probe has arrived, so will the latest. */
	if (answer->kind == ANSWER_ARRIVED || !highest_below(trace, latest, false))
		return latest;
	return now - trace->sent[latest] < MOMENT ? latest : 0;
}

static void note_arrival(struct trace *trace, struct trace_hints *hints, unsigned int ttl,
			 uint64_t now)
{
	trace->arrival = hints->arrival = ttl;
	if (is_heard(trace, ttl - 1) && trace->sent[ttl] - trace->sent[ttl - 1] < MOMENT)
		note_last_hop(hints, &trace->hop[ttl - 1], now);
}

static void note_hop(struct trace *trace, const struct trace_hints *hints, unsigned int ttl,
		     const union address *hop, uint64_t now)
{
	trace->hop[ttl] = *hop;
	if (!is_last_hop(hints, hop, now))
		return;
	trace->arrival = ttl + 1;
	trace->sent[ttl + 1] = trace->sent[ttl];
}

void trace_answered(struct trace *trace, struct trace_hints *hints,
		    const struct trace_answer *answer, uint64_t now)
{
	unsigned int ttl = ttl_of(trace, answer, now);

	if (!ttl || ttl >= extent(trace) || is_heard(trace, ttl))
		return;
	if (answer->kind == ANSWER_ARRIVED)
		note_arrival(trace, hints, ttl, now);
	else if (answer->kind == ANSWER_REFUSED)
		trace->refused = true;
	else if (ttl <= MAX_HOPS)
		note_hop(trace, hints, ttl, &answer->from, now);
}

uint64_t trace_end(const struct trace *trace, const struct trace_hints *hints)
{
	unsigned int silent = highest_below(trace, extent(trace), false);

	if (!has_sent_all(trace, hints))
		return NEVER;
	return silent ? trace->sent[silent] + LATEST_ANSWER : 0;
}

/* A silent hop just before the receiver may be none, but a probe that was lost. */
static bool is_of_one_moment(const struct trace *trace, unsigned int hops)
{
	unsigned int first = 1;

	if (!hops)
		return true;
	if (!is_heard(trace, hops))
		return false;
	while (!is_heard(trace, first))
		first++;
	return trace->sent[trace->arrival ? trace->arrival : hops] - trace->sent[first] < MOMENT;
}

struct traced_route trace_result(const struct trace *trace)
{
	unsigned int hops =
		trace->arrival ? trace->arrival - 1 : highest_below(trace, extent(trace), true);
	struct traced_route route = { .flow = trace->last.flow,
				      .reached = trace->arrival != 0,
				      .at_once = is_of_one_moment(trace, hops) };

	for (unsigned int ttl = 1; ttl <= hops; ttl++)
		names_addf(&route.hops, "%s",
			   is_heard(trace, ttl) ? address_format(&trace->hop[ttl]).text
						: SILENT_HOP);
	return route;
}
