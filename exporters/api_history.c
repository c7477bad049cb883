/* The routes of cells over time. */
#include "exporters/api.h"

#include "common/spelling.h"
#include "daemon/store/series.h"
#include "daemon/store/standing.h"
#include "exporters/query.h"
#include "exporters/reply.h"
#include "results/series.h"

#define DEFAULT_POINTS 1000
#define MOST_POINTS 20000
#define MOST_LISTED 1000

/* The settings that the parameters name, in the form that a cell has them. */
static int read_wanted(const struct query *query, struct pairs *wanted, struct error *error)
{
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++) {
		const char *given = pairs_get(&query->parameters, setting->name);
		auto_json json_object *spelt = NULL;
		uint64_t value = 0;

		if (!given)
			continue;
		/* Other tools have sizes that we have not. */
		if ((setting != setting_find("size")
			     ? setting_parse(setting, given, &value, error)
			     : units_parse(UNIT_BYTES, given, &value, error)) < 0)
			return error_blame(error, -EINVAL, setting->name);
		spelt = setting_to_json(setting, value);
		pairs_set(wanted, setting->name,
			  setting_is_implied(setting, value) ? "" : json_scalar(spelt));
	}
	return 0;
}

static bool has_settings(const struct identity *identity, const struct pairs *wanted)
{
	list_for_each(pair, wanted)
		if (strcmp(or_empty(identity_setting(identity, pair->name)), pair->value) != 0)
			return false;
	return true;
}

/* One more than is listed, if there are so many. */
static int find_cells(const struct query *query, struct store *store, struct identities *found,
		      struct error *error)
{
	struct series_filter filter = { pairs_get(&query->parameters, "path"),
					pairs_get(&query->parameters, "cell"),
					pairs_get(&query->parameters, "peer") };
	struct pairs wanted = { 0 };
	int rc = read_wanted(query, &wanted, error);
	size_t kept = 0;

	if (!rc)
		rc = series_list(store, filter, wanted.count ? MAX_CELLS : MOST_LISTED + 1, found,
				 error);
	list_for_each(identity, found) {
		if (kept <= MOST_LISTED && has_settings(identity, &wanted))
			found->item[kept++] = *identity;
		else
			identity_free(identity);
	}
	found->count = kept;
	pairs_free(&wanted);
	if (rc < 0 || kept || !filter.path)
		return rc;
	return error_in(error, ENOENT, "path", "no such cell of '%.64s' has been swept",
			filter.path);
}

/* Each term of its key counts, and so does a size other than the path's own. */
static size_t oddness(uint64_t path_size, const struct identity *identity)
{
	return 2 * cell_key_terms(&identity->key) +
	       (!path_size || path_size != identity_number(identity, "size"));
}

/* Of several cells of a path the plainest is meant, if one is. */
static const struct identity *cell_meant(const struct query *query, const struct identities *found)
{
	const struct identity *plainest = found->count ? found->item : NULL;
	bool tied = false;

	if (found->count > 1 && !pairs_get(&query->parameters, "path"))
		return NULL;
	for (size_t i = 1; i < found->count && !pairs_get(&query->parameters, "cell"); i++) {
		size_t its = oddness(query->path_size, &found->item[i]),
		       least = oddness(query->path_size, plainest);

		tied = its == least || (tied && its > least);
		plainest = its < least ? &found->item[i] : plainest;
	}
	return tied ? NULL : plainest;
}

/* Leaves *@chosen alone unless the request names one. */
static int choose_measure(const struct query *query, const struct measure **chosen,
			  struct error *error)
{
	struct spelling spelling = { .word = pairs_get(&query->parameters, "measure") };

	if (!spelling.word)
		return 0;
	*chosen = measure_find(spelling.word);
	if (*chosen && (*chosen)->threshold)
		return 0;
	for_each_judged_measure(measure)
		spelling_offer(&spelling, measure->name);
	spelling_refuse(&spelling, "no history is kept of that", error);
	return error_blame(error, -EINVAL, "measure");
}

static int put_series(const struct query *query, struct store *store,
		      const struct identity *identity, json_object *answer, struct error *error)
{
	const struct measure *measure = identity ? identity_measure(identity) : NULL;
	auto_json json_object *cell = NULL, *values = NULL;
	auto_struct(series) series = { 0 };
	int rc = choose_measure(query, &measure, error);

	if (rc < 0 || !identity)
		return rc;
	series.measure = measure_id(measure);
	rc = series_read(store, &identity->key, query->limit, &series, error);
	series_find_steps(&series);
	json_copy_all(answer, cell = to_json(identity, identity));
	json_copy_all(answer, values = to_json(series, &series));
	return rc;
}

/* A list of cells that is cut may lack a whole path. */
static int put_paths(struct store *store, json_object *answer, struct error *error)
{
	auto_names struct names paths = { 0 };
	int rc = series_list_paths(store, &paths, error);
	json_object *array = json_put(answer, "paths", json_new_array());

	for (size_t i = 0; i < paths.count; i++)
		json_append(array, json_object_new_string(paths.name[i]));
	return rc;
}

static int read_history(struct query *query, struct store *store, struct error *error)
{
	auto_json json_object *answer = json_new_object();
	struct identities found = { 0 };
	int rc = find_cells(query, store, &found, error);
	json_object *cells;

	if (!rc)
		rc = put_series(query, store, cell_meant(query, &found), answer, error);
	if (!rc && !pairs_get(&query->parameters, "cell"))
		rc = put_paths(store, answer, error);
	if (found.count > MOST_LISTED)
		json_put_bool(answer, "more_cells", true);
	cells = json_put(answer, "cells", json_new_array());
	list_for_each(identity, &found) {
		if (json_length(cells) < MOST_LISTED)
			json_append(cells, to_json(identity, identity));
		identity_free(identity);
	}
	free(found.item);
	text_addf(&query->body, "%s\n", json_text(answer));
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
	return standing_read(store, SIZE_MAX, &query->regressions, error);
}

/* Only the loop may read the configuration. Its own copy stands in for a store that fails. */
static void send_regressions(struct query *query)
{
	const struct daemon *daemon = api_daemon(query->request);
	const struct standing *copy = &daemon->store.standing;
	bool failed = query->job.rc < 0;
	const standing_list *cells = failed ? &copy->cells : &query->regressions;
	const char *separator = "";
	struct text body = { 0 };

	if (failed && (!copy->known || copy->cells.count > MOST_STANDING_SHOWN)) {
		query_reply(query);
		return;
	}
	text_add(&body, "{\"regressions\":[");
	list_for_each(cell, cells) {
		if (!regression_is_shown(&daemon->config, cell))
			continue;
		text_addf(&body, "%s%s", separator, cell->json);
		separator = ",";
	}
	text_add(&body, "]");
	if (failed) {
		auto_json json_object *cause = json_object_new_string(query->job.error.message);

		text_addf(&body, ",\"store_error\":%s", json_text(cause));
	} else {
		list_release(&query->regressions, standing_regression_free);
	}
	text_add(&body, "}\n");
	reply_text(query->request, (struct reply){ .status = MHD_HTTP_OK, .type = JSON_TYPE },
		   &body);
}

void api_get_regressions(struct http_request *request)
{
	query_start(query_create(request), read_regressions, send_regressions);
}
