#include "daemon/sweeps/sweep.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "plan/request.h"
#include "results/old/summary.h"

/* The time tells people which sweep it is, and the random part keeps hosts apart. */
static void make_id(struct live_sweep *sweep)
{
	time_t seconds = (time_t)(sweep->created / SECOND);
	struct tm utc = { 0 };
	size_t length;

	gmtime_r(&seconds, &utc);
	length = strftime(sweep->id, sizeof(sweep->id), "%Y%m%d-%H%M%S", &utc);
	snprintf(sweep->id + length, sizeof(sweep->id) - length, "-%08x", (uint32_t)random_u64());
}

struct live_sweep *sweep_create(json_object *request)
{
	struct live_sweep *sweep = must_calloc(1, sizeof(*sweep));

	sweep->references = 1;
	sweep->created = clock_read(CLOCK_REALTIME);
	sweep->request = json_object_get(request);
	sweep->skipped = json_new_array();
	sweep->host = json_new_object();
	sweep->cliffs = json_new_array();
	make_id(sweep);
	return sweep;
}

struct live_sweep *sweep_share(struct live_sweep *sweep)
{
	sweep->references++;
	return sweep;
}

void sweep_note_sections(struct live_sweep *sweep, const struct config *config)
{
	for (size_t i = 0; i < config->schedule_count; i++)
		names_addf(&sweep->sections, "%s", config->schedules[i].name);
}

bool sweep_knows_section(const struct live_sweep *sweep, const char *name)
{
	return names_find(&sweep->sections, name) < sweep->sections.count;
}

bool sweep_names_baselines(const struct live_sweep *sweep)
{
	for (size_t i = 0; i < json_length(sweep->baselines); i++)
		if (!json_object_is_type(json_at(sweep->baselines, i), json_type_object))
			return true;
	return false;
}

void planned_cell_free(struct planned_cell *cell)
{
	free(cell->identity);
	free(cell->trials);
	free(cell->result);
}

void sweep_release(struct live_sweep *sweep)
{
	if (!sweep || --sweep->references)
		return;
	for (size_t i = 0; i < sweep->cell_count; i++)
		planned_cell_free(&sweep->cells[i]);
	for (size_t i = 0; i < sweep->trial_count; i++)
		free(sweep->trials[i].record);
	free(sweep->cells);
	free(sweep->trials);
	json_unref(&sweep->request);
	json_unref(&sweep->skipped);
	json_unref(&sweep->host);
	json_unref(&sweep->shard);
	json_unref(&sweep->cliffs);
	json_unref(&sweep->import);
	json_unref(&sweep->baselines);
	names_free(&sweep->sections);
	free(sweep);
}

void sweep_keep_trial(struct live_sweep *sweep, size_t index, json_object *record, bool rerun)
{
	struct planned_cell *cell = &sweep->cells[index];

	cell->trials = array_grow(cell->trials, cell->trial_count, sizeof(size_t));
	cell->trials[cell->trial_count++] = sweep->trial_count;
	sweep->trials = array_grow(sweep->trials, sweep->trial_count, sizeof(struct kept_trial));
	sweep->trials[sweep->trial_count++] =
		(struct kept_trial){ index, rerun, must_strdup(json_text(record)) };
	sweep->trials_done += !rerun;
}

void sweep_add_trial(struct live_sweep *sweep, size_t index, json_object *record)
{
	bool rerun = sweep->trials_done == sweep_trials(sweep);
	const struct planned_cell *cell = &sweep->cells[index];

	sweep_keep_trial(sweep, index, record, rerun);
	if (rerun || !json_get(record, "error") || sweep->trials_failed++)
		return;
	error_format(&sweep->error, "%s", json_get_string(record, "error"));
	/* Of several together, the error itself names the one that failed. */
	if (cell->company == 1)
		error_prefix(&sweep->error, "%s: ", cell->path);
}

const char *sweep_name(const struct live_sweep *sweep)
{
	return json_scalar(request_member(sweep->request, "name"));
}

const char *sweep_holder(const struct live_sweep *sweep)
{
	return json_scalar(request_member(sweep->request, "holder"));
}

json_object *sweep_labels(const struct live_sweep *sweep)
{
	json_object *labels = json_new_object();

	json_for_each(request_member(sweep->request, "labels"), name, value)
		json_put(labels, name, json_object_new_string(json_scalar(value)));
	return labels;
}

json_object *sweep_heading(const struct live_sweep *sweep)
{
	json_object *heading = json_new_object(), *progress, *verdicts;

	json_put_string(heading, "id", sweep->id);
	json_put_string(heading, "name", sweep_name(sweep));
	json_put(heading, "labels", sweep_labels(sweep));
	json_put_string(heading, "state", sweep_state_names[sweep->state]);
	if (sweep->state == SWEEP_FAILED || sweep->state == SWEEP_INTERRUPTED)
		json_put_string(heading, "error", sweep->error.message);
	if (sweep->state == SWEEP_RUNNING)
		json_put_string(heading, "waiting_for", sweep->waiting_for);
	if (request_member(sweep->request, "job"))
		json_put(heading, "job", json_object_get(request_member(sweep->request, "job")));
	progress = json_put(heading, "progress", json_new_object());
	json_put_u64(progress, "done", sweep->trials_done);
	json_put_u64(progress, "total", sweep_trials(sweep));
	if (sweep->trial_count > sweep->trials_done)
		json_put_u64(progress, "reruns", sweep->trial_count - sweep->trials_done);
	verdicts = json_put(heading, "verdicts", json_new_object());
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (sweep->verdicts[verdict])
			json_put_u64(verdicts, verdict_names[verdict], sweep->verdicts[verdict]);
	json_put_bool(heading, "pinned", false);
	if (sweep->shard)
		json_put(heading, "shard", json_object_get(sweep->shard));
	if (sweep->import)
		json_put(heading, "import", json_object_get(sweep->import));
	json_put_double(heading, "estimated_seconds", sweep->estimated_seconds);
	json_put_time(heading, "created", sweep->created);
	json_put_time(heading, "started", sweep->started);
	json_put_time(heading, "finished", sweep->finished);
	return heading;
}

json_object *sweep_details(const struct live_sweep *sweep)
{
	json_object *details = json_new_object();

	json_put(details, "request", json_object_get(sweep->request));
	if (!sweep->import) {
		json_put_double(details, "duration_seconds", clock_seconds(sweep->duration));
		json_put_double(details, "warmup_seconds", clock_seconds(sweep->warmup));
	}
	json_put_u64(details, "repeats", sweep->repeats);
	json_put(details, "host", json_object_get(sweep->host));
	json_put(details, "skipped", json_object_get(sweep->skipped));
	json_put(details, "cliffs", json_object_get(sweep->cliffs));
	return details;
}

json_object *sweep_cell(const struct live_sweep *sweep, size_t index, size_t trials)
{
	const struct planned_cell *cell = index < sweep->cell_count ? &sweep->cells[index] : NULL;
	auto_json json_object *result = NULL;
	json_object *object;

	if (!cell || !cell->trial_count || cell->trials[0] >= trials)
		return NULL;
	object = json_from_own(cell->identity);
	for (size_t i = 0; i < cell->trial_count && cell->trials[i] < trials; i++) {
		const struct kept_trial *trial = &sweep->trials[cell->trials[i]];

		json_append(
			json_provide(object, trial->rerun ? "reruns" : "trials", json_new_array),
			json_from_own(trial->record));
	}
	result = cell->result ? json_from_own(cell->result) : NULL;
	summarise(object, json_get(result, "outcome"));
	return object;
}
