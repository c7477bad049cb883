#include "daemon/sweeps/view.h"

#include <string.h>

void view_note_unsaved(const struct queue *queue, const struct live_sweep *sweep, json_object *head)
{
	if (!sweep_is_saved(sweep, queue->store->generation))
		json_put_string(head, "store_error", queue->store->trouble.message);
}

static json_object *head_of(const struct live_sweep *sweep, bool details)
{
	auto_json json_object *head = sweep_heading(sweep),
			      *rest = details ? sweep_details(sweep) : NULL;

	json_copy_all(head, rest);
	return json_clone(head);
}

void view_of(struct view *view, struct live_sweep *sweep, bool details)
{
	view->sweep = sweep_share(sweep);
	view->trials = sweep->trial_count;
	view->over = sweep_is_over(sweep);
	view->head = head_of(sweep, details);
}

int view_next_cell(struct view *view, struct store *store, json_object **cell, struct error *error)
{
	if (!view->sweep)
		return archive_read_cell(store, view->number, view->next++, cell, error);
	*cell = sweep_cell(view->sweep, view->next++, view->trials);
	return 0;
}

void view_close(struct view *view)
{
	json_unref(&view->head);
	sweep_release(view->sweep);
	view->sweep = NULL;
}

static json_object *heading_of(const struct queue *queue, const struct live_sweep *sweep)
{
	json_object *heading = head_of(sweep, false);

	view_note_unsaved(queue, sweep, heading);
	return heading;
}

/* What the store has nothing of is newer than all that it has. */
void view_list_memory(const struct queue *queue, struct selection *selection, bool all,
		      json_object *headings)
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
		json_append(headings, heading_of(queue, sweep));
		selection->limit--;
	}
}

void view_update_list(const struct queue *queue, json_object *headings)
{
	for (size_t i = 0; i < json_length(headings); i++) {
		struct live_sweep *sweep =
			queue_find(queue, json_get_string(json_at(headings, i), "id"));

		if (sweep)
			json_object_array_put_idx(headings, i, heading_of(queue, sweep));
	}
}
