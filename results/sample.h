/* What one sweep has to say about one cell, for a verdict or a baseline. */
#pragma once

#include "results/cell.h"
#include "results/limits.h"

/* A cell that usually loses more at full rate only shows how much faster its sender is. */
#define OVERLOAD 0.01

struct sample {
	char *refusal; /* why it has nothing to say; values and noise are then empty */

	/* What limits are held against. If the host disturbed too many trials, of all of them. */
	struct measured figures;
	bool reliable; /* its transport sends again what is lost */
	bool local;    /* no wire was involved */

	struct measured values; /* the medians of the trials that the host left alone */
	struct measured noise;  /* the deviations of their scores */
	double low,
		high; /* the quartiles of their main measure, or of five or fewer the extremes */
	unsigned int flags; /* what the link did wrong in them */
	uint64_t repeats;   /* of an imported cell, which cannot be rerun: how many trials it has */
	bool paced;         /* the cell has a rate */
	bool asleep;        /* some thread slept between messages */
	bool host_bound;    /* no wire was involved, and a CPU set the pace */
};

DECLARE_SHAPE(sample);

/* @trials are those of the cell, or a rerun's. */
struct sample sample_of_trials(const struct identity *identity, const struct trials *trials);

/* NAN if it has none. */
double sample_value(const struct sample *sample, const struct measure *measure);

/* Its throughput; or the loss-free rate of a search; or the latency that was imported. */
const struct measure *sample_main_measure(const struct sample *sample);

/*
 * Its figure beside a @bound. A search's rate is the loss-free one, and a reliable transport's
 * loss shows as its retransmits.
 */
struct limit_check sample_check_limit(const struct sample *sample, enum limit_id id, double bound);

/* Whether it may enter a baseline. */
bool sample_is_clean(const struct sample *sample);
