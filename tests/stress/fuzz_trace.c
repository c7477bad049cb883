/* What switches answer to the probes of two flows, in any order and quoting anything. */
#include "common/clock.h"
#include "tests/stress/fuzz.h"
#include "transports/tracer.h"

static void send_nothing(const struct run *run, struct trace_probe probe)
{
	/* The receiver is one hop beyond the last switch. */
	assert(probe.ttl && probe.ttl <= MAX_HOPS + 1 && probe.serial);
}

static void tick(struct tracer *tracer, uint64_t now)
{
	auto_struct(end_reply) reply = { 0 };

	tracer_tick(tracer, &(struct trace_orders){ 2, { 0, 1 }, 20 }, &reply, now);
	json_object_put(to_json(end_reply, &reply));
}

/* Five bytes are an answer: the quoted flow, TTL and serial, the sender, and the time until then.
 */
void fuzz_trace(struct text *input)
{
	static const struct trace_ops probes = { .send = send_nothing };
	static const struct burst_ops ops = { .trace = &probes };
	const struct run run = { .ops = &ops };
	struct tracer tracer = { 0 };
	uint64_t now = SECOND, ticked = 0;

	for (size_t at = 0; at + 5 <= input->length; at += 5) {
		const uint8_t *bytes = (uint8_t *)input->data + at;
		struct trace_answer answer = {
			.probe = { bytes[0] % 3, bytes[1], bytes[2] },
			.kind = bytes[0] / 3 % 3,
			.from.v4 = { .sin_family = AF_INET, .sin_addr = { bytes[3] } },
		};

		if (now >= ticked + SECOND)
			tick(&tracer, ticked = now);
		tracer_advance(&tracer, &run, now);
		tracer_answered(&tracer, &answer, now += bytes[4] * (4 * MILLISECOND));
	}
	tracer_free(&tracer);
}
