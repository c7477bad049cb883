#include "exporters/api_history.h"

#include <string.h>

#include "common/spelling.h"
#include "daemon/store/series.h"
#include "exporters/api.h"
#include "exporters/reply.h"
#include "plan/values.h"
#include "results/changes.h"

#define DEFAULT_POINTS 1000
#define MOST_POINTS 20000
#define MOST_LISTED 1000

/* The settings that the parameters name, in the form that a cell has them. */
static int read_wanted(const struct http_request *request, json_object *wanted, struct error *error)
{
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++) {
		const char *given = http_parameter(request, setting->name);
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

static int find_cells(struct http_request *request, json_object *found, struct error *error)
{
	auto_json json_object *wanted = json_new_object(), *all = json_new_array();
	struct series_filter filter = { http_parameter(request, "path"),
					http_parameter(request, "cell"),
					http_parameter(request, "peer") };
	int rc = read_wanted(request, wanted, error);

	if (!rc)
		rc = series_list(&api_daemon(request)->store, filter,
				 json_object_object_length(wanted) ? MAX_CELLS : MOST_LISTED, all,
				 error);
	for (size_t i = 0; i < json_length(all) && json_length(found) < MOST_LISTED; i++)
		if (has_settings(json_at(all, i), wanted))
			json_append(found, json_object_get(json_at(all, i)));
	return rc;
}

/* Each setting that its name has counts, and so does a size other than the path's own. */
static size_t oddness(const struct path_config *path, json_object *identity)
{
	size_t count = !path ||
		       path->settings.size != json_get_u64(json_get(identity, "settings"), "size");

	for (const char *at = json_get_string(identity, "cell"); (at = strchr(at, ' ')); at++)
		count += 2;
	return count;
}

/* Of several cells of a path the plainest is meant, if one is. */
static json_object *cell_meant(const struct http_request *request, json_object *found)
{
	const char *name = http_parameter(request, "path");
	const struct path_config *path =
		config_find_path(&api_daemon(request)->config, name ? name : "");
	json_object *plainest = json_at(found, 0);
	bool tied = false;

	if (json_length(found) > 1 && !name)
		return NULL;
	for (size_t i = 1; i < json_length(found) && !http_parameter(request, "cell"); i++) {
		size_t its = oddness(path, json_at(found, i)), least = oddness(path, plainest);

		tied = its == least || (tied && its > least);
		plainest = its < least ? json_at(found, i) : plainest;
	}
	return tied ? NULL : plainest;
}

static int choose_measure(const struct http_request *request, json_object *identity,
			  const struct measure **chosen, struct error *error)
{
	struct spelling spelling = { .word = http_parameter(request, "measure") };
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

static int put_history(struct http_request *request, json_object *history, json_object *identity,
		       uint64_t limit, struct error *error)
{
	const struct measure *measure;
	json_object *points;
	int rc = choose_measure(request, identity, &measure, error);

	if (rc < 0 || !identity)
		return rc;
	json_copy_all(history, identity);
	json_put_string(history, "measure", measure->name);
	points = json_put(history, "points", json_new_array());
	rc = series_points(&api_daemon(request)->store, identity, measure, limit, points, error);
	json_put(history, "changes", find_steps(points));
	return rc;
}

void api_get_history(struct http_request *request)
{
	auto_json json_object *history = json_new_object(), *found = json_new_array();
	const char *path = http_parameter(request, "path");
	uint64_t limit = DEFAULT_POINTS;
	struct error error;
	int rc;

	if (!read_parameter(request, "limit", UNIT_COUNT, 1, MOST_POINTS, &limit))
		return;
	rc = find_cells(request, found, &error);
	if (!rc && path && !json_length(found)) {
		error_format(&error, "no such cell of '%.64s' has been swept", path);
		rc = error_blame(&error, -ENOENT, "path");
	}
	if (!rc)
		rc = put_history(request, history, cell_meant(request, found), limit, &error);
	json_put(history, "cells", json_object_get(found));
	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		reply_json(request, MHD_HTTP_OK, json_object_get(history));
}

void api_get_regressions(struct http_request *request)
{
	auto_json json_object *answer = json_new_object(), *all = json_new_array();
	json_object *shown = json_put(answer, "regressions", json_new_array());
	struct daemon *daemon = api_daemon(request);
	struct error error;
	int rc = series_regressed(&daemon->store, all, &error);

	for (size_t i = 0; i < json_length(all); i++)
		if (daemon_shows(daemon, json_at(all, i)))
			json_append(shown, json_object_get(json_at(all, i)));
	if (rc < 0)
		reply_failure(request, rc, &error);
	else
		reply_json(request, MHD_HTTP_OK, json_object_get(answer));
}
