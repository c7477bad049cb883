#include "daemon/sweeps/sweep.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"

const char *const sweep_state_names[SWEEP_STATE_COUNT] = {
	[SWEEP_QUEUED] = "queued",       [SWEEP_RUNNING] = "running",
	[SWEEP_DONE] = "done",           [SWEEP_FAILED] = "failed",
	[SWEEP_CANCELLED] = "cancelled", [SWEEP_INTERRUPTED] = "interrupted",
};

/* The time tells people which sweep it is, and the random part keeps hosts apart. */
static void make_id(struct sweep *sweep)
{
	time_t seconds = (time_t)(sweep->created / SECOND);
	struct tm utc = { 0 };
	size_t length;

	gmtime_r(&seconds, &utc);
	length = strftime(sweep->id, sizeof(sweep->id), "%Y%m%d-%H%M%S", &utc);
	snprintf(sweep->id + length, sizeof(sweep->id) - length, "-%08x", (uint32_t)random_u64());
}

struct sweep *sweep_create(json_object *request)
{
	struct sweep *sweep = must_calloc(1, sizeof(*sweep));

	sweep->references = 1;
	sweep->created = clock_read(CLOCK_REALTIME);
	sweep->request = json_object_get(request);
	sweep->skipped = json_new_array();
	sweep->host = json_new_object();
	make_id(sweep);
	return sweep;
}

struct sweep *sweep_share(struct sweep *sweep)
{
	sweep->references++;
	return sweep;
}

void sweep_release(struct sweep *sweep)
{
	if (!sweep || --sweep->references)
		return;
	for (size_t i = 0; i < sweep->cell_count; i++) {
		for (size_t j = 0; j < sweep->cells[i].trial_count; j++)
			free(sweep->cells[i].trials[j]);
		free(sweep->cells[i].trials);
	}
	free(sweep->cells);
	json_unref(&sweep->request);
	json_unref(&sweep->skipped);
	json_unref(&sweep->host);
	free(sweep);
}

void sweep_add_trial(struct sweep *sweep, struct cell *cell, json_object *trial)
{
	cell->trials = array_grow(cell->trials, cell->trial_count, sizeof(char *));
	cell->trials[cell->trial_count++] = must_strdup(json_text(trial));
	sweep->trials_done++;
	if (json_get(trial, "error") && !sweep->trials_failed++)
		error_format(&sweep->error, "%s: %s", cell->path, json_get_string(trial, "error"));
}

double sweep_estimated_seconds(const struct sweep *sweep)
{
	return (double)sweep_trials(sweep) * clock_seconds(sweep->warmup + sweep->duration);
}
