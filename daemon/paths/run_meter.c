#include "daemon/paths/run_meter.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#define LEAST_STALL_TIMEOUT (3 * SECOND)
#define STALL_MESSAGES 3
#define STALL_ROUNDS 2 /* since one flow may be all that arrives */

/* What a link at full rate is taken to carry at the least. */
#define SLOWEST_LINK UINT64_C(100000000)

void run_meter_start(struct run_meter *meter, const struct path_config *config, uint64_t now)
{
	const struct settings *settings = &config->settings;
	uint64_t rate =
		settings->rate == RATE_MAX ? SLOWEST_LINK : MIN(settings->rate, SLOWEST_LINK);
	uint64_t message_time = settings_piece_time(settings, config->transport, rate);
	uint64_t round_time = settings_round_time(settings, config->transport, rate);

	memset(meter, 0, sizeof(*meter));
	meter->stall_timeout = MAX(LEAST_STALL_TIMEOUT,
				   MAX(STALL_MESSAGES * message_time, STALL_ROUNDS * round_time));
	meter->throughput_bps = meter->loss_ratio = meter->rtt_seconds = NAN;
	meter->network_rtt_seconds = meter->host_delay_seconds = NAN;
	meter->gpu_calls_per_second = meter->gpu_busy_ratio = NAN;
	for (unsigned int i = 0; i < LOSS_LAG; i++)
		meter->sent[i].time = now;
	for (unsigned int i = 0; i < settings_queues(settings); i++) {
		meter->moved[i] = now;
		meter->useful_ratio[ROLE_TX][i] = meter->useful_ratio[ROLE_RX][i] = NAN;
	}
}

/* While any flow arrives, a restart would mend nothing, and would hide the loss of the others. */
enum flow_state run_meter_check(struct run_meter *meter, const struct runner *runner, uint64_t now)
{
	bool moving = false, awaited = false;

	for (unsigned int i = 0; i < settings_threads(&runner->settings, ROLE_RX); i++) {
		uint64_t bytes = end_count(runner_end(runner, ROLE_RX), i, COUNT_BYTES);

		if (bytes != meter->received[i])
			meter->moved[i] = now;
		meter->received[i] = bytes;
		if (now - meter->moved[i] >= meter->stall_timeout)
			continue;
		moving |= bytes > 0;
		awaited |= !bytes;
	}
	if (awaited)
		return FLOW_WAITING;
	return moving ? FLOW_MOVING : FLOW_STALLED;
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

uint64_t run_meter_last_traffic(const struct run_meter *meter, const struct settings *settings)
{
	uint64_t last = 0;

	for (unsigned int i = 0; i < settings_threads(settings, ROLE_RX); i++)
		last = MAX(last, meter->moved[i]);
	return last;
}

/* The older half of a stream's ring is left alone, since its thread may be writing there. */
static void take_echoes(struct run_meter *meter, const struct end *sender,
			struct path_interval *interval)
{
	for (unsigned int i = 0; i < sender->streams; i++) {
		uint64_t answered = end_count(sender, i, COUNT_ANSWERED);
		uint64_t fresh = MIN(answered - meter->answered[i], RECENT_ROUND_TRIPS / 2);

		atomic_thread_fence(memory_order_acquire);
		for (; fresh && interval->echoes < RECENT_ROUND_TRIPS; fresh--)
			interval->echo[interval->echoes++] =
				sender->board->stream[i]
					.recent[(answered - fresh) % RECENT_ROUND_TRIPS];
		meter->answered[i] = answered;
	}
}

static void measure_round_trips(struct run_meter *meter, const struct path_interval *interval)
{
	struct round_trip_summary summary = round_trips_summarise(interval);

	meter->rtt_seconds = summary.total.mean;
	meter->network_rtt_seconds = summary.network.mean;
	meter->host_delay_seconds = summary.hosts.mean;
}

static double advance_clock(struct run_meter *meter, const struct runner *runner, enum role role,
			    uint64_t now)
{
	uint64_t before = meter->clock[role];

	meter->clock[role] = end_clock(runner_end(runner, role), now);
	return before && meter->clock[role] > before ? (double)(meter->clock[role] - before) : NAN;
}

static struct tally advance_tally(struct run_meter *meter, const struct runner *runner,
				  enum role role)
{
	struct tally before = meter->tally[role], rise;

