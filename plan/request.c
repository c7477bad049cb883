#include "plan/request.h"

#include <string.h>

#include "common/clock.h"
#include "common/spelling.h"
#include "config/devices.h"
#include "config/fleet.h"
#include "plan/presets.h"

#define MAX_LABELS 32
#define MAX_BASELINES 100
#define MAX_TEXT 200
#define MAX_SHARDS MAX_CELLS

struct choosing {
	struct request *request;
	size_t patterns;
};

static int choose_paths(char *pattern, void *context, struct error *error)
{
	struct choosing *choosing = context;
	const struct config *config = choosing->request->config;
	struct spelling spelling = { .word = pattern };
	bool found = false;

	if (++choosing->patterns > MAX_PATHS || strlen(pattern) > MAX_TEXT)
		return error_set(error, E2BIG, "the limit is %d names of %d bytes", MAX_PATHS,
				 MAX_TEXT);
	for (size_t i = 0; i < config->path_count; i++)
		if (path_is_named_by(&config->paths[i], pattern))
			found = choosing->request->chosen[i] = true;
	if (found)
		return 0;
	if (devices_lacking(config, pattern))
		return error_set(error, ENODEV, "'%.64s': this host has no device %s", pattern,
				 devices_lacking(config, pattern));
	for (size_t i = 0; i < config->path_count; i++)
		spelling_offer(&spelling, config->paths[i].name);
	spelling_refuse(&spelling, "matches no path", error);
	error_prefix(error, "'%.64s' ", pattern);
	return -ENOENT;
}

static int read_path(struct request *request, json_object *given, struct error *error)
{
	memset(request->chosen, 0, sizeof(request->chosen));
	return items_for_each(given, choose_paths, &(struct choosing){ request, 0 }, error);
}

/* Yields a copy without spaces or quotes around it, in @word. */
static int read_word(json_object *given, struct text *word, struct error *error)
{
	auto_free char *copy = NULL;
	const char *text = NULL;

	if (scalar_text(given, &text, error) < 0)
		return -EINVAL;
	copy = must_strdup(text);
	text_add(word, text_unquote(copy));
	return 0;
}

static int read_quantity(json_object *given, enum unit unit, uint64_t min, uint64_t max,
			 uint64_t *value, struct error *error)
{
	auto_text struct text word = { 0 };

	if (read_word(given, &word, error) < 0)
		return -EINVAL;
	return units_parse_range(unit, word.data, min, max, value, error);
}

static int read_duration(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_TIME, 10 * MILLISECOND, DAY, &request->duration, error);
}

static int read_warmup(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_TIME, 0, HOUR, &request->warmup, error);
}

static int read_repeats(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_COUNT, 1, MAX_REPEATS, &request->repeats, error);
}

static int check_text(const char *text, struct error *error)
{
	char copy[MAX_TEXT + 1];

	if (!text_copy(copy, sizeof(copy), text))
		return error_set(error, E2BIG, "longer than the limit of %d bytes", MAX_TEXT);
	if (text_make_printable(copy))
		return error_set(error, EINVAL, "'%.40s' holds a control character", copy);
	return 0;
}

/* Names and labels stay in the request, which the sweep keeps. */
static int read_text(struct request *request, json_object *given, struct error *error)
{
	const char *text = NULL;

	return scalar_text(given, &text, error) < 0 ? -EINVAL : check_text(text, error);
}

static int read_labels(struct request *request, json_object *given, struct error *error)
{
	if (!json_object_is_type(given, json_type_object))
		return error_set(error, EINVAL, "not an object, such as {\"firmware\": \"28.39\"}");
	if (json_object_object_length(given) > MAX_LABELS)
		return error_set(error, E2BIG, "more than the limit of %d", MAX_LABELS);
	json_object_object_foreach(given, key, value) {
		if (!*key)
			return error_set(error, EINVAL, "a label has no name");
		if (check_text(key, error) < 0 || read_text(request, value, error) < 0)
			return -EINVAL;
	}
	return 0;
}

static int read_search(struct request *request, json_object *given, struct error *error)
{
	auto_text struct text word = { 0 };

	if (read_word(given, &word, error) < 0)
		return -EINVAL;
	request->search = !strcasecmp(word.data, "lossfree");
	if (!request->search && strcasecmp(word.data, "none") != 0)
		return error_set(error, EINVAL, "'%.40s' is not one of lossfree, none", word.data);
	return 0;
}

static int read_direction(struct request *request, json_object *given, struct error *error)
{
	static const char *const names[DIRECTION_COUNT] = { "out", "in", "both" };
	auto_text struct text word = { 0 };

	if (read_word(given, &word, error) < 0)
		return -EINVAL;
	for (request->direction = 0; request->direction < DIRECTION_COUNT; request->direction++)
		if (!strcasecmp(word.data, names[request->direction]))
			return 0;
	return error_set(error, EINVAL, "'%.40s' is not one of out, in, both", word.data);
}

