#include "daemon/paths/pulse.h"

#include <math.h>
#include <string.h>

#define LEAST_PATIENCE (3 * SECOND)
#define PATIENCE_IN_MESSAGES 3

/* What a link at full rate is taken to carry at the least. */
#define SLOWEST_LINK UINT64_C(100000000)

void pulse_start(struct pulse *pulse, const struct path_config *config, uint64_t now)
{
	const struct settings *settings = &config->settings;
	uint64_t rate =
		settings->rate == RATE_MAX ? SLOWEST_LINK : MIN(settings->rate, SLOWEST_LINK);
	uint64_t message_time = settings_piece_time(settings, config->transport, rate);

	memset(pulse, 0, sizeof(*pulse));
	pulse->patience = MAX(LEAST_PATIENCE, PATIENCE_IN_MESSAGES * message_time);
	pulse->throughput_bps = pulse->loss_ratio = pulse->rtt_seconds = NAN;
	pulse->gpu_calls_per_second = pulse->gpu_busy_ratio = NAN;
	for (unsigned int i = 0; i < settings_flows(settings); i++) {
		pulse->moved[i] = now;
		pulse->useful_ratio[ROLE_TX][i] = pulse->useful_ratio[ROLE_RX][i] = NAN;
	}
}

enum beat pulse_check(struct pulse *pulse, const struct runner *runner, uint64_t now)
{
	enum beat beat = BEAT_FLOWING;

	for (unsigned int i = 0; i < settings_threads(&runner->settings, ROLE_RX); i++) {
		uint64_t bytes = end_count(runner_end(runner, ROLE_RX), i, COUNT_BYTES);

		if (bytes != pulse->received[i])
			pulse->moved[i] = now;
		pulse->received[i] = bytes;
		if (now - pulse->moved[i] >= pulse->patience)
			beat = BEAT_STALLED;
		else if (!bytes && beat == BEAT_FLOWING)
			beat = BEAT_WAITING;
	}
	return beat;
}

static void measure_threads(struct pulse *pulse, const struct runner *runner,
			    const double elapsed[ROLE_COUNT])
{
	for_each_role(role) {
		for (unsigned int i = 0; i < settings_threads(&runner->settings, role); i++) {
			uint64_t useful = end_count(runner_end(runner, role), i, COUNT_USEFUL_NS);

			pulse->useful_ratio[role][i] =
				(float)((double)(useful - pulse->useful[role][i]) / elapsed[role]);
			pulse->useful[role][i] = useful;
		}
	}
}

static void measure_round_trips(struct pulse *pulse, const struct end *sender)
{
	uint64_t answered = 0, sum = 0;

	for (unsigned int i = 0; i < sender->streams; i++) {
		answered += end_count(sender, i, COUNT_ANSWERED);
		sum += counter_get(&sender->board->stream[i].rtt.sum);
	}
	pulse->rtt_seconds = NAN;
	if (answered > pulse->answered)
		pulse->rtt_seconds =
			clock_seconds((sum - pulse->rtt_sum) / (answered - pulse->answered));
	pulse->answered = answered;
	pulse->rtt_sum = sum;
}

static double advance_clock(struct pulse *pulse, const struct runner *runner, enum role role,
			    uint64_t now)
{
	uint64_t before = pulse->clock[role];

	pulse->clock[role] = end_clock(runner_end(runner, role), now);
	return before && pulse->clock[role] > before ? (double)(pulse->clock[role] - before) : NAN;
}

void pulse_measure(struct pulse *pulse, const struct runner *runner, uint64_t now)
{
	const double spans[] = { advance_clock(pulse, runner, ROLE_TX, now),
				 advance_clock(pulse, runner, ROLE_RX, now) };
	double elapsed = spans[ROLE_RX];
	const uint64_t *before = pulse->tally.count;
	struct tally after = { 0 };
	double lost, received;

	end_add_tally(runner_end(runner, ROLE_RX), &after);
	lost = (double)(after.count[COUNT_LOST] - before[COUNT_LOST]);
	received = (double)(after.count[COUNT_MESSAGES] - before[COUNT_MESSAGES]);
	pulse->throughput_bps =
		8.0 * SECOND * (double)(after.count[COUNT_BYTES] - before[COUNT_BYTES]) / elapsed;
	pulse->loss_ratio = pulse->time && lost + received > 0 ? lost / (lost + received) : NAN;
	pulse->gpu_calls_per_second =
		SECOND * (double)(after.count[COUNT_GPU_CALLS] - before[COUNT_GPU_CALLS]) / elapsed;
	pulse->gpu_busy_ratio =
		(double)(after.count[COUNT_GPU_BUSY_NS] - before[COUNT_GPU_BUSY_NS]) / elapsed;
	/* Several threads' calls may overlap. */
	if (pulse->gpu_busy_ratio > 1)
		pulse->gpu_busy_ratio = 1;
	measure_threads(pulse, runner, spans);
	measure_round_trips(pulse, runner_end(runner, ROLE_TX));
	pulse->tally = after;
	pulse->time = now;
}
