#include "host/ports/fec.h"

#include <math.h>

#include "common/clock.h"

#define TAIL_BINS 3
#define FEWEST_IN_BIN 10

/* Lanes of 50 Gbit/s and more are PAM4, and use RS(544,514) in place of RS(528,514). */
static bool has_long_code(const struct port *port)
{
	return port->speed / (port->lanes ? port->lanes : 4) >= 50 * GIGABIT;
}

/* Errors accrue on an idle line too, so the bits of the traffic are no denominator. */
static double line_bits(const struct port *before, const struct port *after)
{
	double counted = port_rise(before, after, PORT_RX_BITS, 1);
	bool steady = before->up && after->up && before->carrier_changes == after->carrier_changes;

	if (counted > 0)
		return counted;
	if (!steady || !after->speed || after->time <= before->time)
		return NAN;
	return (double)after->speed * (has_long_code(after) ? 1.0625 : 1.03125) *
	       clock_seconds(after->time - before->time);
}

/* A block had at least one wrong bit, so a ratio from blocks is a lower bound. */
static double errors(const struct port *before, const struct port *after, enum port_counter bits,
		     enum port_counter blocks)
{
	return fmax(port_rise(before, after, bits, 1), port_rise(before, after, blocks, 1));
}

struct error_ratios fec_ratios(const struct port *before, const struct port *after)
{
	double bits = line_bits(before, after);
	double corrected = errors(before, after, PORT_FEC_CORRECTIONS, PORT_FEC_CORRECTED_BLOCKS);

	return (struct error_ratios){
		.before_fec = after->fec == FEC_OFF ? NAN : corrected / bits,
		.after_fec =
			errors(before, after, PORT_SYMBOL_ERRORS, PORT_FEC_UNCORRECTABLE_BLOCKS) /
			bits,
	};
}

double fec_limit(const struct port *port)
{
	if (port->fec == FEC_BASE_R)
		return 1e-8;
	/* Where the lanes are unknown it may be either, and a healthy link must not be blamed. */
	if (port->fec == FEC_RS &&
	    (has_long_code(port) || (!port->lanes && port->speed >= 50 * GIGABIT)))
		return 2.4e-4;
	return port->fec == FEC_RS || port->fec == FEC_LLRS ? 5e-5 : NAN;
}

double fec_worst_symbols(const struct port *before, const struct port *after)
{
	double worst = NAN;

	for (unsigned int i = 0; i < MIN(before->fec_bin_count, after->fec_bin_count); i++) {
		bool rose = after->fec_bins[i].count > before->fec_bins[i].count;

		worst = fmax(worst, rose ? after->fec_bins[i].low : 0);
	}
	return worst;
}

/* Codewords for each number of symbols in the bin; NAN after a reset. */
static double bin_rise(const struct port *before, const struct port *after, unsigned int bin)
{
	const struct fec_bin *old = &before->fec_bins[bin], *new = &after->fec_bins[bin];

	if (new->count < old->count || new->low != old->low || new->high < new->low)
		return NAN;
	return (double)(new->count - old->count) / (new->high - new->low + 1.0);
}

/* As in SONiC, counts fall by a constant factor from bin to bin. Only the last ones show which. */
double fec_predicted_loss(const struct port *before, const struct port *after)
{
	double symbols[TAIL_BINS], counts[TAIL_BINS], factor;
	unsigned int bins = MIN(before->fec_bin_count, after->fec_bin_count), found = 0;
	bool long_code = bins && after->fec_bins[bins - 1].high > 8;

	if (!bins)
		return NAN;
	for (unsigned int bin = bins; bin-- && found < TAIL_BINS;) {
		symbols[found] = after->fec_bins[bin].low;
		counts[found] = bin_rise(before, after, bin);
		if (isnan(counts[found]))
			return NAN;
		found += symbols[found] > 0 && counts[found] >= FEWEST_IN_BIN;
	}
	if (found < TAIL_BINS)
		return 0;
	factor = pow(counts[0] / counts[TAIL_BINS - 1], 1 / (symbols[0] - symbols[TAIL_BINS - 1]));
	return counts[0] * pow(fmin(factor, 1), (long_code ? 16 : 8) - symbols[0]) /
	       (line_bits(before, after) / (long_code ? 5440 : 5280));
}