static int read_together(struct request *request, json_object *given, struct error *error)
{
	auto_text struct text word = { 0 };

	return read_word(given, &word, error) < 0
		       ? -EINVAL
		       : units_parse_bool(word.data, &request->together, error);
}

static int read_shard(struct request *request, json_object *given, struct error *error)
{
	auto_text struct text word = { 0 };
	char *rest, *first;

	if (read_word(given, &word, error) < 0)
		return -EINVAL;
	rest = word.data;
	first = strsep(&rest, "/");
	if (!rest ||
	    units_parse_range(UNIT_COUNT, text_trim(rest), 1, MAX_SHARDS, &request->shards, error) <
		    0 ||
	    units_parse_range(UNIT_COUNT, text_trim(first), 1, request->shards, &request->shard,
			      error) < 0)
		return error_set(
			error, EINVAL,
			"'%.40s' is not I/N, such as 2/5: I counts from 1 to N, and N is at "
			"most %d",
			json_scalar(given), MAX_SHARDS);
	return 0;
}

static int read_tolerance(struct request *request, json_object *given, struct error *error)
{
	auto_text struct text word = { 0 };

	return read_word(given, &word, error) < 0
		       ? -EINVAL
		       : units_parse_share(word.data, &request->criteria.tolerance, error);
}

static int read_limit(struct request *request, enum limit_id id, json_object *given,
		      struct error *error)
{
	auto_text struct text word = { 0 };

	return read_word(given, &word, error) < 0
		       ? -EINVAL
		       : limits_parse(&request->criteria.limits, id, word.data, error);
}

#define LIMIT_READER(id, ...)                                                                      \
	static int read_limit_##id(struct request *request, json_object *given,                    \
				   struct error *error)                                            \
	{                                                                                          \
		return read_limit(request, LIMIT_##id, given, error);                              \
	}

LIMITS(LIMIT_READER)

static int add_baseline_id(char *id, void *baselines, struct error *error)
{
	digests_add(baselines, (struct digest){ .id = must_strdup(id), .only_named = true });
	return check_text(id, error);
}

static int add_baseline(struct digests *baselines, json_object *given, struct error *error)
{
	auto_struct(sweep) sweep = { 0 };
	struct digest digest;

	if (!json_object_is_type(given, json_type_object))
		return items_for_each(given, add_baseline_id, baselines, error);
	if (json_get(given, "cells")) {
		from_json(sweep, given, &sweep);
		digest = digest_of(&sweep);
	} else if (json_get(given, "samples")) {
		from_json(digest, given, &digest);
	} else {
		return error_set(error, EINVAL, "an object here must be an exported sweep");
	}
	digests_add(baselines, digest);
	return 0;
}

static int read_baseline(struct request *request, json_object *given, struct error *error)
{
	size_t count = json_length(given);

	for (size_t i = 0; i < MAX(count, 1); i++) {
		if (add_baseline(&request->baselines, count ? json_at(given, i) : given, error) < 0)
			return -EINVAL;
		if (request->baselines.count > MAX_BASELINES)
			return error_set(error, E2BIG, "more than the limit of %d sweeps",
					 MAX_BASELINES);
	}
	return 0;
}

/* A request may name no host that the config file does not. */
static int add_peer(struct request *request, const char *name, struct error *error)
{
	const struct config *config = request->config;
	/* A schedule is checked before hosts that vary are known. */
	const char *host =
		config->fleet.hosts.count ? fleet_find_host(&config->fleet, name, error) : name;

	if (!host)
		return -ENOENT;
	if (strcmp(host, config->fleet.self) != 0)
		names_add(&request->peers, host);
	return 0;
}

static int read_peer(struct request *request, json_object *given, struct error *error)
{
	auto_names struct names names = { 0 };
	auto_text struct text list = { 0 };

	if (!request->config->fleet.hosts.count && !fleet_hosts_vary(&request->config->fleet))
		return error_set(error, EINVAL,
				 "the config file has no [fleet] with hosts to choose from");
	for (size_t i = 0; i < MAX(json_length(given), 1); i++) {
		if (read_word(json_length(given) ? json_at(given, i) : given, &list, error) < 0)
			return -EINVAL;
		text_add(&list, " ");
	}
	if (hostlist_expand(list.data, &names, error) < 0)
		return -EINVAL;
	if (names.count > MAX_PATHS)
		return error_set(error, E2BIG, "more than the limit of %d peers", MAX_PATHS);
	for (size_t i = 0; i < names.count; i++)
		if (add_peer(request, names.name[i], error) < 0)
			return -ENOENT;
	return request->peers.count ? 0
				    : error_set(error, EINVAL, "%s is this host", names.name[0]);
}

static int read_party(struct request *request, json_object *given, struct error *error)
{
	auto_text struct text word = { 0 };

	if (read_word(given, &word, error) < 0)
		return -EINVAL;
	text_copy(request->party, sizeof(request->party), word.data);
	return name_check(word.data, error);
}

static int read_start(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_TIME, MILLISECOND, 10 * MINUTE, &request->start_in, error);
}

