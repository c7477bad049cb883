/* How results are spelt in JSON: in the API, in exported files and in the store. */
#include "results/history.h"
#include "results/latest.h"
#include "results/series.h"

/* Of a trial or a cell. Only a file that was made up has more. */
#define MOST_NOTES 256

/* Members that no plain row describes. */

static void write_measured(const struct field *field, const void *member, struct json_writer *out)
{
	const struct measured *measured = member;

	for_each_measure_in(measure, measured->known)
		json_write_double(json_own_key(out, measure->name),
				  measured->value[measure_id(measure)]);
}

static void read_measured(const struct field *field, json_object *value, void *member)
{
	json_for_each(value, name, number)
		for_each_measure(measure)
			if (*name == *measure->name && !strcmp(name, measure->name))
				measured_set(member, measure_id(measure), json_number(number));
}

static void write_cause(const struct notes *notes, unsigned int cause, struct json_writer *causes)
{
	struct json_writer texts = json_begin_array(json_own_key(causes, cause_name(cause)));

	list_for_each(note, notes)
		if (note->cause == cause)
			json_write_string(&texts, note->text);
	json_end(&texts, true);
}

/* "notes" lists the sentences, and "causes" lists them again under the names of their causes. */
static void write_notes(const struct field *field, const void *member, struct json_writer *out)
{
	const struct notes *notes = member;
	struct json_writer texts = json_begin_array(json_own_key(out, "notes")), causes;
	uint64_t written = UINT64_C(1) << CAUSE_COUNT;

	list_for_each(note, notes)
		json_write_string(&texts, note->text);
	json_end(&texts, true);
	causes = json_begin_object(json_own_key(out, "causes"));
	list_for_each(note, notes) {
		if (!(written >> note->cause & 1))
			write_cause(notes, note->cause, &causes);
		written |= UINT64_C(1) << note->cause;
	}
	json_end(&causes, false);
}

static unsigned int cause_of(json_object *causes, json_object *text)
{
	json_for_each(causes, name, texts)
		for (size_t i = 0; i < json_length(texts); i++)
			if (cause_find(name) && json_object_equal(json_at(texts, i), text))
				return (unsigned int)(cause_find(name) - cause_table);
	return CAUSE_COUNT;
}

static void read_notes(const struct field *field, json_object *owner, void *member)
{
	json_object *texts = json_get(owner, "notes"), *causes = json_get(owner, "causes");

	for (size_t i = 0; i < MIN(json_length(texts), MOST_NOTES); i++)
		notes_add(member, cause_of(causes, json_at(texts, i)),
			  json_scalar(json_at(texts, i)));
}

static void write_flags(const struct field *field, const void *member, struct json_writer *out)
{
	struct json_writer names = json_begin_array(out);

	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if (*(const unsigned int *)member & 1U << flag)
			json_write_string(&names, flag_table[flag].name);
	json_end(&names, field->always);
}

static void read_flags(const struct field *field, json_object *value, void *member)
{
	*(unsigned int *)member = flags_from_json(value);
}

/* Never NULL. */
static void read_word(const struct field *field, json_object *value, void *member)
{
	*(char **)member =
		must_strdup(json_object_is_type(value, json_type_string) ? json_scalar(value) : "");
}

static void write_setting(const struct cell_setting *setting, struct json_writer *out)
{
	/* A parser would cost more than the rest of the cell, so it gets only what is rare. */
	if (setting->is_word)
		json_write_string(out, setting->value);
	else if (!setting->value[strspn(setting->value, "0123456789")])
		json_write_u64(out, strtoull(setting->value, NULL, 10));
	else if (!strcmp(setting->value, "true") || !strcmp(setting->value, "false"))
		json_write_bool(out, *setting->value == 't');
	else
		json_write_tree(out, json_from_own(setting->value));
}

static void write_settings(const struct field *field, const void *member, struct json_writer *out)
{
	struct json_writer object = json_begin_object(out);

	list_for_each(setting, (const struct cell_settings *)member)
		write_setting(setting, json_key(&object, setting->name));
	json_end(&object, true);
}

