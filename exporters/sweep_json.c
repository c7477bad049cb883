#include "exporters/sweep_json.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/sweeps/request.h"
#include "daemon/sweeps/summary.h"

struct sweep_producer {
	struct producer producer;
	struct sweep *sweep;
	json_object *heading; /* NULL once it is written */
	size_t trials;        /* those that the heading counts */
	size_t next_cell;
};

static json_object *labels_of(const struct sweep *sweep)
{
	json_object *given = request_member(sweep->request, "labels"), *labels = json_new_object();

	if (!given)
		return labels;
	json_object_object_foreach(given, name, value)
		json_put(labels, name, json_object_new_string(json_object_get_string(value)));
	return labels;
}

json_object *sweep_heading(const struct sweep *sweep)
{
	json_object *heading = json_new_object(), *progress;

	json_put_string(heading, "id", sweep->id);
	json_put_string(heading, "name",
			json_object_get_string(request_member(sweep->request, "name")));
	json_put(heading, "labels", labels_of(sweep));
	json_put_string(heading, "state", sweep_state_names[sweep->state]);
	if (sweep->state == SWEEP_FAILED)
		json_put_string(heading, "error", sweep->error.message);
	progress = json_put(heading, "progress", json_new_object());
	json_put_u64(progress, "done", sweep->trials_done);
	json_put_u64(progress, "total", sweep_trials(sweep));
	json_put_double(heading, "estimated_seconds", sweep_estimated_seconds(sweep));
	json_put_time(heading, "created", sweep->created);
	json_put_time(heading, "started", sweep->started);
	json_put_time(heading, "finished", sweep->finished);
	return heading;
}

static json_object *cell_to_json(const struct cell *cell, size_t trial_count)
{
	json_object *object = json_new_object(), *trials = json_new_array();

	for (size_t i = 0; i < trial_count; i++)
		json_append(trials, must(json_tokener_parse(cell->trials[i])));
	json_put_string(object, "path", cell->path);
	json_put_string(object, "transport", transports[cell->transport].name);
	json_put(object, "settings", settings_to_json(&cell->settings, cell->transport));
	summarise(object, trials);
	json_put(object, "trials", trials);
	return object;
}

static bool produce(struct producer *producer, struct text *text)
{
	struct sweep_producer *self = container_of(producer, struct sweep_producer, producer);
	size_t cells = self->sweep->cell_count, index = self->next_cell;
	auto_json json_object *cell = NULL;

	if (self->heading) {
		const char *heading = json_text(self->heading);

		text_add_bytes(text, heading, strlen(heading) - strlen("}"));
		text_add(text, ",\"cells\":[");
		json_unref(&self->heading);
	}
	/* A cell appears with its first trial. */
	if (index == MIN(cells, self->trials)) {
		text_add(text, "]}\n");
		return false;
	}
	cell = cell_to_json(&self->sweep->cells[index],
			    self->trials / cells + (index < self->trials % cells));
	text_add(text, self->next_cell++ ? ",\n" : "\n");
	text_add(text, json_text(cell));
	return true;
}

static void destroy(struct producer *producer)
{
	struct sweep_producer *self = container_of(producer, struct sweep_producer, producer);

	json_unref(&self->heading);
	sweep_release(self->sweep);
	free(self);
}

struct producer *sweep_json_producer(struct sweep *sweep)
{
	struct sweep_producer *self = must_calloc(1, sizeof(*self));

	*self = (struct sweep_producer){
		.producer = { produce, destroy },
		.sweep = sweep_share(sweep),
		.heading = sweep_heading(sweep),
		.trials = sweep->trials_done,
	};
	json_put(self->heading, "request", json_object_get(sweep->request));
	json_put_double(self->heading, "duration_seconds", clock_seconds(sweep->duration));
	json_put_double(self->heading, "warmup_seconds", clock_seconds(sweep->warmup));
	json_put_u64(self->heading, "repeats", sweep->repeats);
	json_put(self->heading, "host", json_object_get(sweep->host));
	json_put(self->heading, "skipped", json_object_get(sweep->skipped));
	return &self->producer;
}
