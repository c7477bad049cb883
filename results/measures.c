#include "results/measures.h"

#include <math.h>

/* clang-format off */
const struct measure measure_table[MEASURE_COUNT] = {
	[MEASURE_THROUGHPUT] = { "throughput_bps", "bit/s", "throughput", "Throughput",
		false, true, 0.05, 1, 1 },
	[MEASURE_LOSSFREE] = { "lossfree_bps", "bit/s", "loss-free rate", "The loss-free rate",
		false, true, 0.05, 1, 1 },
	[MEASURE_LATENCY] = { "latency_seconds", "s", "latency", "Latency",
		true, true, 0.05, 1e-8, 1e-8 },
	[MEASURE_LOSS] = { "loss_ratio", "%", "loss", "Loss on the link",
		true, false, 1, 1e-4, 1e-4 },
	[MEASURE_RTT] = { "rtt_p50_seconds", "s", "round trip", "The round trip",
		true, false, 0.25, 20e-6, 1e-3 },
};
/* clang-format on */

static double cushion(const struct measure *measure, bool asleep)
{
	return asleep ? measure->cushion_asleep : measure->cushion;
}

double measure_score(const struct measure *measure, double value, bool asleep)
{
	return (measure->lower_is_better ? -1 : 1) * log(value + cushion(measure, asleep));
}

double measure_value(const struct measure *measure, double score, bool asleep)
{
	return exp(measure->lower_is_better ? -score : score) - cushion(measure, asleep);
}
