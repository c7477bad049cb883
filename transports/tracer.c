#include "transports/tracer.h"

#include "common/clock.h"

/* Traces begin so far apart for each of their probes, since switches police bursts. */
#define PROBE_SPACING (40 * MILLISECOND)

/* Kept in hand, so that a trace which needs one more than usual need not wait for a tick. */
#define SPARE_PROBES 1U

static bool has_begun(const struct trace *trace)
{
	return trace->last.ttl != 0;
}

static struct trace *trace_of(const struct tracer *tracer, unsigned int flow)
{
	list_for_each(trace, &tracer->traces)
		if (trace->last.flow == flow)
			return trace;
	return NULL;
}

static void report_ended(struct tracer *tracer, struct end_reply *reply, uint64_t now)
{
	size_t kept = 0;

	list_for_each(trace, &tracer->traces) {
		if (now >= trace_end(trace, &tracer->hints))
			*list_append(&reply->routes) = trace_result(trace);
		else
			tracer->traces.item[kept++] = *trace;
	}
	tracer->traces.count = kept;
}

static void add_trace(struct tracer *tracer, uint16_t flow)
{
	tracer->serial = tracer->serial % UINT8_MAX + 1;
	list_append(&tracer->traces)->last =
		(struct trace_probe){ .flow = flow, .serial = tracer->serial };
}

void tracer_tick(struct tracer *tracer, const struct trace_orders *orders, struct end_reply *reply,
		 uint64_t now)
{
	unsigned int needed = SPARE_PROBES;

	report_ended(tracer, reply, now);
	for (unsigned int i = 0; i < orders->count; i++)
		if (!trace_of(tracer, orders->flow[i]))
			add_trace(tracer, orders->flow[i]);
	list_for_each(trace, &tracer->traces)
		needed += trace_probes_left(trace, &tracer->hints);
	/* What is left over is not saved up, or the host's probes would come in bursts. */
	tracer->credit = MIN(tracer->credit, needed) + orders->probes;
	reply->probes_short = needed - MIN(needed, tracer->credit);
}

/* The trace whose probe is due first. None begins without the credit to end in one go. */
static struct trace *next_to_send(const struct tracer *tracer, uint64_t *due)
{
	struct trace *next = NULL;

	*due = NEVER;
	list_for_each(trace, &tracer->traces) {
		bool begun = has_begun(trace);
		uint64_t time = begun ? trace_probe_due(trace, &tracer->hints) : tracer->next_begin;

		if (time < *due &&
		    tracer->credit >= (begun ? 1 : trace_probes_left(trace, &tracer->hints))) {
			*due = time;
			next = trace;
		}
	}
	return next;
}

uint64_t tracer_due(const struct tracer *tracer)
{
	uint64_t due;

	next_to_send(tracer, &due);
	return due;
}

void tracer_advance(struct tracer *tracer, const struct run *run, uint64_t now)
{
	struct trace *trace;
	uint64_t due;

	while ((trace = next_to_send(tracer, &due)) && due <= now) {
		if (!has_begun(trace))
			tracer->next_begin =
				now + PROBE_SPACING * trace_probes_left(trace, &tracer->hints);
		tracer->credit--;
		run->ops->trace->send(run, trace_next_probe(trace, now));
	}
}

void tracer_answered(struct tracer *tracer, const struct trace_answer *answer, uint64_t now)
{
	struct trace *trace = trace_of(tracer, answer->probe.flow);

	if (trace)
		trace_answered(trace, &tracer->hints, answer, now);
}

void tracer_free(struct tracer *tracer)
{
	free(tracer->traces.item);
	*tracer = (struct tracer){ 0 };
}