static void read_settings(const struct field *field, json_object *value, void *member)
{
	json_for_each(value, name, its)
		if (its)
			*list_append((struct cell_settings *)member) = (struct cell_setting){
				must_strdup(name), must_strdup(json_scalar(its)),
				!json_object_is_type(its, json_type_int) &&
					!json_object_is_type(its, json_type_boolean)
			};
}

/* A search's cell has no "measure", and is known by the term in its name. */
static void write_judged_on(const struct field *field, const void *member, struct json_writer *out)
{
	enum measure_id id = *(const enum measure_id *)member;

	if (id != MEASURE_NONE && id != MEASURE_LOSSFREE)
		json_write_string(json_own_key(out, "measure"), measure_names[id]);
}

static void read_judged_on(const struct field *field, json_object *owner, void *member)
{
	const struct measure *named = measure_find(json_get_string(owner, "measure"));

	if (strstr(json_get_string(owner, "cell"), SEARCH_TERM))
		named = &measure_table[MEASURE_LOSSFREE];
	*(enum measure_id *)member = named && named->leads ? measure_id(named) : MEASURE_NONE;
}

static void write_nothing(const struct field *field, const void *member, struct json_writer *out)
{
}

static void read_presence(const struct field *field, json_object *owner, void *member)
{
	*(bool *)member = owner;
}

/* One that is known is there even if it has no facts. */
static void write_environment(const struct field *field, const void *member,
			      struct json_writer *out)
{
	if (((const struct environment *)member)->known)
		field_write_struct(field, member, out);
}

/* clang-format off */
static const struct field_type
	measured_field = { .write = write_measured, .read = read_measured, .is_object = true },
	notes_field = { .write = write_notes, .read = read_notes, .like = &list_field },
	flags_field = { .write = write_flags, .read = read_flags },
	word_field = { .read = read_word, .like = &string_field },
	settings_field = { .write = write_settings, .read = read_settings, .like = &list_field },
	judged_on_field = { .write = write_judged_on, .read = read_judged_on },
	presence_field = { .write = write_nothing, .read = read_presence },
	environment_field = { .write = write_environment, .like = &struct_field };

/* For the items of those lists, which are only copied and freed by their shapes. */
static SHAPE(note, FIELD(note, text));
static SHAPE(cell_setting, FIELD(cell_setting, name), FIELD(cell_setting, value));

#define FIELD_MEASURED(owner, name, ...) FIELD_OF(owner, name, \
	CHECKED(&MEMBER_OF(owner, name), struct measured *, &measured_field), __VA_ARGS__)
#define FIELD_MEASURE(owner, name, ...) \
	FIELD_ENUM(owner, name, measure_names, OTHERWISE(MEASURE_NONE), __VA_ARGS__)
#define FIELD_VERDICT(owner) FIELD_ENUM(owner, verdict, verdict_names, OTHERWISE(VERDICT_NOT_JUDGED))
#define FIELD_NOTES(owner) FIELD_OF(owner, notes, &notes_field, ITEMS(note), MERGED)
#define FIELD_STATE(owner) FIELD_ENUM(owner, state, sweep_state_names, OTHERWISE(SWEEP_STATE_COUNT))

/* A trial. */

static SHAPE(resolved,
	FIELD(resolved, batch, ALWAYS), FIELD(resolved, rx_queues), FIELD(resolved, depth),
	FIELD_ENUM(resolved, poll, polling_names), FIELD(resolved, tx_memory),
	FIELD(resolved, rx_memory), FIELD(resolved, math_mode), FIELD(resolved, operand_bytes),
	FIELD(resolved, fft_batch), FIELD_POINTER(resolved, tx_gpu, gpu_use),
	FIELD_POINTER(resolved, rx_gpu, gpu_use));

static SHAPE(thread_load,
	FIELD(thread_load, cpu), FIELD_ENUM(thread_load, role, role_names),
	FIELD_ENUM(thread_load, poll, polling_names), FIELD(thread_load, busy_ratio),
	FIELD(thread_load, useful_ratio));

SHAPE(setup, FIELD_STRUCT(setup, resolved, resolved), FIELD_LIST(setup, cpus, thread_load));

static SHAPE(port_name, FIELD(port_name, host), FIELD(port_name, device), FIELD(port_name, netns));

