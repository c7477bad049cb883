#include "daemon/sweeps/ruling.h"

#include "results/flags.h"
#include "results/old/circumstances.h"

struct hearing ruling_open(const struct live_sweep *sweep, json_object *cell)
{
	auto_json json_object *labels = sweep_labels(sweep);

	return (struct hearing){
		.sample = sample_of(cell, json_get(cell, "trials")),
		.circumstances = circumstances_of(cell, sweep->host, labels),
		.criteria = sweep->criteria,
	};
}

static void put_numbers(json_object *result, json_object *cell)
{
	static const char *const shown[] = { "throughput_bps", "latency_seconds", "loss_ratio" };

	if (flags_status(flags_from_json(json_get(cell, "flags"))) == STATUS_INVALID)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		json_put_double(
			result, shown[i],
			json_get_double(json_get(json_get(cell, "measures"), shown[i]), "value"));
}

/*
 * Nobody runs an unnamed request again, so nothing would end a regression that only its terms find.
 * An import has no reruns, and needs a tolerance in their place.
 */
static bool is_one_off(const struct live_sweep *sweep, const struct hearing *hearing)
{
	if (sweep->baselines)
		return true;
	return !*sweep_name(sweep) && !sweep->import &&
	       (sweep->criteria.min_throughput || hearing_rests_on_tolerance(hearing));
}

void ruling_close(struct live_sweep *sweep, json_object *cell, struct hearing *hearing)
{
	auto_json json_object *result = json_new_object();
	json_object *outcome = json_put(result, "outcome", hearing_outcome(hearing));

	json_put(result, "sample", json_object_get(hearing->sample));
	json_put(result, "circumstances", json_object_get(hearing->circumstances));
	json_put(result, "limits", hearing_limits(hearing));
	json_put_bool(result, "disproved", hearing_disproved_sample(hearing));
	put_numbers(result, cell);
	sweep->cells[sweep->cells_judged].one_off = is_one_off(sweep, hearing);
	sweep->cells[sweep->cells_judged++].result = must_strdup(json_text(result));
	sweep->verdicts[verdict_of(outcome)]++;
	json_copy_all(cell, outcome);
	hearing_free(hearing);
}
