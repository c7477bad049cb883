/*
 * What one sweep has to say about one cell, for a verdict or a baseline. A pure function.
 *
 *   refusal     why it has nothing to say; if present, the only member but for the next
 *   disturbed   by measure: the median of all trials, if the host disturbed too many
 *   values      by measure: the median of the trials that the host left alone
 *   noise       by measure: the deviation of their scores
 *   low, high   the quartiles of their main measure, or of five or fewer the extremes
 *   flags       what the link did wrong in them
 *   repeats     of an imported cell, which cannot be rerun: how many trials there are
 *   paced       the cell has a rate
 *   asleep      some thread slept between messages
 *   host_bound  no wire was involved, and a CPU set the pace
 */
#pragma once

#include "results/cell.h"

bool cell_is_imported(json_object *cell);

/* @trials are those of @cell, or a rerun's. */
json_object *sample_of(json_object *cell, json_object *trials);

/* NAN if it has none. */
double old_sample_value(json_object *sample, const struct measure *measure);

/* Its throughput; or the loss-free rate of a search; or the latency that was imported. */
const struct measure *old_sample_main_measure(json_object *sample);

/* Whether it may enter a baseline. */
bool old_sample_is_clean(json_object *sample);

static inline double measure_in(json_object *trial, const char *name)
{
	return json_get_double(json_get(trial, "measures"), name);
}