SHAPE(trial_port,
	FIELD_ENUM(trial_port, role, role_names), FIELD_STRUCT(trial_port, name, port_name, MERGED),
	FIELD_RAW(trial_port, rises, MERGED), FIELD(trial_port, link_errors));

static SHAPE(flow_loss, FIELD(flow_loss, sent, ALWAYS), FIELD(flow_loss, lost, ALWAYS));

static SHAPE(trial_counts,
	FIELD(trial_counts, sent_messages, ALWAYS), FIELD(trial_counts, received_messages, ALWAYS),
	FIELD(trial_counts, sent_bytes, ALWAYS), FIELD(trial_counts, received_bytes, ALWAYS),
	FIELD(trial_counts, reordered_messages, ALWAYS),
	FIELD(trial_counts, duplicate_messages, ALWAYS), FIELD(trial_counts, lost_messages, ALWAYS),
	FIELD(trial_counts, strays, ALWAYS), FIELD(trial_counts, corrupt_messages),
	FIELD(trial_counts, unanswered_echoes), FIELD(trial_counts, gpu_calls),
	FIELD(trial_counts, retransmits), FIELD_COUNTS(trial_counts, drops, drop_place_names, ALWAYS),
	FIELD_LIST(trial_counts, ports, trial_port, ALWAYS), FIELD(trial_counts, sent_packets),
	FIELD_LIST(trial_counts, flows, flow_loss));

static SHAPE(search_probe,
	FIELD(search_probe, offered_bps), FIELD(search_probe, throughput_bps),
	FIELD(search_probe, sent_messages, ALWAYS), FIELD(search_probe, lost_messages, ALWAYS));

static SHAPE(search_log,
	FIELD(search_log, lossy_bps), FIELD_LIST(search_log, probes, search_probe, ALWAYS));

SHAPE(trial,
	FIELD_TIME(trial, started), FIELD(trial, seconds), FIELD(trial, window_seconds),
	FIELD_ENUM(trial, status, status_names), FIELD(trial, error), FIELD(trial, declined),
	FIELD_OF(trial, flags, &flags_field, ALWAYS), FIELD_NOTES(trial),
	FIELD_ENUM(trial, wire, wire_names, OTHERWISE(WIRE_UNKNOWN)),
	FIELD_ENUM(trial, limited_by, bottleneck_names, OTHERWISE(BOTTLENECK_COUNT)),
	FIELD_POINTER(trial, counts, trial_counts, MERGED), FIELD_POINTER(trial, setup, setup, MERGED),
	FIELD_MEASURED(trial, measures), FIELD_POINTER(trial, search, search_log),
	FIELD_POINTER(trial, discarded, trial));

/* A cell. */

SHAPE(identity,
	FIELD_OF(identity, key.path, &word_field, AS("path")), FIELD(identity, peer),
	FIELD_OF(identity, key.transport, &word_field, AS("transport")),
	FIELD_OF(identity, key.name, &word_field, AS("cell")),
	FIELD_OF(identity, settings, &settings_field, ITEMS(cell_setting)),
	FIELD(identity, with), FIELD_OF(identity, measure, &judged_on_field, MERGED),
	FIELD(identity, position));

static SHAPE(measure_finding,
	FIELD_MEASURE(measure_finding, measure), FIELD_VERDICT(measure_finding), FIELD(measure_finding, value),
	FIELD(measure_finding, baseline), FIELD(measure_finding, limit), FIELD(measure_finding, under_minimum),
	FIELD(measure_finding, over_maximum),
	FIELD(measure_finding, doubt), FIELD(measure_finding, change_ratio), FIELD(measure_finding, threshold_ratio));

SHAPE(host_change,
	FIELD(host_change, what), FIELD(host_change, before), FIELD(host_change, after));

static SHAPE(baseline_used,
	FIELD_ENUM(baseline_used, basis, basis_names), FIELD(baseline_used, baseline_sweeps),
	FIELD(baseline_used, since), FIELD_LIST(baseline_used, host_changes, host_change, ALWAYS));

static SHAPE(comparison,
	FIELD_LIST(comparison, findings, measure_finding, AS("measures"), KEYED),
	FIELD_LIST(comparison, limits, limit_check, KEYED),
	FIELD_POINTER(comparison, baseline, baseline_used, MERGED), FIELD(comparison, summary));

