/* A cell through all sweeps: what its results and its pins do to its baseline and its regression.
 */
#pragma once

#include "results/regression.h"

/* The cell in one sweep. */
struct past_result {
	char *sweep;
	int64_t order; /* a later sweep's is higher */
	uint64_t time;
	struct sample sample;
	struct environment environment;
	struct outcome outcome;
};

/* Newest first. */
struct past_results {
	size_t count;
	struct past_result *item;
};

struct history {
	struct baseline baseline;
	struct regression *regression;
	struct past_results pins;
};

DECLARE_SHAPE(past_result);

void past_results_free(struct past_results *results);
void history_free(struct history *history);

/* Gives @assessment the baseline in force, and what has lasted of the regression. */
void history_inform(const struct history *history, struct assessment *assessment);

/* Whether it was judged by terms of its request's own, and so belongs in no history. */
bool result_is_one_off(const struct cell_result *result, const struct sweep_source *source);

/* Needs no pins. */
void history_take(struct history *history, const struct sweep_source *source,
		  const struct cell_result *result);

/*
 * After the sweep of @pin has entered or left history->pins. Only if the first says so does the
 * second have anything to do. @recent has the results that had a verdict.
 */
bool history_minds_pin(const struct history *history, const struct past_result *pin);
void history_take_pin(struct history *history, const struct past_result *pin,
		      const struct past_results *recent);
