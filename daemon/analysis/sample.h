/*
 * What one sweep has to say about one cell, for a verdict or a baseline. A pure function.
 *
 *   refusal     why it has nothing to say; if present, the only member
 *   values      by measure: the median of the trials that the host left alone
 *   noise       by measure: the deviation of their scores
 *   low, high   the quartiles of their throughput, or of five or fewer the extremes
 *   flags       what the link did wrong in them
 *   paced       the cell has a rate
 *   asleep      some thread slept between messages
 *   host_bound  no wire was involved, and a CPU set the pace
 */
#pragma once

#include "daemon/analysis/measures.h"

/* @trials are those of @cell, or a rerun's. */
json_object *sample_of(json_object *cell, json_object *trials);

/* NAN if it has none. */
double sample_value(json_object *sample, const struct measure *measure);

/* Its throughput, or its loss-free rate if it is of a search. */
const struct measure *sample_main_measure(json_object *sample);

/* Whether it may enter a baseline. */
bool sample_is_clean(json_object *sample);
