#include "daemon/sweeps/view.h"

#include <string.h>

static json_object *heading_of(const struct live_sweep *sweep)
{
	json_object *heading = sweep_heading(sweep);

	json_put_string(heading, "store_error", sweep->store_error.message);
	return heading;
}

void view_of(struct view *view, struct live_sweep *sweep, bool details)
{
	auto_json json_object *rest = details ? sweep_details(sweep) : NULL;

	view->sweep = sweep_share(sweep);
	view->trials = sweep->trial_count;
	view->head = heading_of(sweep);
	json_copy_all(view->head, rest);
}

int view_open(struct view *view, struct queue *queue, const char *id, bool details,
	      struct error *error)
{
	struct live_sweep *sweep = queue_find(queue, id);

	view->store = queue->store;
	if (!sweep)
		return archive_read(view->store, id, details, &view->number, &view->head, error);
	view_of(view, sweep, details);
	return 0;
}

int view_next_cell(struct view *view, json_object **cell, struct error *error)
{
	if (!view->sweep)
		return archive_read_cell(view->store, view->number, view->next++, cell, error);
	*cell = sweep_cell(view->sweep, view->next++, view->trials);
	return 0;
}

void view_close(struct view *view)
{
	json_unref(&view->head);
	sweep_release(view->sweep);
	view->sweep = NULL;
}

/* What the store has nothing of is newer than all that it has. */
static void list_unsaved(struct queue *queue, struct selection *selection, json_object *headings)
{
	struct live_sweep *sweep = TAILQ_LAST(&queue->sweeps, sweep_list);

	if (selection->before) {
		sweep = queue_find(queue, selection->before);
		if (!sweep || archive_number_of(queue->store, sweep))
			return;
		sweep = TAILQ_PREV(sweep, sweep_list, link);
		selection->before = NULL;
	}
	for (; sweep && selection->limit; sweep = TAILQ_PREV(sweep, sweep_list, link)) {
		if (archive_number_of(queue->store, sweep) ||
		    (selection->name && strcmp(selection->name, sweep_name(sweep)) != 0))
			continue;
		json_append(headings, heading_of(sweep));
		selection->limit--;
	}
}

int view_list(struct queue *queue, struct selection selection, json_object *headings,
	      struct error *error)
{
	int rc;

	list_unsaved(queue, &selection, headings);
	rc = archive_list(queue->store, &selection, headings, error);
	for (size_t i = 0; i < json_length(headings); i++) {
		struct live_sweep *sweep =
			queue_find(queue, json_get_string(json_at(headings, i), "id"));

		if (sweep)
			json_object_array_put_idx(headings, i, heading_of(sweep));
	}
	return rc;
}