	meter->tally[role] = (struct tally){ 0 };
	end_add_tally(runner_end(runner, role), &meter->tally[role]);
	for (enum count kind = 0; kind < COUNT_KINDS; kind++)
		rise.count[kind] = meter->tally[role].count[kind] - before.count[kind];
	return rise;
}

/* Behind a queue of over a tick, most of what counts as lost turns up late, and the rest may yet.
 */
static struct counted count_loss(struct run_meter *meter, const uint64_t *received, uint64_t now)
{
	struct sent_by *sent = meter->sent;
	uint64_t lost = received[COUNT_LOST] - MIN(received[COUNT_LATE], received[COUNT_LOST]);
	struct counted loss = { sent[0].time, sent[1].time, (double)lost,
				(double)MAX(sent[1].messages - sent[0].messages, lost) };

	if (received[COUNT_LATE] > lost)
		loss.events = loss.total = 0;
	memmove(sent, sent + 1, (LOSS_LAG - 1) * sizeof(*sent));
	sent[LOSS_LAG - 1] = (struct sent_by){ now, meter->tally[ROLE_TX].count[COUNT_MESSAGES] };
	return loss;
}

/* A host that is slow to acknowledge causes retransmits of what was never lost. */
static uint64_t needed_retransmits(const uint64_t *rise)
{
	return rise[COUNT_RETRANSMITS] -
	       MIN(rise[COUNT_NEEDLESS_RETRANSMITS], rise[COUNT_RETRANSMITS]);
}

static void measure_receiver(struct run_meter *meter, const uint64_t *rise, double elapsed)
{
	double lost = (double)rise[COUNT_LOST], received = (double)rise[COUNT_MESSAGES];

	meter->throughput_bps = 8.0 * SECOND * (double)rise[COUNT_BYTES] / elapsed;
	meter->loss_ratio = meter->time && lost + received > 0 ? lost / (lost + received) : NAN;
	meter->gpu_calls_per_second = SECOND * (double)rise[COUNT_GPU_CALLS] / elapsed;
	meter->gpu_busy_ratio = (double)rise[COUNT_GPU_BUSY_NS] / elapsed;
	/* Several threads' calls may overlap. */
	if (meter->gpu_busy_ratio > 1)
		meter->gpu_busy_ratio = 1;
}

void run_meter_measure(struct run_meter *meter, const struct runner *runner, uint64_t now,
		       struct path_interval *interval)
{
	const double spans[] = { advance_clock(meter, runner, ROLE_TX, now),
				 advance_clock(meter, runner, ROLE_RX, now) };
	struct tally tx = advance_tally(meter, runner, ROLE_TX);
	struct tally rx = advance_tally(meter, runner, ROLE_RX);
	uint64_t from = meter->sent[LOSS_LAG - 1].time;

	*interval = (struct path_interval){
		.from = from,
		.to = now,
		.first = isnan(spans[ROLE_RX]),
		.sent_bytes = (double)tx.count[COUNT_BYTES],
		.received_bytes = (double)rx.count[COUNT_BYTES],
		.behind =
			clock_seconds(tx.count[COUNT_BEHIND_NS]) / (double)runner->settings.streams,
		.retransmits = { from, now, (double)needed_retransmits(tx.count),
				 (double)tx.count[COUNT_SEGMENTS] },
		.overflowed = (double)(rx.count[COUNT_OVERFLOWED] + rx.count[COUNT_MISSED]),
		.mtu = runner_reply(runner, ROLE_TX, OP_TICK)->worker.mtu,
		.dscp = runner_reply(runner, ROLE_RX, OP_TICK)->worker.dscp,
	};
	if (!transports[runner->config->transport].reliable)
		interval->loss = count_loss(meter, rx.count, now);
	meter->sent[LOSS_LAG - 1].time = now;
	take_echoes(meter, runner_end(runner, ROLE_TX), interval);
	measure_round_trips(meter, interval);
	measure_receiver(meter, rx.count, spans[ROLE_RX]);
	measure_threads(meter, runner, spans);
	meter->time = now;
}
