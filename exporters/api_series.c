/* GET /api/v1/series: what the store has of a path, port or core, with what is still in memory. */
#include "daemon/store/blocks.h"
#include "exporters/api.h"
#include "exporters/query.h"
#include "exporters/reply.h"

static const struct {
	const char *parameter, *scope, *title;
} kinds[] = {
	[TIMESERIES_PATH] = { "path", "peer", "path" },
	[TIMESERIES_PORT] = { "device", "netns", "port" },
	[TIMESERIES_CORE] = { "cpu", NULL, "CPU" },
};

/* Only @blocks changes while the store's thread has it. */
struct series_query {
	enum timeseries_kind kind;
	char *name;
	char *scope; /* NULL if the store is to find it */
	bool known;  /* it is no error that the store has nothing */
	struct time_window window;
	uint64_t points;
	json_object *base; /* or NULL, for the series alone */
	struct blocks blocks;
};

static void free_series_query(void *extra)
{
	struct series_query *series = extra;

	free(series->name);
	free(series->scope);
	json_unref(&series->base);
	blocks_free(&series->blocks);
	free(series);
}

static struct timeseries_key key_of(const struct series_query *series)
{
	return (struct timeseries_key){ series->kind, series->name, series->scope };
}

/* Sets the scope of @key to one of @scopes, if there is any. */
static int choose_scope(struct timeseries_key *key, const struct names *scopes, struct error *error)
{
	if (key->kind == TIMESERIES_PORT && names_find(scopes, "") < scopes->count) {
		key->scope = "";
	} else if (scopes->count > 1) {
		error_format(error, "the %s '%.64s' has %zu, such as '%.64s' and '%.64s'; give one",
			     kinds[key->kind].title, key->name, scopes->count, scopes->name[0],
			     scopes->name[1]);
		return error_blame(error, -EINVAL, kinds[key->kind].scope);
	} else if (scopes->count) {
		key->scope = scopes->name[0];
	}
	return 0;
}

static int refuse_unknown(const struct timeseries_key *key, struct error *error)
{
	auto_text struct text scope = { 0 };

	if (key->scope && *key->scope)
		text_addf(&scope, " with the %s '%.64s'", kinds[key->kind].scope, key->scope);
	return error_set(error, ENOENT, "there is no series of the %s '%.64s'%s%s",
			 kinds[key->kind].title, key->name, text_string(&scope),
			 key->kind == TIMESERIES_CORE ? "; only pinned cores have one" : "");
}

static void write_series(const struct series_query *series, const struct blocks *blocks,
			 struct text *members)
{
	struct resampled resampled = resample(series->kind, blocks, series->window,
					      clock_read(CLOCK_REALTIME), series->points);

	resampled_write(&resampled, members);
	resampled_free(&resampled);
}

static int read_series(struct query *query, struct store *store, struct error *error)
{
	struct series_query *series = query->extra;
	struct timeseries_key key = key_of(series);
	auto_names struct names scopes = { 0 };
	int rc;

	store_begin(store);
	if (!key.scope)
		blocks_list_scopes(store, &key, &scopes);
	rc = choose_scope(&key, &scopes, error);
	if (!rc && !(key.scope && blocks_read(store, &key, series->window, &series->blocks)) &&
	    !series->known)
		rc = refuse_unknown(&key, error);
	rc = store_conclude(store, rc, error);
	if (!rc)
		write_series(series, &series->blocks, &query->body);
	blocks_free(&series->blocks);
	return rc;
}

static void write_from_memory(const struct recorder *recorder, const struct series_query *series,
			      struct text *members)
{
	struct timeseries_key key = key_of(series);
	struct blocks blocks = { 0 };

	recorder_copy(recorder, &key, series->window, &blocks);
	write_series(series, &blocks, members);
	blocks_free(&blocks);
}

/* A value that prints as the object with those @members. */
static json_object *object_of(const char *members, const char *store_error)
{
	auto_json json_object *quoted = json_object_new_string(store_error);
	json_object *object = json_new_object();
	struct text text = { 0 };

	text_add(&text, "{");
	text_add(&text, members);
	if (*store_error)
		text_addf(&text, ",\"store_error\":%s", json_text(quoted));
	text_add(&text, "}");
	json_object_set_serializer(object, json_object_userdata_to_json_string, text.data,
				   json_object_free_userdata);
	return object;
}

static void reply_with_series(struct query *query)
{
	const struct daemon *daemon = api_daemon(query->request);
	const struct series_query *series = query->extra;
	auto_text struct text from_memory = { 0 };
	json_object *body;

	if (!query->job.rc) {
		body = object_of(query->body.data, daemon->store.trouble.message);
	} else if (query->job.rc == -EIO && series->known) {
		write_from_memory(daemon->recorder, series, &from_memory);
		body = object_of(from_memory.data, query->job.error.message);
	} else {
		query_reply(query);
		return;
	}
	if (series->base)
		json_put(series->base, "series", body);
	reply_json(query->request, MHD_HTTP_OK,
		   series->base ? json_object_get(series->base) : body);
}

