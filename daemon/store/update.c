#include "daemon/store/update.h"

int64_t sweep_saved_number(const struct live_sweep *sweep, uint64_t generation)
{
	return sweep->saved.generation == generation ? sweep->saved.number : 0;
}

bool sweep_is_saved(const struct live_sweep *sweep, uint64_t generation)
{
	return sweep_saved_number(sweep, generation) && sweep->saved.state == sweep->state &&
	       sweep->saved.trials == sweep->trial_count &&
	       sweep->saved.cells == sweep->cells_judged;
}

static void make_outline(struct live_sweep *outline, const struct live_sweep *sweep)
{
	*outline = (struct live_sweep){
		.state = sweep->state,
		.started = sweep->started,
		.request = json_new_object(),
		.shard = json_clone(sweep->shard),
		.import = json_clone(sweep->import),
		.excused = sweep->excused,
		.origin = sweep->origin,
		.sections = sweep->sections,
		.criteria = sweep->criteria,
		.cell_count = sweep->cell_count,
		.cells_judged = sweep->cells_judged,
	};
	text_copy(outline->id, sizeof(outline->id), sweep->id);
	json_put_string(outline->request, "name", sweep_name(sweep));
}

/* Within one state only the host's facts change, and only by growing. */
static void add_details(struct sweep_update *update, const struct live_sweep *sweep)
{
	size_t host_length = strlen(json_text(sweep->host));
	auto_json json_object *details = NULL;

	if (update->saved.state == sweep->state && update->saved.host_length == host_length)
		return;
	details = sweep_details(sweep);
	update->details = must_strdup(json_text(details));
	update->saved.state = sweep->state;
	update->saved.host_length = host_length;
}

void sweep_update_init(struct sweep_update *update, const struct live_sweep *sweep,
		       uint64_t generation)
{
	auto_json json_object *heading = sweep_heading(sweep);
	struct saved *saved = &update->saved;

	*update = (struct sweep_update){ .heading = must_strdup(json_text(heading)) };
	if (sweep_saved_number(sweep, generation))
		*saved = sweep->saved;
	make_outline(&update->outline, sweep);
	add_details(update, sweep);
	for (; saved->trials < sweep->trial_count; saved->trials++) {
		const struct kept_trial *trial = &sweep->trials[saved->trials];
		const struct planned_cell *cell = &sweep->cells[trial->cell];

		*list_append(&update->trials) = (struct new_trial){
			*trial, cell->trials[0] == saved->trials ? cell->identity : NULL
		};
	}
	for (; saved->cells < sweep->cells_judged; saved->cells++) {
		const struct planned_cell *cell = &sweep->cells[saved->cells];

		*list_append(&update->results) =
			(struct new_result){ saved->cells,  cell->identity, cell->result,
					     cell->excused, cell->foreign,  cell->one_off };
	}
}

void sweep_update_free(struct sweep_update *update)
{
	json_unref(&update->outline.request);
	json_unref(&update->outline.shard);
	json_unref(&update->outline.import);
	free(update->heading);
	free(update->details);
	free(update->trials.item);
	free(update->results.item);
}