static int read_job(struct request *request, json_object *given, struct error *error)
{
	json_object *exclusive = json_get(given, "exclusive");
	const char *id = json_get_string(given, "id");

	if (!*id || (exclusive && !json_object_is_type(exclusive, json_type_boolean)) ||
	    json_object_object_length(given) != 1 + !!exclusive)
		return error_set(error, EINVAL, "not like {\"id\": \"4711\", \"exclusive\": true}");
	request->shared_job = exclusive && !json_object_get_boolean(exclusive) ? id : NULL;
	return check_text(id, error);
}

#define LIST (TAKES_STRING | TAKES_ARRAY)
#define QUANTITY (TAKES_STRING | TAKES_NUMBER)
#define LIMIT_FIELD(id, name, help, ...) { (name), read_limit_##id, NULL, (help), QUANTITY },

/* "run" and "preset" have had their effect by the time that they are read. */
const struct request_field request_fields[] = {
	{ "path", read_path, NULL, "names or globs; by default every path", LIST },
	{ "duration", read_duration, "1s", "the measured time of a trial", QUANTITY },
	{ "warmup", read_warmup, "200ms", "traffic before that, which is not measured", QUANTITY },
	{ "repeats", read_repeats, "3", "trials of each cell", QUANTITY },
	{ "name", read_text, NULL, "a name; only named sweeps have metrics", TAKES_STRING },
	{ "labels", read_labels, NULL, "notes to keep with it, as names and values", TAKES_OBJECT },
	{ "run", read_text, NULL, "a configured sweep, whose fields the others replace",
	  TAKES_STRING },
	{ "preset", read_text, NULL, "quick, sizes, queues, gpu, drop-curve or latency",
	  TAKES_STRING },
	{ "search", read_search, "none", "lossfree: find the highest rate that loses nothing",
	  TAKES_STRING },
	{ "together", read_together, "no", "the paths run at the same time",
	  TAKES_BOOLEAN | TAKES_STRING },
	{ "direction", read_direction, "out", "in: the other end sends; both: the two at once",
	  TAKES_STRING },
	{ "shard", read_shard, NULL, "I/N: only that part of the cells", TAKES_STRING },
	{ "tolerance", read_tolerance, NULL,
	  "how much worse is a regression, noise permitting; by default 5%", QUANTITY },
	LIMITS(LIMIT_FIELD){ "baseline", read_baseline, NULL,
			     "sweeps to judge by, in place of pins and history",
			     LIST | TAKES_OBJECT },
	{ "peer", read_peer, NULL, "hosts or guests of the fleet, in place of the paths' own peers",
	  LIST },
	{ "holder", read_text, NULL, "runs during a pause, if that is its only holder", QUANTITY },
	{ "job", read_job, NULL, "the Slurm job's id, and whether it is exclusive", TAKES_OBJECT },
	{ "party", read_party, NULL, "a name under which sweeps of several hosts run at once",
	  TAKES_STRING },
	{ "start_in", read_start, NULL, "when its one trial starts; with a party, in step",
	  QUANTITY },
	{ 0 },
};

json_object *request_member(json_object *body, const char *field)
{
	json_object_object_foreach(body, key, value)
		if (text_same_key(key, field))
			return value;
	return NULL;
}

static const struct request_field *find_field(const char *key)
{
	const struct request_field *field = request_fields;

	while (field->name && !text_same_key(key, field->name))
		field++;
	return field->name ? field : NULL;
}

bool request_has_field(const char *key, struct spelling *spelling)
{
	if (setting_find(key) || find_field(key))
		return true;
	for (const struct request_field *field = request_fields; field->name; field++)
		spelling_offer(spelling, field->name);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		spelling_offer(spelling, setting_table[i].name);
	return false;
}

static int read_member(struct request *request, const char *key, json_object *given,
		       struct error *error)
{
	const struct request_field *field = find_field(key);
	const struct setting *setting = setting_find(key);
	struct spelling spelling = { .word = key };

