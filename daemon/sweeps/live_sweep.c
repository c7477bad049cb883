#include "daemon/sweeps/live_sweep.h"

#include "results/history.h"

struct live_sweep *live_sweep_plan(json_object *body, const struct config *config,
				   struct error *error)
{
	struct live_sweep planned = { .references = 1 };

	if (plan_sweep(body, config, &planned.plan, &planned.result, error) < 0)
		return NULL;
	planned.cells = must_calloc(planned.result.cells.count, sizeof(*planned.cells));
	return memcpy(must_calloc(1, sizeof(planned)), &planned, sizeof(planned));
}

struct live_sweep *live_sweep_share(struct live_sweep *sweep)
{
	sweep->references++;
	return sweep;
}

void live_sweep_release(struct live_sweep *sweep)
{
	if (!sweep || --sweep->references)
		return;
	for (size_t i = 0; i < sweep->cells_judged; i++) {
		if (sweep->cells[i].shares_environment)
			sweep->cells[i].result->environment = (struct environment){ 0 };
		cell_result_free(sweep->cells[i].result);
		free(sweep->cells[i].result);
	}
	free(sweep->cells);
	free(sweep->trials.item);
	plan_free(&sweep->plan);
	sweep_free(&sweep->result);
	free(sweep);
}

void live_sweep_add_trial(struct live_sweep *sweep, size_t index, struct trial trial)
{
	struct sweep_progress *progress = &sweep->result.heading.progress;
	struct cell *cell = &sweep->result.cells.item[index];
	bool rerun = sweep_has_all_trials(sweep);
	struct trials *trials = rerun ? &cell->reruns : &cell->trials;

	*list_append(&sweep->trials) = (struct trial_index){ index, trials->count, rerun };
	*list_append(trials) = trial;
	++*(rerun ? &progress->reruns : &progress->done);
	if (rerun || !trial.error || sweep->trials_failed++)
		return;
	error_format(&sweep->error, "%s", trial.error);
	/* Of several together, the error itself names the one that failed. */
	if (sweep->plan.cells.item[index].group_size == 1)
		error_prefix(&sweep->error, "%s: ", cell->identity.key.path);
}

/* It is the largest part of a result, and the same for most cells of a path. */
static void share_environment(struct live_cell *cell, struct cell_result *result)
{
	const struct environment *previous = &cell[-1].result->environment;

	cell->shares_environment = environment_equal(previous, &result->environment);
	if (!cell->shares_environment)
		return;
	environment_free(&result->environment);
	result->environment = *previous;
}

void live_sweep_judge(struct live_sweep *sweep, struct assessment *assessment)
{
	struct cell *cell = &sweep->result.cells.item[sweep->cells_judged];
	struct cell_result *result = must_calloc(1, sizeof(*result));

	*result = assessment_end(assessment, cell);
	if (sweep->cells_judged)
		share_environment(&sweep->cells[sweep->cells_judged], result);
	sweep->result.heading.verdicts[cell->outcome.verdict]++;
	sweep->cells[sweep->cells_judged++].result = result;
}

int64_t sweep_saved_number(const struct live_sweep *sweep, uint64_t generation)
{
	return sweep->saved.generation == generation ? sweep->saved.number : 0;
}

bool sweep_is_saved(const struct live_sweep *sweep, uint64_t generation)
{
	return sweep_saved_number(sweep, generation) &&
	       sweep->saved.state == sweep->result.heading.state &&
	       sweep->saved.trials == sweep->trials.count &&
	       sweep->saved.cells == sweep->cells_judged;
}

/* Within one state only the host's facts change, and only by growing. */
static void add_details(struct sweep_update *update, const struct sweep *result)
{
	auto_json json_object *host = to_json(host_facts, &result->details.host);
	size_t host_length = strlen(json_text(host));

	if (update->saved.state == result->heading.state &&
	    update->saved.host_length == host_length)
		return;
	update->details = must_calloc(1, sizeof(*update->details));
	struct_copy(sweep_details, update->details, &result->details);
	update->saved.state = result->heading.state;
	update->saved.host_length = host_length;
}

static void add_trials(struct sweep_update *update, const struct live_sweep *sweep)
{
	size_t first = update->saved.trials;

	if (!sweep_is_over(sweep))
		update->moved = must_calloc(sweep->trials.count - first, sizeof(struct trial));
	for (size_t i = first; i < sweep->trials.count; i++) {
		struct trial_index at = sweep->trials.item[i];
		const struct cell *cell = &sweep->result.cells.item[at.cell];
		const struct trial *trial =
			&(at.rerun ? cell->reruns : cell->trials).item[at.index];

		if (update->moved)
			trial = memcpy(&update->moved[i - first], trial, sizeof(*trial));
		*list_append(&update->trials) =
			(struct new_trial){ at.cell, at.rerun, trial,
					    at.rerun || at.index ? NULL : &cell->identity };
	}
	update->saved.trials = sweep->trials.count;
}

static void add_results(struct sweep_update *update, const struct live_sweep *sweep)
{
	update->whole =
		!sweep->result.heading.shard && sweep->cells_judged == sweep->result.cells.count;
	for (size_t i = 0; i < sweep->cells_judged && update->whole; i++)
		update->whole = !sweep->cells[i].excused;
	for (size_t i = update->saved.cells; i < sweep->cells_judged; i++) {
		const struct live_cell *cell = &sweep->cells[i];

		*list_append(&update->results) = (struct new_result){
			.position = i,
			.cell = &sweep->result.cells.item[i],
			.result = cell->result,
			.in_history = !result_is_one_off(cell->result, &update->source),
			.in_metrics = *sweep_name(sweep) && !cell->excused,
		};
	}
	update->saved.cells = sweep->cells_judged;
}

void sweep_update_init(struct sweep_update *update, const struct live_sweep *sweep,
		       uint64_t generation)
{
	const struct sweep_heading *heading = &sweep->result.heading;

	*update = (struct sweep_update){ .source = { .id = heading->id,
						     .name = sweep_name(sweep),
						     .started = heading->started,
						     .has_given_baseline =
							     sweep->plan.baselines.count,
						     .origin = sweep->plan.origin,
						     .criteria = sweep->plan.criteria,
						     .sections = sweep->plan.sections } };
	struct_copy(sweep_heading, &update->heading, heading);
	if (sweep_saved_number(sweep, generation))
		update->saved = sweep->saved;
	add_details(update, &sweep->result);
	add_trials(update, sweep);
	add_results(update, sweep);
}

void sweep_update_free(struct sweep_update *update)
{
	sweep_heading_free(&update->heading);
	if (update->details)
		sweep_details_free(update->details);
	free(update->details);
	free(update->trials.item);
	free(update->results.item);
	free(update->moved);
}
