/* Watches a warm run's counts from tick to tick: for its recent rates, and for a stall. */
#pragma once

#include "daemon/paths/runner.h"
#include "watch/path_interval.h"

/* A message is found lost at the third tick after it was sent. */
#define LOSS_LAG 3

struct run_meter {
	uint64_t stall_timeout;
	uint64_t received[MAX_STREAMS];
	uint64_t moved[MAX_STREAMS]; /* when each of those last rose */
	uint64_t time;
	uint64_t clock[ROLE_COUNT]; /* each end's own, when it last counted */
	struct tally tally[ROLE_COUNT];
	struct sent_by {
		uint64_t time, messages;
	} sent[LOSS_LAG]; /* the last ticks, from the earliest */
	uint64_t answered[MAX_STREAMS];
	uint64_t useful[ROLE_COUNT][MAX_STREAMS];

	/* Between the last two ticks; NAN until there are two. */
	double throughput_bps, loss_ratio, rtt_seconds;
	double network_rtt_seconds, host_delay_seconds;
	double gpu_calls_per_second, gpu_busy_ratio;
	float useful_ratio[ROLE_COUNT][MAX_STREAMS];
};

void run_meter_start(struct run_meter *meter, const struct path_config *config, uint64_t now);
enum flow_state run_meter_check(struct run_meter *meter, const struct runner *runner, uint64_t now);
void run_meter_measure(struct run_meter *meter, const struct runner *runner, uint64_t now,
		       struct path_interval *interval);

/* When anything last arrived, or else when the run began. */
uint64_t run_meter_last_traffic(const struct run_meter *meter, const struct settings *settings);