SHAPE(outcome, FIELD_VERDICT(outcome), FIELD_STRUCT(outcome, comparison, comparison));

static SHAPE(cell_measure,
	FIELD_MEASURE(cell_measure, measure), FIELD(cell_measure, value), FIELD(cell_measure, mean),
	FIELD(cell_measure, std), FIELD(cell_measure, min), FIELD(cell_measure, max),
	FIELD(cell_measure, n, ALWAYS));

#define SUMMARY_FIELDS \
	FIELD_ENUM(cell, status, status_names, OTHERWISE(STATUS_FAILED)), FIELD(cell, error), \
	FIELD_OF(cell, flags, &flags_field, ALWAYS), FIELD_NOTES(cell), \
	FIELD_ENUM(cell, wire, wire_names, OTHERWISE(WIRE_UNKNOWN)), \
	FIELD_ENUM(cell, limited_by, bottleneck_names), FIELD_POINTER(cell, setup, setup, MERGED), \
	FIELD_LIST(cell, measures, cell_measure, KEYED, ALWAYS)

static const struct shape summary_shape = {
	sizeof(struct cell), (const struct field[]){ SUMMARY_FIELDS, { 0 } } };

SHAPE(cell,
	FIELD_STRUCT(cell, identity, identity, MERGED), SUMMARY_FIELDS,
	FIELD_STRUCT(cell, outcome, outcome, MERGED), FIELD_LIST(cell, trials, trial, ALWAYS),
	FIELD_LIST(cell, reruns, trial), FIELD(cell, host));

/* A sweep. */

static SHAPE(sweep_progress,
	FIELD(sweep_progress, done, ALWAYS), FIELD(sweep_progress, total, ALWAYS),
	FIELD(sweep_progress, reruns));

static SHAPE(shard,
	FIELD(shard, index), FIELD(shard, count), FIELD(shard, cells), FIELD(shard, plan));

static SHAPE(import_origin,
	FIELD(import_origin, formats, ALWAYS), FIELD(import_origin, notes, ALWAYS),
	FIELD(import_origin, cut_off));

SHAPE(sweep_heading,
	FIELD(sweep_heading, id), FIELD(sweep_heading, name), FIELD(sweep_heading, labels, ALWAYS),
	FIELD_STATE(sweep_heading), FIELD(sweep_heading, error), FIELD(sweep_heading, waiting_for),
	FIELD_RAW(sweep_heading, job), FIELD_STRUCT(sweep_heading, progress, sweep_progress),
	FIELD_COUNTS(sweep_heading, verdicts, verdict_names, ALWAYS),
	FIELD(sweep_heading, pinned, ALWAYS), FIELD_POINTER(sweep_heading, shard, shard),
	FIELD_POINTER(sweep_heading, import, import_origin), FIELD(sweep_heading, estimated_seconds),
	FIELD_TIME(sweep_heading, created), FIELD_TIME(sweep_heading, started),
	FIELD_TIME(sweep_heading, finished), FIELD(sweep_heading, store_error),
	FIELD_POINTER(sweep_heading, mesh, mesh_heading));

SHAPE(pcie_facts,
	FIELD(pcie_facts, generation), FIELD(pcie_facts, width), FIELD(pcie_facts, max_generation),
	FIELD(pcie_facts, max_width));

SHAPE(port_facts,
	FIELD_RAW(port_facts, whole, MERGED), FIELD_STRUCT(port_facts, name, port_name, MERGED),
	FIELD(port_facts, driver), FIELD(port_facts, driver_version), FIELD(port_facts, firmware),
	FIELD(port_facts, pci), FIELD(port_facts, fec), FIELD(port_facts, speed_bps),
	FIELD(port_facts, lanes), FIELD(port_facts, mtu), FIELD_STRUCT(port_facts, pcie, pcie_facts),
	FIELD(port_facts, module), FIELD(port_facts, settings), FIELD(port_facts, paths));

static SHAPE(host_gpu, FIELD(host_gpu, pci), FIELD(host_gpu, facts, MERGED));

static SHAPE(path_facts, FIELD(path_facts, path), FIELD(path_facts, facts, MERGED));

