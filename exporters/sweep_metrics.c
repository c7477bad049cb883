#include "exporters/sweep_metrics.h"

static void expose_latest(struct exposition *out, json_object *latest)
{
	size_t mark = exposition_label(out, "sweep", json_get_string(latest, "name"));
	const char *measure = json_get_string(latest, "regressed_measure");

	exposition_label(out, "path", json_get_string(latest, "path"));
	exposition_label(out, "peer", json_get_string(latest, "peer"));
	exposition_label(out, "cell", json_get_string(latest, "cell"));
	expose_real(out, METRIC_SWEEP_THROUGHPUT, json_get_double(latest, "throughput_bps") / 8);
	expose_real(out, METRIC_SWEEP_BASELINE, json_get_double(latest, "baseline_bps") / 8);
	expose_real(out, METRIC_SWEEP_LATENCY, json_get_double(latest, "latency_seconds"));
	expose_real(out, METRIC_SWEEP_BASELINE_LATENCY,
		    json_get_double(latest, "baseline_seconds"));
	expose_real(out, METRIC_SWEEP_LOSS, json_get_double(latest, "loss_ratio"));
	expose_count(out, METRIC_SWEEP_VALID, json_get_bool(latest, "valid"));
	expose_count(out, METRIC_SWEEP_REGRESSED, json_get_bool(latest, "regressed"));
	if (json_get_bool(latest, "regressed"))
		expose_count_with(out, METRIC_SWEEP_REGRESSION, "measure",
				  *measure ? measure : "unknown", 1);
	expose_time(out, METRIC_SWEEP_LAST_RUN, json_get_u64(latest, "time"));
	exposition_unlabel(out, mark);
}

void expose_sweeps(struct exposition *out, const struct daemon *daemon)
{
	json_object *latest = daemon->store.latest;

	for (size_t i = 0; i < json_length(latest); i++)
		if (daemon_shows(daemon, json_at(latest, i)))
			expose_latest(out, json_at(latest, i));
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
