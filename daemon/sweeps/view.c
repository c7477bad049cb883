#include "daemon/sweeps/view.h"

#include "daemon/store/cells.h"

struct trial_totals {
	size_t trials, reruns;
};

void view_note_unsaved(const struct queue *queue, const struct live_sweep *sweep,
		       struct sweep_heading *heading)
{
	if (!sweep_is_saved(sweep, queue->store->generation))
		string_set(&heading->store_error, queue->store->trouble.message);
}

void view_of(struct view *view, struct live_sweep *sweep, bool details)
{
	const struct sweep *result = &sweep->result;

	view->sweep = live_sweep_share(sweep);
	struct_copy(sweep_heading, &view->head.heading, &result->heading);
	if (!details)
		return;
	struct_copy(sweep_details, &view->head.details, &result->details);
	view->totals = must_calloc(result->cells.count, sizeof(*view->totals));
	for (size_t i = 0; i < result->cells.count; i++)
		view->totals[i] = (struct trial_totals){ result->cells.item[i].trials.count,
							 result->cells.item[i].reruns.count };
}

int view_next_cell(struct view *view, struct store *store, struct cell *cell, struct error *error)
{
	size_t index = view->next++;
	struct cell then;

	if (!view->sweep)
		return cells_read(store, view->number, index, cell, error);
	if (index >= view->sweep->result.cells.count || !view->totals[index].trials)
		return 0;
	then = view->sweep->result.cells.item[index];
	then.trials.count = view->totals[index].trials;
	then.reruns.count = view->totals[index].reruns;
	struct_copy(cell, cell, &then);
	cell_summarise(cell);
	return 1;
}

void view_close(struct view *view)
{
	sweep_free(&view->head);
	free(view->totals);
	live_sweep_release(view->sweep);
	*view = (struct view){ 0 };
}

static struct sweep_heading heading_of(const struct queue *queue, const struct live_sweep *sweep)
{
	struct sweep_heading heading;

	struct_copy(sweep_heading, &heading, &sweep->result.heading);
	view_note_unsaved(queue, sweep, &heading);
	return heading;
}

/* What the store has nothing of is newer than all that it has. */
void view_list_memory(const struct queue *queue, struct selection *selection, bool all,
		      struct sweep_headings *headings)
{
	struct live_sweep *sweep = TAILQ_LAST(&queue->sweeps, sweep_list);
	uint64_t generation = all ? 0 : queue->store->generation;

	if (selection->before) {
		sweep = queue_find(queue, selection->before);
		if (!sweep || sweep_saved_number(sweep, generation))
			return;
		sweep = TAILQ_PREV(sweep, sweep_list, link);
		selection->before = NULL;
	}
	for (; sweep && selection->limit; sweep = TAILQ_PREV(sweep, sweep_list, link)) {
		if (sweep_saved_number(sweep, generation) ||
		    (selection->name && strcmp(selection->name, sweep_name(sweep)) != 0))
			continue;
		*list_append(headings) = heading_of(queue, sweep);
		selection->limit--;
	}
}

void view_update_list(const struct queue *queue, struct sweep_headings *headings)
{
	list_for_each(heading, headings) {
		struct live_sweep *sweep = queue_find(queue, or_empty(heading->id));

		if (!sweep)
			continue;
		sweep_heading_free(heading);
		*heading = heading_of(queue, sweep);
	}
}
