#include "daemon/sweeps/trial_server.h"

#include "config/fleet.h"
#include "daemon/peer_client/peer_client.h"
#include "daemon/peer_server/admission.h"
#include "daemon/sweeps/trial_runner.h"
#include "host/facts.h"
#include "plan/plan.h"

#define MAX_SERVED_TRIALS 256

struct served_path {
	char name[NAME_SIZE];
	struct settings settings;
};

struct served_trial {
	struct trial_server *server;
	char id[NAME_SIZE], party[NAME_SIZE];
	char caller[HOST_SIZE], seen_as[HOST_SIZE]; /* the two hosts, as the caller names them */
	struct remote_lease receiver;               /* the caller, as our config file names it */
	uint64_t epoch;                             /* of the paths, when it was admitted */
	LIST_OF(struct served_path) paths;

	enum { CONFIRMING, PREPARING, READY, RUNNING, OVER } state;
	struct peer_call confirmation;
	struct trial_runner runner;
	struct host_facts host;
	struct trials trials;
	struct error refusal; /* which takes the place of the trials */
	struct timer expiry;
	LIST_ENTRY(served_trial) link;
};

static struct served_trial *find(const struct trial_server *server, const char *id)
{
	struct served_trial *served;

	LIST_FOREACH(served, &server->trials, link)
		if (!strcmp(served->id, id))
			break;
	return served;
}

static void announce(struct served_trial *served)
{
	if (served->server->answered)
		served->server->answered(served->server->context, served);
}

static void on_ready(struct trial_runner *runner)
{
	struct served_trial *served = container_of(runner, struct served_trial, runner);

	served->state = READY;
	announce(served);
}

static void on_done(struct trial_runner *runner, struct trials trials)
{
	struct served_trial *served = container_of(runner, struct served_trial, runner);

	served->trials = trials;
	served->state = OVER;
	paths_end_serving(served->server->paths);
	announce(served);
}

/* At once: whoever ends it may not be able to wait for the caller, who has the other ends. */
static void stop(struct served_trial *served, const char *cause)
{
	if (served->state == OVER)
		return;
	error_format(&served->refusal, "%s", cause);
	peer_call_free(&served->confirmation);
	served->state = OVER;
	trial_runner_cut_off(&served->runner);
	announce(served);
}

static void destroy(struct served_trial *served)
{
	stop(served, "given back");
	LIST_REMOVE(served, link);
	served->server->count--;
	timer_cancel(&served->expiry);
	peer_call_free(&served->confirmation);
	host_facts_free(&served->host);
	trials_free(&served->trials);
	free(served->paths.item);
	free(served);
}

static void on_expiry(struct timer *timer)
{
	destroy(container_of(timer, struct served_trial, expiry));
}

static int check_right(const struct served_trial *served, struct error *error)
{
	const struct paths *paths = served->server->paths;

	if (!lock_admits(&paths->lock, served->party))
		return error_set(error, EPERM, "%s",
				 paths->rest == REST_PAUSE ? rest_cause(REST_PAUSE)
							   : "the sweep has no lock on the host");
	if (served->epoch != paths->epoch && served->state == CONFIRMING)
		return error_set(error, ESTALE, "its config file has just been reloaded");
	return admit_caller(paths->cores->config, served->caller, error);
}

static int choose_paths(struct served_trial *served, struct trial_spec *specs, struct error *error)
{
	for (size_t i = 0; i < served->paths.count; i++) {
		const struct served_path *wanted = &served->paths.item[i];
		struct path *path =
			paths_provide(served->server->paths, wanted->name, served->receiver.peer);

		for (size_t j = 0; j < i; j++)
			path = specs[j].path == path ? NULL : path;
		if (!path || !path_can_begin_trial(path))
			return error_set(error, EBUSY, "its path %s to %s is in use", wanted->name,
					 served->caller);
		specs[i] = (struct trial_spec){ path, wanted->settings };
	}
	return 0;
}

static void begin(struct served_trial *served, const struct trial_spec *specs)
{
	struct paths *paths = served->server->paths;
	auto_json json_object *facts = host_facts(paths->cores->config, &paths->cores->topology);

	from_json(host_facts, facts, &served->host);
	served->state = PREPARING;
	served->runner.quiet_since = clock_now();
	paths_begin_serving(paths);
	trial_runner_start(&served->runner, specs, served->paths.count);
}

static void on_confirmation(struct peer_call *call, int rc, json_object *body, struct error *error)
{
	struct served_trial *served = container_of(call, struct served_trial, confirmation);
	auto_struct(trial_answer) answer = { 0 };
	struct trial_spec specs[MAX_TOGETHER];

	from_json(trial_answer, body, &answer);
	if (rc < 0)
		error_prefix(error, "it cannot ask %s whether to send: ", served->receiver.peer);
	else if (!answer.confirmed)
		rc = error_set(error, EPERM,
			       "the daemon that it knows as %s has not asked for this trial",
			       served->receiver.peer);
	if (rc < 0 || check_right(served, error) < 0 || choose_paths(served, specs, error) < 0)
		stop(served, error->message);
	else
		begin(served, specs);
}

/* A run at full rate counts as more than any limit. */
static uint64_t rate_of(const struct served_trial *served)
{
	uint64_t total = 0;

	list_for_each(path, &served->paths)
		total += path->settings.rate == RATE_MAX ? setting_find("rate")->max
							 : path->settings.rate;
	return served->state == OVER ? 0 : total;
}

static uint64_t rate_served(const struct trial_server *server)
{
	const struct served_trial *served;
	uint64_t total = 0;

	LIST_FOREACH(served, &server->trials, link)
		total += rate_of(served);
	return total;
}

