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
