/* The metrics of sweeps, schedules and the store. */
#include "exporters/metrics.h"

static enum metric metric_named(const char *name)
{
	enum metric metric = 0;

	while (strcmp(catalogue[metric].name, name) != 0)
		metric++;
	return metric;
}

/* Prometheus counts in bytes. */
static void expose_measures(struct exposition *out, const struct measured *shown)
{
	static enum metric metrics[MEASURE_COUNT];

	for_each_measure(measure) {
		enum measure_id id = measure_id(measure);

		if (!measure->metric)
			continue;
		metrics[id] = metrics[id] ? metrics[id] : metric_named(measure->metric);
		expose_real(out, metrics[id],
			    measured_get(shown, id) /
				    (strcmp(measure->symbol, "bit/s") != 0 ? 1 : 8));
	}
}

static void expose_latest(struct exposition *out, const struct latest *latest)
{
	const struct latest_numbers *numbers = &latest->numbers;
	size_t mark = exposition_label(out, "sweep", latest->name);

	exposition_label(out, "path", latest->key.path);
	exposition_label(out, "peer", or_empty(numbers->peer));
	exposition_label(out, "cell", latest->key.name);
	expose_measures(out, &numbers->shown);
	expose_real(out, METRIC_SWEEP_BASELINE, numbers->baseline_bps / 8);
	expose_real(out, METRIC_SWEEP_BASELINE_LATENCY, numbers->baseline_seconds);
	expose_count(out, METRIC_SWEEP_VALID, numbers->valid);
	expose_count(out, METRIC_SWEEP_REGRESSED, latest->regressed);
	if (latest->regressed)
		expose_count_with(out, METRIC_SWEEP_REGRESSION, "measure",
				  numbers->regressed_measure == MEASURE_NONE
					  ? "unknown"
					  : measure_names[numbers->regressed_measure],
				  1);
	expose_time(out, METRIC_SWEEP_LAST_RUN, latest->time);
	exposition_unlabel(out, mark);
}

void expose_sweeps(struct exposition *out, const struct daemon *daemon)
{
	list_for_each(latest, &daemon->store.latest)
		if (latest->numbers.imported ||
		    config_can_measure(&daemon->config, latest->key.path, latest->key.transport,
				       latest->numbers.peer))
			expose_latest(out, latest);
	for (size_t i = 0; i < daemon->config.schedule_count; i++) {
		const struct schedule_config *schedule = &daemon->config.schedules[i];

		if (schedule->every || schedule->at != NEVER)
			expose_count_with(out, METRIC_SWEEP_PERIOD, "sweep", schedule->name,
					  (schedule->every ? schedule->every : DAY) / SECOND);
	}
	if (daemon->queue.executor.excused)
		expose_time(out, METRIC_SWEEP_EXCUSED, daemon->queue.executor.excused);
	expose_count(out, METRIC_SWEEP_RUNNING, queue_current(&daemon->queue) != NULL);
	expose_count(out, METRIC_SWEEP_QUEUED, daemon->queue.waiting);
	expose_count(out, METRIC_SWEEP_DROPPED, daemon->store.cells_dropped);
	expose_count(out, METRIC_STORE_UP, !*daemon->store.trouble.message);
}