	if (setting)
		return values_from_json(&request->values[setting - setting_table], setting, given,
					error);
	if (request_has_field(key, &spelling) && field)
		return field->read(request, given, error);
	return spelling_refuse(&spelling, "unknown field", error);
}

static void set_initial(struct request *request, const struct config *config)
{
	struct error impossible;

	memset(request, 0, sizeof(*request));
	request->config = config;
	memset(request->chosen, true, config->path_count);
	for (const struct request_field *field = request_fields; field->name; field++) {
		auto_json json_object *initial =
			field->initial ? json_object_new_string(field->initial) : NULL;

		if (initial)
			field->read(request, initial, &impossible);
	}
}

json_object *request_expand(json_object *body, const struct config *config, struct error *error)
{
	json_object *run = request_member(body, "run"), *expanded;
	const struct schedule_config *configured = NULL;
	auto_json json_object *beneath = NULL;
	auto_text struct text name = { 0 };

	if (run && !read_word(run, &name, error))
		configured = config_find_schedule(config, name.data, error);
	if (run && !configured) {
		error_blame(error, -ENOENT, "run");
		return NULL;
	}
	expanded = json_new_object();
	beneath = configured ? json_from_own(configured->request) : NULL;
	json_for_each(beneath, key, value)
		if (!request_member(body, key))
			json_put(expanded, key, json_object_get(value));
	json_copy_all(expanded, body);
	return expanded;
}

static int read_preset(struct request *request, json_object *body, struct error *error)
{
	json_object *given = request_member(body, "preset");
	auto_json json_object *fields = NULL;
	auto_text struct text name = { 0 };
	const struct preset *preset;

	if (!given)
		return 0;
	preset = read_word(given, &name, error) < 0 ? NULL : preset_find(name.data, error);
	if (!preset)
		return error_blame(error, -EINVAL, "preset");
	fields = json_from_own(preset->fields);
	json_for_each(fields, key, value)
		if (!request_member(body, key))
			read_member(request, key, value, error);
	request->rates_follow_link = preset->rates_follow_link && !request_member(body, "rate");
	return 0;
}

/* A path that has a peer is made for other hosts, and one that has none most likely is not. */
static void prefer_paths_with_peers(struct request *request)
{
	const struct config *config = request->config;
	bool any = false;

	for (size_t i = 0; i < config->path_count; i++)
		any |= *config->paths[i].peer != '\0';
	for (size_t i = 0; i < config->path_count && any; i++)
		request->chosen[i] = *config->paths[i].peer;
}

int request_read(struct request *request, json_object *body, const struct config *config,
		 struct error *error)
{
	set_initial(request, config);
	if (read_preset(request, body, error) < 0)
		return -EINVAL;
	json_object_object_foreach(body, key, given) {
		if (request_member(body, key) != given)
			error_format(error, "given twice");
		else if (!read_member(request, key, given, error))
			continue;
		return error_blame(error, -EINVAL, key);
	}
	if (request->search && request->direction == DIRECTION_BOTH) {
		error_format(error, "a search is of one direction at a time");
		return error_blame(error, -EINVAL, "direction");
	}
	if (request->peers.count && !request_member(body, "path"))
		prefer_paths_with_peers(request);
	if (request->search && request->together) {
		error_format(error, "a search is of one path at a time");
		return error_blame(error, -EINVAL, "together");
	}
	if (request->search && !isnan(limits_get(&request->criteria.limits, LIMIT_LOSS))) {
		error_format(error,
			     "a search's result never has loss; min_throughput limits its rate");
		return error_blame(error, -EINVAL, limit_names[LIMIT_LOSS]);
	}
	return 0;
}

int request_read_description(json_object *body, struct criteria *criteria, struct error *error)
{
	static const char *const keys[] = { "name", "labels", "tolerance" };
	struct request request = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (json_get(body, keys[i]) &&
		    read_member(&request, keys[i], json_get(body, keys[i]), error) < 0)
			return error_blame(error, -EINVAL, keys[i]);
	*criteria = request.criteria;
	return 0;
}

int request_add_labels(json_object *request, json_object *given, struct error *error)
{
	json_object *labels = json_put(request, "labels", json_new_object());

	for (size_t i = 0; i < json_length(given); i++) {
		auto_free char *name = must_strdup(json_object_get_string(json_at(given, i)));
		char *equals = strchr(name, '=');

		if (!equals) {
			error_format(error, "'%.40s' is not NAME=VALUE", name);
			return error_blame(error, -EINVAL, "label");
		}
		*equals = '\0';
		json_put(labels, name, json_object_new_string(equals + 1));
	}
	return 0;
}

void request_free(struct request *request)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		values_free(&request->values[i]);
	digests_free(&request->baselines);
	names_free(&request->peers);
}
