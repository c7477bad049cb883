#include "results/sweep.h"

#include "common/clock.h"

const char *const sweep_state_names[SWEEP_STATE_COUNT] = {
	[SWEEP_QUEUED] = "queued",       [SWEEP_RUNNING] = "running",
	[SWEEP_DONE] = "done",           [SWEEP_FAILED] = "failed",
	[SWEEP_CANCELLED] = "cancelled", [SWEEP_INTERRUPTED] = "interrupted",
};

struct sweep sweep_make(uint64_t created, uint32_t random)
{
	time_t seconds = (time_t)(created / SECOND);
	struct text id = { 0 };
	struct tm utc = { 0 };
	char time[32];

	gmtime_r(&seconds, &utc);
	strftime(time, sizeof(time), "%Y%m%d-%H%M%S", &utc);
	text_addf(&id, "%s-%08x", time, random);
	return (struct sweep){
		.heading = { .id = id.data, .created = created },
		.details = { .duration_seconds = NAN, .warmup_seconds = NAN },
	};
}

int sweep_check_whole(const struct sweep *sweep, struct error *error)
{
	uint64_t trials = 0;

	list_for_each(cell, &sweep->cells)
		trials += cell->trials.count;
	if (!sweep->heading.store_error || trials >= sweep->heading.progress.done)
		return 0;
	return error_set(error, EIO, "sweep %.64s has only %ju of its %ju trials: %s",
			 or_empty(sweep->heading.id), (uintmax_t)trials,
			 (uintmax_t)sweep->heading.progress.done, sweep->heading.store_error);
}

void host_facts_add_path(struct host_facts *host, const char *path, const struct pairs *facts)
{
	struct path_facts *own = NULL;

	if (!facts->count)
		return;
	list_for_each(known, &host->paths)
		own = string_equal(known->path, path) ? known : own;
	if (!own) {
		own = list_append(&host->paths);
		string_set(&own->path, path);
	}
	list_for_each(fact, facts)
		pairs_set(&own->facts, fact->name, fact->value);
}

void host_facts_add_software(struct host_facts *host, const struct host_facts *seen)
{
	list_for_each(library, &seen->libraries)
		pairs_set(&host->libraries, library->name, library->value);
	list_for_each(path, &seen->paths)
		host_facts_add_path(host, path->path, &path->facts);
}
