#include "exporters/api_history.h"

#include <string.h>

#include "common/spelling.h"
#include "daemon/store/series.h"
#include "exporters/api.h"
#include "exporters/query.h"
#include "exporters/reply.h"
#include "plan/values.h"
#include "results/changes.h"

#define DEFAULT_POINTS 1000
#define MOST_POINTS 20000
#define MOST_LISTED 1000

/* The settings that the parameters name, in the form that a cell has them. */
static int read_wanted(const struct query *query, json_object *wanted, struct error *error)
{
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++) {
		const char *given = pairs_get(&query->parameters, setting->name);
		uint64_t value = 0;

		/* Other tools have sizes that we have not. */
		if (given && (strcmp(setting->name, "size") != 0
				      ? setting_parse(setting, given, &value, error)
				      : units_parse(UNIT_BYTES, given, &value, error)) < 0)
			return error_blame(error, -EINVAL, setting->name);
		if (given)
			json_put(wanted, setting->name, setting_to_json(setting, value));
	}
	return 0;
}

static bool has_settings(json_object *identity, json_object *wanted)
{
	json_for_each(wanted, name, value)
		if (strcmp(json_scalar(json_get(json_get(identity, "settings"), name)),
			   json_scalar(value)) != 0)
			return false;
	return true;
}

static int find_cells(const struct query *query, struct store *store, json_object *found,
		      struct error *error)
{
	auto_json json_object *wanted = json_new_object(), *all = json_new_array();
	struct series_filter filter = { pairs_get(&query->parameters, "path"),
					pairs_get(&query->parameters, "cell"),
					pairs_get(&query->parameters, "peer") };
	int rc = read_wanted(query, wanted, error);

	if (!rc)
		rc = series_list(store, filter,
				 json_object_object_length(wanted) ? MAX_CELLS : MOST_LISTED, all,
				 error);
	for (size_t i = 0; i < json_length(all) && json_length(found) < MOST_LISTED; i++)
		if (has_settings(json_at(all, i), wanted))
			json_append(found, json_object_get(json_at(all, i)));
	return rc;
}

/* Each setting that its name has counts, and so does a size other than the path's own. */
static size_t oddness(uint64_t path_size, json_object *identity)
{
	size_t count =
		!path_size || path_size != json_get_u64(json_get(identity, "settings"), "size");

	for (const char *at = json_get_string(identity, "cell"); (at = strchr(at, ' ')); at++)
		count += 2;
	return count;
}

/* Of several cells of a path the plainest is meant, if one is. */
static json_object *cell_meant(const struct query *query, json_object *found)
{
	const char *name = pairs_get(&query->parameters, "path");
	json_object *plainest = json_at(found, 0);
	bool tied = false;

	if (json_length(found) > 1 && !name)
		return NULL;
	for (size_t i = 1; i < json_length(found) && !pairs_get(&query->parameters, "cell"); i++) {
		size_t its = oddness(query->path_size, json_at(found, i)),
		       least = oddness(query->path_size, plainest);

		tied = its == least || (tied && its > least);
		plainest = its < least ? json_at(found, i) : plainest;
	}
	return tied ? NULL : plainest;
}

static int choose_measure(const struct query *query, json_object *identity,
			  const struct measure **chosen, struct error *error)
{
	struct spelling spelling = { .word = pairs_get(&query->parameters, "measure") };
	bool searched = strstr(json_get_string(identity, "cell"), "search=");

	*chosen = &measure_table[searched ? MEASURE_LOSSFREE : MEASURE_THROUGHPUT];
	if (!strcmp(json_get_string(identity, "measure"), measure_table[MEASURE_LATENCY].name))
		*chosen = &measure_table[MEASURE_LATENCY];
	if (!spelling.word)
		return 0;
	for_each_judged_measure(measure) {
		*chosen = measure;
		if (text_same_key(measure->name, spelling.word))
			return 0;
		spelling_offer(&spelling, measure->name);
	}
	spelling_refuse(&spelling, "no history is kept of that", error);
	return error_blame(error, -EINVAL, "measure");
}

static json_object *find_steps(json_object *points)
{
	auto_free double *values = must_calloc(json_length(points), sizeof(double));
	json_object *steps;

	for (size_t i = 0; i < json_length(points); i++)
		values[i] = json_get_double(json_at(points, i), "value");
	steps = changes_find(values, json_length(points));
	for (size_t i = 0; i < json_length(steps); i++) {
		json_object *step = json_at(steps, i),
			    *point = json_at(points, json_get_u64(step, "index"));

		json_copy(step, point, "sweep");
		json_copy(step, point, "time");
		json_copy(step, point, "host_changes");
	}
	return steps;
}

static int put_history(const struct query *query, struct store *store, json_object *identity,
		       struct error *error)
{
	const struct measure *measure;
	json_object *history = query->result, *points;
	int rc = choose_measure(query, identity, &measure, error);

	if (rc < 0 || !identity)
		return rc;
	json_copy_all(history, identity);
	json_put_string(history, "measure", measure->name);
	points = json_put(history, "points", json_new_array());
	rc = series_points(store, identity, measure, query->limit, points, error);
	json_put(history, "changes", find_steps(points));
	return rc;
}

static int read_history(struct query *query, struct store *store, struct error *error)
{
	auto_json json_object *found = json_new_array();
	const char *path = pairs_get(&query->parameters, "path");
	int rc = find_cells(query, store, found, error);

	if (!rc && path && !json_length(found)) {
		error_format(error, "no such cell of '%.64s' has been swept", path);
		rc = error_blame(error, -ENOENT, "path");
	}
	if (!rc)
		rc = put_history(query, store, cell_meant(query, found), error);
	json_put(query->result, "cells", json_object_get(found));
	return rc;
}

void api_get_history(struct http_request *request)
{
	const char *name = http_parameter(request, "path");
	const struct path_config *path =
		config_find_path(&api_daemon(request)->config, name ? name : "");
	struct query *query = query_create(request);

	query->path_size = path ? path->settings.size : 0;
	query->limit = DEFAULT_POINTS;
	if (read_parameter(request, "limit", UNIT_COUNT, 1, MOST_POINTS, &query->limit))
		query_start(query, read_history, query_reply);
}

static int read_regressions(struct query *query, struct store *store, struct error *error)
{
	return series_regressed(store, json_put(query->result, "regressions", json_new_array()),
				error);
}

static void send_regressions(struct query *query)
{
	if (!query->job.rc) {
		json_object *all = json_get(query->result, "regressions"),
			    *shown = json_new_array();

		for (size_t i = 0; i < json_length(all); i++)
			if (daemon_shows(api_daemon(query->request), json_at(all, i)))
				json_append(shown, json_object_get(json_at(all, i)));
		json_put(query->result, "regressions", shown);
	}
	query_reply(query);
}

void api_get_regressions(struct http_request *request)
{
	query_start(query_create(request), read_regressions, send_regressions);
}
