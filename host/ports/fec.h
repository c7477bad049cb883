/* Bit error ratios between two readings of a port. */
#pragma once

#include "host/ports/port.h"

/* NAN where unknown. */
struct error_ratios {
	double before_fec, after_fec;
};

struct error_ratios fec_ratios(const struct port *before, const struct port *after);

/* The highest ratio before FEC that the port's code is meant to cope with; NAN if unknown. */
double fec_limit(const struct port *port);

/*
 * The share of codewords that FEC is about to lose: the tail of the histogram, carried on past what
 * the code can correct. NAN without a histogram, and 0 if it has no tail.
 */
double fec_predicted_loss(const struct port *before, const struct port *after);

/* The most symbols that any one codeword is known to have needed; NAN without a histogram. */
double fec_worst_symbols(const struct port *before, const struct port *after);