SHAPE(host_facts,
	FIELD(host_facts, peer), FIELD_RAW(host_facts, whole, MERGED),
	FIELD(host_facts, facts, MERGED), FIELD(host_facts, libraries),
	FIELD_LIST(host_facts, ports, port_facts), FIELD_LIST(host_facts, loopbacks, port_facts),
	FIELD_LIST(host_facts, gpus, host_gpu, KEYED),
	FIELD_LIST(host_facts, paths, path_facts, KEYED),
	FIELD_LIST(host_facts, peers, host_facts, KEYED));

SHAPE(skipped_cell,
	FIELD_STRUCT(skipped_cell, identity, identity, MERGED), FIELD(skipped_cell, reason));

SHAPE(cliff,
	FIELD(cliff, path), FIELD(cliff, cell), FIELD(cliff, from_size), FIELD(cliff, to_size),
	FIELD(cliff, drop_ratio), FIELD(cliff, recovered_size));

SHAPE(sweep_details,
	FIELD_RAW(sweep_details, request), FIELD(sweep_details, duration_seconds),
	FIELD(sweep_details, warmup_seconds), FIELD(sweep_details, repeats, ALWAYS),
	FIELD_STRUCT(sweep_details, host, host_facts, ALWAYS),
	FIELD_LIST(sweep_details, skipped, skipped_cell, ALWAYS),
	FIELD_LIST(sweep_details, cliffs, cliff, ALWAYS), FIELD(sweep_details, mesh_json));

static SHAPE(merged_shard,
	FIELD(merged_shard, index), FIELD(merged_shard, id), FIELD_STATE(merged_shard),
	FIELD_STRUCT(merged_shard, host, host_facts, ALWAYS));

static SHAPE(merge,
	FIELD_LIST(merge, shards, merged_shard, ALWAYS),
	FIELD(merge, missing_shards, ALWAYS));

SHAPE(sweep,
	FIELD_STRUCT(sweep, heading, sweep_heading, MERGED),
	FIELD_STRUCT(sweep, details, sweep_details, MERGED), FIELD_POINTER(sweep, merge, merge, MERGED),
	FIELD_LIST(sweep, cells, cell, ALWAYS));

/* What verdicts go by. */

#define FIELD_ENVIRONMENT(owner, ...) FIELD_OF(owner, environment, &environment_field, \
	.shape = &environment_shape, AS("circumstances"), __VA_ARGS__)

SHAPE(sample,
	FIELD(sample, refusal), FIELD_MEASURED(sample, figures), FIELD(sample, reliable),
	FIELD(sample, local), FIELD_MEASURED(sample, values),
	FIELD_MEASURED(sample, noise), FIELD(sample, low), FIELD(sample, high),
	FIELD_OF(sample, flags, &flags_field), FIELD(sample, repeats), FIELD(sample, paced),
	FIELD(sample, asleep), FIELD(sample, host_bound));

SHAPE(environment,
	FIELD_OF(environment, known, &presence_field, MERGED), FIELD(environment, facts, MERGED),
	FIELD(environment, settings));

static SHAPE(baseline_sample,
	FIELD_MEASURED(baseline_sample, values), FIELD_MEASURED(baseline_sample, noise));

SHAPE(baseline,
	FIELD_ENUM(baseline, basis, basis_names), FIELD_LIST(baseline, samples, baseline_sample),
	FIELD_MEASURED(baseline, best), FIELD(baseline, sweep), FIELD_ENVIRONMENT(baseline),
	FIELD(baseline, set_aside), FIELD(baseline, accepted));

static SHAPE(digest_sample,
	FIELD(digest_sample, key), FIELD_STRUCT(digest_sample, sample, baseline_sample, MERGED));

static SHAPE(digest_environment,
	FIELD(digest_environment, route), FIELD_ENVIRONMENT(digest_environment, MERGED));

SHAPE(digest,
	FIELD(digest, id), FIELD_LIST(digest, samples, digest_sample, KEYED, ALWAYS),
	FIELD_LIST(digest, environments, digest_environment, AS("circumstances"), KEYED));