/* Copies the strings of @key first, since they may be those of an earlier query. */
static void start_query(struct http_request *request, const struct timeseries_key *key,
			struct series_query wanted)
{
	struct series_query *series = must_calloc(1, sizeof(*series));
	struct query *query;

	*series = wanted;
	series->kind = key->kind;
	series->name = must_strdup(key->name);
	series->scope = key->scope ? must_strdup(key->scope) : NULL;
	if (key->scope)
		series->known |= recorder_copy(api_daemon(request)->recorder, key, series->window,
					       &series->blocks);
	query = query_create(request);
	query->extra = series;
	query->free_extra = free_series_query;
	query_start(query, read_series, reply_with_series);
}

void api_reply_with_series(struct http_request *request, json_object *base,
			   const struct subject *subject, uint64_t since, uint64_t until)
{
	struct timeseries_key key = timeseries_key_of(subject);

	start_query(
		request, &key,
		(struct series_query){ .known = true, .window = { since, until }, .base = base });
}

/* Each of these returns false if it has refused the request. */
static bool read_subject(struct http_request *request, struct timeseries_key *key)
{
	unsigned int given = 0;

	for (enum timeseries_kind kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		const char *name = http_parameter(request, kinds[kind].parameter);
		const char *scope =
			kinds[kind].scope ? http_parameter(request, kinds[kind].scope) : "";

		if (!name && kinds[kind].scope && scope) {
			reply_refusal(request, MHD_HTTP_BAD_REQUEST, kinds[kind].scope,
				      "goes only with %s", kinds[kind].parameter);
			return false;
		}
		if (name && !given++)
			*key = (struct timeseries_key){ kind, name, scope };
	}
	if (given != 1)
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, NULL,
			      "give exactly one of path, device and cpu");
	return given == 1;
}

static bool read_window(struct http_request *request, struct time_window *window)
{
	window->until = clock_read(CLOCK_REALTIME);
	if (!read_time_parameter(request, "until", &window->until))
		return false;
	window->since = window->until - MIN(window->until, HOUR);
	if (!read_time_parameter(request, "since", &window->since))
		return false;
	if (window->since > window->until)
		reply_refusal(request, MHD_HTTP_BAD_REQUEST, "since",
			      "%s is after until, which is %s", time_format(window->since).text,
			      time_format(window->until).text);
	return window->since <= window->until;
}

static void list_peers(const struct paths *paths, const char *name, struct names *peers)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!paths->path[i]->temporary && !strcmp(paths->path[i]->config.name, name))
			names_add(peers, paths->path[i]->config.peer);
}

static void list_namespaces(const struct monitor *monitor, const char *device, struct names *found)
{
	const struct probe *probe;

	TAILQ_FOREACH(probe, &monitor->probes, link) {
		const struct watched *rdma =
			monitor_find(monitor, READING_RDMA, probe->netns, device);

		if (monitor_find(monitor, READING_PORT, probe->netns, device) ||
		    (rdma && watched_is_infiniband(rdma) && monitor_shows_rdma(monitor, rdma)))
			names_add(found, probe->netns);
	}
}

/* What is watched now, even if it has no value yet, goes before what has been. */
static void list_scopes(const struct daemon *daemon, const struct timeseries_key *key, uint64_t cpu,
			struct names *scopes)
{
	if (key->kind == TIMESERIES_PATH)
		list_peers(&daemon->paths, key->name, scopes);
	else if (key->kind == TIMESERIES_PORT)
		list_namespaces(&daemon->monitor, key->name, scopes);
	else if (CPU_ISSET(cpu, &daemon->cores->watched))
		names_add(scopes, "");
	if (!scopes->count)
		recorder_list_scopes(daemon->recorder, key, scopes);
}

void api_get_series(struct http_request *request)
{
	auto_names struct names scopes = { 0 };
	struct series_query wanted = { 0 };
	struct timeseries_key key = { 0 };
	struct quantity number;
	struct error error;
	uint64_t cpu = 0;

	if (!read_subject(request, &key) || !read_window(request, &wanted.window) ||
	    !read_parameter(request, "points", UNIT_COUNT, 2, MAX_POINTS, &wanted.points) ||
	    !read_parameter(request, "cpu", UNIT_COUNT, 0, CPU_SETSIZE - 1, &cpu))
		return;
	number = units_format(UNIT_COUNT, cpu);
	key.name = key.kind == TIMESERIES_CORE ? number.text : key.name;
	list_scopes(api_daemon(request), &key, cpu, &scopes);
	if (!key.scope && choose_scope(&key, &scopes, &error) < 0) {
		reply_failure(request, -EINVAL, &error);
		return;
	}
	wanted.known = key.scope && names_find(&scopes, key.scope) < scopes.count;
	if (wanted.known)
		key.scope = scopes.name[names_find(&scopes, key.scope)];
	start_query(request, &key, wanted);
}