static int admit_paths(struct served_trial *served, const struct trial_order *order,
		       struct error *error)
{
	const struct config *config = served->server->paths->cores->config;
	const char *receiver = NULL;

	list_for_each(ordered, &order->paths) {
		const struct path_config *section =
			admit_section(config, ordered->path, ordered->transport, error);
		const char *its =
			section ? admit_receiver(config, section, served->caller, error) : NULL;
		struct served_path path;

		if (!its || admit_sending(config, section, ordered->settings,
					  rate_served(served->server), &path.settings, error) < 0)
			return -EACCES;
		if (receiver && strcmp(receiver, its) != 0)
			return error_set(error, EACCES, "its paths have different peers");
		receiver = its;
		text_copy(path.name, sizeof(path.name), section->name);
		*list_append(&served->paths) = path;
	}
	return remote_lease_init(&served->receiver, receiver, TRIALS_ROUTE, error);
}

static int check_order(const struct trial_server *server, const struct trial_order *order,
		       struct error *error)
{
	if (server->count == MAX_SERVED_TRIALS)
		return error_set(error, EBUSY, "the limit of %d served trials is reached",
				 MAX_SERVED_TRIALS);
	if (!order->paths.count || order->paths.count > MAX_TOGETHER)
		return error_in(error, EINVAL, "paths", "a trial has from 1 to %d", MAX_TOGETHER);
	if (!order->duration_ns || order->duration_ns > DAY || order->warmup_ns > HOUR)
		return error_in(error, EINVAL, "duration_ns",
				"a trial lasts up to a day, after up to an hour's warm-up");
	return name_check(order->party, error) < 0 ? error_blame(error, -EINVAL, "party") : 0;
}

static struct served_trial *create(struct trial_server *server, const char *id,
				   const struct caller *caller, const struct trial_order *order)
{
	struct served_trial *served = must_calloc(1, sizeof(*served));

	served->server = server;
	served->epoch = server->paths->epoch;
	text_copy(served->id, sizeof(served->id), id);
	text_copy(served->party, sizeof(served->party), order->party);
	text_copy_printable(served->caller, sizeof(served->caller), caller->name);
	text_copy_printable(served->seen_as, sizeof(served->seen_as), caller->callee);
	served->runner = (struct trial_runner){ .monitor = server->paths->monitor,
						.party = served->party,
						.seen_as = served->seen_as,
						.host = &served->host,
						.warmup = order->warmup_ns,
						.duration = order->duration_ns,
						.eager = order->eager,
						.opposed = order->opposed,
						.ready = on_ready,
						.done = on_done };
	LIST_INSERT_HEAD(&server->trials, served, link);
	server->count++;
	return served;
}

/* Anyone with the peers' token can claim a name, so the host of that name is asked. */
static void take_order(struct served_trial *served, const struct trial_order *order)
{
	struct error error;

	if (check_right(served, &error) < 0 || admit_paths(served, order, &error) < 0) {
		stop(served, error.message);
		return;
	}
	text_copy(served->receiver.id, sizeof(served->receiver.id), served->id);
	peer_call_start(&served->confirmation, &served->receiver,
			to_json(trial_request, &(struct trial_request){ .confirm = true }),
			on_confirmation);
}

int trial_server_handle(struct trial_server *server, const char *id, const struct caller *caller,
			const struct trial_request *request, const void **awaited,
			struct error *error)
{
	struct served_trial *served = find(server, id);

	*awaited = NULL;
	if (!served && !request->order)
		return 0;
	if (!served) {
		if (check_order(server, request->order, error) < 0)
			return -EINVAL;
		served = create(server, id, caller, request->order);
		take_order(served, request->order);
	}
	timer_set(&served->expiry, LEASE, on_expiry);
	if (request->go && served->state == READY) {
		served->state = RUNNING;
		trial_runner_go(&served->runner);
	}
	*awaited = served->state == READY || served->state == OVER ? NULL : served;
	return 0;
}

json_object *trial_server_status(struct trial_server *server, const char *id)
{
	static char gone[] = "its daemon has restarted, or heard nothing from here for too long";
	struct served_trial *served = find(server, id);
	auto_json json_object *host = NULL;

	if (!served || *served->refusal.message)
		return to_json(trial_answer,
			       &(struct trial_answer){ .refusal = served ? served->refusal.message
									 : gone });
	host = served->state == OVER ? to_json(host_facts, &served->host) : NULL;
	return to_json(trial_answer, (&(struct trial_answer){ .ready = served->state == READY,
							      .trials = served->trials,
							      .host = host }));
}

void trial_server_release(struct trial_server *server, const char *id)
{
	struct served_trial *served = find(server, id);

	if (served)
		destroy(served);
}

void trial_server_enforce(struct trial_server *server)
{
	uint64_t max_rate = server->paths->cores->config->fleet.max_rate;
	struct served_trial *served;
	struct error error;

	LIST_FOREACH(served, &server->trials, link) {
		if (check_right(served, &error) < 0)
			stop(served, error.message);
		else if (max_rate && rate_served(server) > max_rate)
			stop(served, "a reload has lowered its max_rate");
	}
}

void trial_server_init(struct trial_server *server, struct paths *paths)
{
	*server = (struct trial_server){ .paths = paths };
}

void trial_server_free(struct trial_server *server)
{
	struct served_trial *next;

	for (struct served_trial *served = LIST_FIRST(&server->trials); served; served = next) {
		next = LIST_NEXT(served, link);
		destroy(served);
	}
}
