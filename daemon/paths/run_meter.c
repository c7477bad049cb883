#include "daemon/paths/run_meter.h"

#include <math.h>
#include <string.h>

#define LEAST_STALL_TIMEOUT (3 * SECOND)
#define STALL_MESSAGES 3

/* What a link at full rate is taken to carry at the least. */
#define SLOWEST_LINK UINT64_C(100000000)

void run_meter_start(struct run_meter *meter, const struct path_config *config, uint64_t now)
{
	const struct settings *settings = &config->settings;
	uint64_t rate =
		settings->rate == RATE_MAX ? SLOWEST_LINK : MIN(settings->rate, SLOWEST_LINK);
	uint64_t message_time = settings_piece_time(settings, config->transport, rate);

	memset(meter, 0, sizeof(*meter));
	meter->stall_timeout = MAX(LEAST_STALL_TIMEOUT, STALL_MESSAGES * message_time);
	meter->throughput_bps = meter->loss_ratio = meter->rtt_seconds = NAN;
	meter->gpu_calls_per_second = meter->gpu_busy_ratio = NAN;
	for (unsigned int i = 0; i < settings_flows(settings); i++) {
		meter->moved[i] = now;
		meter->useful_ratio[ROLE_TX][i] = meter->useful_ratio[ROLE_RX][i] = NAN;
	}
}

enum flow_state run_meter_check(struct run_meter *meter, const struct runner *runner, uint64_t now)
{
	enum flow_state flow = FLOW_MOVING;

	for (unsigned int i = 0; i < settings_threads(&runner->settings, ROLE_RX); i++) {
		uint64_t bytes = end_count(runner_end(runner, ROLE_RX), i, COUNT_BYTES);

		if (bytes != meter->received[i])
			meter->moved[i] = now;
		meter->received[i] = bytes;
		if (now - meter->moved[i] >= meter->stall_timeout)
			flow = FLOW_STALLED;
		else if (!bytes && flow == FLOW_MOVING)
			flow = FLOW_WAITING;
	}
	return flow;
}

static void measure_threads(struct run_meter *meter, const struct runner *runner,
			    const double elapsed[ROLE_COUNT])
{
	for_each_role(role) {
		for (unsigned int i = 0; i < settings_threads(&runner->settings, role); i++) {
			uint64_t useful = end_count(runner_end(runner, role), i, COUNT_USEFUL_NS);

			meter->useful_ratio[role][i] =
				(float)((double)(useful - meter->useful[role][i]) / elapsed[role]);
			meter->useful[role][i] = useful;
		}
	}
}

static void measure_round_trips(struct run_meter *meter, const struct end *sender)
{
	uint64_t answered = 0, sum = 0;

	for (unsigned int i = 0; i < sender->streams; i++) {
		answered += end_count(sender, i, COUNT_ANSWERED);
		sum += counter_get(&sender->board->stream[i].rtt.sum);
	}
	meter->rtt_seconds = NAN;
	if (answered > meter->answered)
		meter->rtt_seconds =
			clock_seconds((sum - meter->rtt_sum) / (answered - meter->answered));
	meter->answered = answered;
	meter->rtt_sum = sum;
}

static double advance_clock(struct run_meter *meter, const struct runner *runner, enum role role,
			    uint64_t now)
{
	uint64_t before = meter->clock[role];

	meter->clock[role] = end_clock(runner_end(runner, role), now);
	return before && meter->clock[role] > before ? (double)(meter->clock[role] - before) : NAN;
}

void run_meter_measure(struct run_meter *meter, const struct runner *runner, uint64_t now)
{
	const double spans[] = { advance_clock(meter, runner, ROLE_TX, now),
				 advance_clock(meter, runner, ROLE_RX, now) };
	double elapsed = spans[ROLE_RX];
	const uint64_t *before = meter->tally.count;
	struct tally after = { 0 };
	double lost, received;

	end_add_tally(runner_end(runner, ROLE_RX), &after);
	lost = (double)(after.count[COUNT_LOST] - before[COUNT_LOST]);
	received = (double)(after.count[COUNT_MESSAGES] - before[COUNT_MESSAGES]);
	meter->throughput_bps =
		8.0 * SECOND * (double)(after.count[COUNT_BYTES] - before[COUNT_BYTES]) / elapsed;
	meter->loss_ratio = meter->time && lost + received > 0 ? lost / (lost + received) : NAN;
	meter->gpu_calls_per_second =
		SECOND * (double)(after.count[COUNT_GPU_CALLS] - before[COUNT_GPU_CALLS]) / elapsed;
	meter->gpu_busy_ratio =
		(double)(after.count[COUNT_GPU_BUSY_NS] - before[COUNT_GPU_BUSY_NS]) / elapsed;
	/* Several threads' calls may overlap. */
	if (meter->gpu_busy_ratio > 1)
		meter->gpu_busy_ratio = 1;
	measure_threads(meter, runner, spans);
	measure_round_trips(meter, runner_end(runner, ROLE_TX));
	meter->tally = after;
	meter->time = now;
}
