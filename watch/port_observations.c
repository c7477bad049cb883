#include "watch/port_observations.h"

#include <math.h>

#include "host/ports/fec.h"

/* Over fewer of a driver's own refreshes, a steady rate would seem to swing. */
#define LAGS_IN_AN_INTERVAL 5

/* NAN only if both are. */
static double known_sum(double a, double b)
{
	return isnan(a) || isnan(b) ? fmax(a, b) : a + b;
}

/* A port with no counters of its own, such as a virtual one, has the kernel's. */
static double bits(const struct port *before, const struct port *after, enum port_counter counter)
{
	uint64_t old = counter == PORT_RX_BYTES ? before->kernel.rx_bytes : before->kernel.tx_bytes;
	uint64_t new = counter == PORT_RX_BYTES ? after->kernel.rx_bytes : after->kernel.tx_bytes;

	if (counters_have(&before->counters, counter) || counters_have(&after->counters, counter))
		return 8 * port_rise(before, after, counter, 1);
	if (!before->kernel.known || !after->kernel.known || before->index != after->index ||
	    new < old)
		return NAN;
	return 8 * (double)(new - old);
}

static double discards(const struct port *before, const struct port *after)
{
	static const enum port_counter counters[] = { PORT_RX_DISCARDS, PORT_TX_DISCARDS,
						      PORT_OUT_OF_BUFFER, PORT_QDISC_DROPS };
	double sum = NAN;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		sum = known_sum(sum, port_rise(before, after, counters[i], 1));
	return sum;
}

static double weakest_light(const struct module *module)
{
	double watts = NAN;

	for (unsigned int lane = 0; module && lane < module->lanes; lane++)
		watts = fmin(watts, module->rx_watts[lane]);
	return watts;
}

bool port_observe(const struct port *before, const struct port *after, const struct module *module,
		  struct observation observations[PORT_MEASURES])
{
	double seconds = clock_seconds(after->time - before->time);
	double values[PORT_MEASURES];

	if (after->time <= before->time + LAGS_IN_AN_INTERVAL * after->lag)
		return false;
	values[MEASURE_RX] = bits(before, after, PORT_RX_BYTES) / seconds;
	values[MEASURE_TX] = bits(before, after, PORT_TX_BYTES) / seconds;
	values[MEASURE_DAMAGED_FRAMES] = port_rise(before, after, PORT_CRC_ERRORS, 1) / seconds;
	values[MEASURE_DISCARDS] = discards(before, after) / seconds;
	values[MEASURE_PAUSE_FRAMES] = known_sum(port_pauses(before, after, PORT_RX_PAUSE),
						 port_pauses(before, after, PORT_TX_PAUSE)) /
				       seconds;
	values[MEASURE_LINK_DOWNS] = port_rise(before, after, PORT_LINK_DOWNS, 1) / seconds;
	values[MEASURE_PRE_FEC] = fec_ratios(before, after).before_fec;
	values[MEASURE_RX_POWER] = weakest_light(module);
	values[MEASURE_TEMPERATURE] = module ? module->celsius : NAN;
	for (size_t i = 0; i < PORT_MEASURES; i++)
		observations[i] = observation_of(values[i], seconds);
	return true;
}