#define REQUIRED_BY(id, name, ...) FIELD(regression_terms, required_by[LIMIT_##id], \
	AS(LIMIT_##id == LIMIT_THROUGHPUT ? "required_by" : name "_required_by")),

static SHAPE(regression_terms,
	FIELD_MEASURED(regression_terms, limits), FIELD(regression_terms, tolerance),
	FIELD(regression_terms, found_by),
	LIMITS(REQUIRED_BY) FIELD_OF(regression_terms, required, &limits_field, MERGED));

static SHAPE(regression_report,
	FIELD(regression_report, first_sweep), FIELD_TIME(regression_report, since),
	FIELD(regression_report, sweep), FIELD_TIME(regression_report, time),
	FIELD(regression_report, name), FIELD(regression_report, imported, ALWAYS),
	FIELD_STRUCT(regression_report, outcome, outcome, MERGED));

SHAPE(regression,
	FIELD_STRUCT(regression, report, regression_report, MERGED),
	FIELD_STRUCT(regression, sample, sample), FIELD_STRUCT(regression, terms, regression_terms));

SHAPE(regressed_cell,
	FIELD_STRUCT(regressed_cell, identity, identity, MERGED),
	FIELD_STRUCT(regressed_cell, report, regression_report, MERGED),
	FIELD_MEASURE(regressed_cell, regressed_measure), FIELD(regressed_cell, acceptable, ALWAYS));

static SHAPE(series_point,
	FIELD(series_point, sweep), FIELD_TIME(series_point, time), FIELD(series_point, value),
	FIELD_VERDICT(series_point), FIELD_OF(series_point, flags, &flags_field),
	FIELD_LIST(series_point, host_changes, host_change), FIELD(series_point, pinned),
	FIELD(series_point, accepted), FIELD_ENUM(series_point, measure_verdict, verdict_names),
	FIELD(series_point, baseline), FIELD(series_point, limit));

static SHAPE(series_gap,
	FIELD(series_gap, sweep), FIELD_TIME(series_gap, time), FIELD(series_gap, reason),
	FIELD_LIST(series_gap, host_changes, host_change));

SHAPE(step,
	FIELD(step, index, ALWAYS), FIELD(step, before), FIELD(step, after), FIELD(step, sweep),
	FIELD_TIME(step, time), FIELD_LIST(step, host_changes, host_change));

SHAPE(series,
	FIELD_MEASURE(series, measure), FIELD_LIST(series, points, series_point, ALWAYS),
	FIELD_LIST(series, changes, step, ALWAYS), FIELD_LIST(series, gaps, series_gap, ALWAYS),
	FIELD(series, more_points), FIELD(series, measures, ALWAYS),
	FIELD_POINTER(series, regression, regressed_cell));

SHAPE(past_result,
	FIELD(past_result, sweep), FIELD_STRUCT(past_result, sample, sample),
	FIELD_ENVIRONMENT(past_result), FIELD_STRUCT(past_result, outcome, outcome));

SHAPE(latest_numbers,
	FIELD(latest_numbers, valid, ALWAYS), FIELD_MEASURED(latest_numbers, shown, MERGED),
	FIELD(latest_numbers, baseline_bps), FIELD(latest_numbers, baseline_seconds),
	FIELD(latest_numbers, peer), FIELD(latest_numbers, imported),
	FIELD_MEASURE(latest_numbers, regressed_measure));

SHAPE(latest,
	FIELD(latest, name), FIELD(latest, key.path), FIELD(latest, key.transport),
	FIELD(latest, key.name), FIELD_STRUCT(latest, numbers, latest_numbers));
/* clang-format on */

void cell_print_summary(struct text *text, const struct trials *trials)
{
	struct cell cell = { .trials = *trials };

	cell_summarise(&cell);
	shape_print(&summary_shape, text, &cell);
	cell_drop_summary(&cell);
}

static void add_members(struct text *text, const char *object)
{
	size_t length = strlen(object);

	if (length <= strlen("{}"))
		return;
	text_add_bytes(text, object + 1, length - strlen("{}"));
	text_add(text, ",");
}

void cell_join_json(struct text *text, const struct cell_json *parts)
{
	text_add(text, "{");
	add_members(text, parts->identity);
	add_members(text, parts->summary);
	add_members(text, parts->outcome);
	text_add(text, "\"trials\":[");
	text_add(text, parts->trials);
	text_add(text, *parts->reruns ? "],\"reruns\":[" : "");
	text_add(text, parts->reruns);
	text_add(text, "]}");
}
