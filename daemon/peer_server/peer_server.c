#include "daemon/peer_server/peer_server.h"

#include <string.h>

#include "common/dpdk.h"
#include "common/log.h"

/* A sender that has exceeded its rate by this much is not paced at all. */
#define EXCESS 1.5
#define EXCESS_BYTES (1 * MIB)

static struct lease *find(const struct peer_server *server, const char *id)
{
	struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		if (!strcmp(lease->id, id))
			break;
	return lease;
}

static void on_answered(struct served_end *served)
{
	struct peer_server *server = container_of(served, struct lease, served)->server;

	if (server->answered)
		server->answered(server->context, served);
	if (!served->running)
		server->paths->observer.changed(&server->paths->observer);
}

static void close_end(struct lease *lease, const char *cause)
{
	lease->rest = MAX(lease->rest, lease->server->rest);
	served_end_close(&lease->served, cause);
	on_answered(&lease->served);
}

static void end_lease(struct lease *lease)
{
	close_end(lease, "given back");
	lease->server->count--;
	TAILQ_REMOVE(&lease->server->leases, lease, link);
	timer_cancel(&lease->expiry);
	free(lease);
}

static void on_expiry(struct timer *timer)
{
	struct lease *lease = container_of(timer, struct lease, expiry);

	if (!*lease->served.fault.message)
		log_path(LOG_NOTICE, lease->section.name, NULL,
			 "%s has fallen silent, so its end here is closed", lease->sender);
	end_lease(lease);
}

static bool has_worker(const struct lease *lease)
{
	return !*lease->served.fault.message;
}

static const char *reason_to_rest(const struct peer_server *server)
{
	return server->rest == REST_PAUSE ? "the host is paused" : "a sweep has the host";
}

/* One that is idle has no need of it: its sender rests, and will ask again. */
static int take_device(struct peer_server *server, const struct path_config *offered,
		       struct error *error)
{
	const char *device = offered->end[ROLE_RX].device;
	struct lease *other;

	if (!transports[offered->transport].owns_device || !dpdk_is_pci(device))
		return 0;
	if (!*offered->peer && offered->warm)
		return error_set(error, EBUSY, "%s serves its own [path %s]", device,
				 offered->name);
	TAILQ_FOREACH(other, &server->leases, link) {
		if (!has_worker(other) || strcmp(other->section.name, offered->name) != 0)
			continue;
		if (other->served.running)
			return error_set(error, EBUSY,
					 "%s serves %s, and a PCI device serves one end", device,
					 other->sender);
		close_end(other, "another sender needs the device");
	}
	return 0;
}

static bool port_is_taken(const struct peer_server *server, const struct path_config *offered)
{
	const struct lease *other;

	TAILQ_FOREACH(other, &server->leases, link)
		if (has_worker(other) && other->served.config.rx_port == offered->rx_port &&
		    !strcmp(other->section.name, offered->name))
			return true;
	return false;
}

static struct lease *create_lease(struct peer_server *server, const char *id,
				  const struct caller *caller, const struct lease_request *request,
				  struct error *error)
{
	const struct config *config = server->paths->cores->config;
	struct lease *lease;
	struct path_config offered;

	peer_server_release(server, request->replaces);
	if (server->count == MAX_SERVED_ENDS) {
		error_format(error, "the limit of %d served ends is reached", MAX_SERVED_ENDS);
		return NULL;
	}
	if (admit_path(config, caller, request, &offered, error) < 0 ||
	    take_device(server, &offered, error) < 0)
		return NULL;
	while (offered.rx_port && offered.rx_port < UINT16_MAX && port_is_taken(server, &offered))
		offered.rx_port++;
	lease = must_calloc(1, sizeof(*lease));
	lease->server = server;
	text_copy(lease->id, sizeof(lease->id), id);
	text_copy_printable(lease->sender, sizeof(lease->sender), caller->name);
	lease->section = *config_find_path(config, offered.name);
	lease->served = (struct served_end){ .monitor = server->paths->monitor,
					     .answered = on_answered,
					     .config = offered };
	served_end_init(&lease->served, server->paths->cores);
	TAILQ_INSERT_TAIL(&server->leases, lease, link);
	server->count++;
	return lease;
}

/* A run at full rate counts as more than any limit. */
static uint64_t rate_served(const struct peer_server *server, const struct lease *except)
{
	const struct lease *lease;
	uint64_t total = 0;

	TAILQ_FOREACH(lease, &server->leases, link) {
		uint64_t rate = lease->served.runner.settings.rate;

		if (lease != except && lease->served.running)
			total += rate == RATE_MAX ? setting_find("rate")->max : rate;
	}
	return total;
}

static int begin_run(struct lease *lease, const struct lease_request *request, struct error *error)
{
	struct peer_server *server = lease->server;
	struct settings settings;

	if (lease->served.running)
		return error_set(error, EPROTO, "'locate' came out of turn");
	if (admit_run(server->paths->cores->config, &lease->served.config, request,
		      rate_served(server, lease), &settings, error) < 0)
		return -EACCES;
	text_copy(lease->party, sizeof(lease->party), request->party);
	served_end_begin(&lease->served, &settings, request);
	return 0;
}

static bool exceeds_its_rate(const struct served_end *served)
{
	const struct settings *settings = &served->runner.settings;
	double allowed =
		EXCESS * (double)settings->rate / 8 * clock_seconds(clock_now() - served->began) +
		(double)(EXCESS_BYTES + 2 * settings->size * settings->streams);
	struct tally received = { 0 };

	end_add_tally(runner_end(&served->runner, ROLE_RX), &received);
	return served->running && (double)received.count[COUNT_BYTES] > allowed;
}

static bool is_admitted(const struct peer_server *server, const struct lease_request *request)
{
	return *request->party ? lock_admits(&server->paths->lock, request->party) : !server->rest;
}

static int proceed(struct lease *lease, const struct lease_request *request, struct error *error)
{
	enum op op = op_find(request->op);

	if (lease->server->paths->cores->config->fleet.max_rate && exceeds_its_rate(&lease->served))
		return error_set(error, ERANGE,
				 "the sender does not keep to the rate that it asked for");
	if (!*request->op || !has_worker(lease))
		return 0;
	if (op == OP_LOCATE && begin_run(lease, request, error) < 0)
		return -EACCES;
	return served_end_step(&lease->served, op, request, error);
}

int peer_server_handle(struct peer_server *server, const char *id, const struct caller *caller,
		       const struct lease_request *request, const void **awaited,
		       struct error *error)
{
	struct lease *lease = find(server, id);
	bool begins = op_find(request->op) == OP_LOCATE;

	*awaited = NULL;
	if (begins && !is_admitted(server, request)) {
		peer_server_release(server, id);
		return 0;
	}
	if (!lease && !begins)
		return 0;
	lease = lease ? lease : create_lease(server, id, caller, request, error);
	if (!lease)
		return -EPERM;
	timer_set(&lease->expiry, LEASE, on_expiry);
	lease->name_conflict = caller->name_conflict;
	if (proceed(lease, request, error) < 0) {
		end_lease(lease);
		return -EPERM;
	}
	*awaited = lease->served.step != OP_COUNT ? &lease->served : NULL;
	return 0;
}

json_object *peer_server_status(struct peer_server *server, const char *id)
{
	struct lease *lease = find(server, id);
	auto_struct(lease_answer) answer = { 0 };

	/* A pause may be over by the time that the sender hears what it ended. */
	text_copy(answer.rest, sizeof(answer.rest),
		  rest_name(MAX(server->rest, lease ? lease->rest : REST_NONE)));
	if (lease) {
		answer.name_conflict = string_copy(lease->name_conflict.message);
		served_end_report(&lease->served, &answer);
	} else {
		answer.fault = string_copy(
			server->rest ? reason_to_rest(server)
				     : "its daemon has restarted, or heard nothing from "
				       "here for too long");
	}
	return to_json(lease_answer, &answer);
}

void peer_server_release(struct peer_server *server, const char *id)
{
	struct lease *lease = find(server, id);

	if (lease)
		end_lease(lease);
}

static const char *reason_to_close(const struct lease *lease)
{
	const struct peer_server *server = lease->server;
	const struct config *config = server->paths->cores->config;
	const struct path_config *section = config_find_path(config, lease->section.name);
	const struct served_end *served = &lease->served;
	struct error ignored;

	if (!section || !admission_is_unchanged(&lease->section, section) ||
	    admit_caller(config, lease->sender, &ignored) < 0 ||
	    (served->running && config->fleet.max_rate &&
	     rate_served(server, NULL) > config->fleet.max_rate))
		return "a reload changed what it serves";
	if (*lease->party && lock_admits(&server->paths->lock, lease->party))
		return NULL;
	if (server->rest == REST_PAUSE && (*lease->party || !served->running))
		return reason_to_rest(server);
	return *lease->party && served->running ? "the sweep has lost its lock on the host" : NULL;
}

/* A pause does not wait for the senders of warm runs any longer. */
static void on_drain_timeout(struct timer *timer)
{
	struct peer_server *server = container_of(timer, struct peer_server, drain_timer);
	struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		if (server->rest == REST_PAUSE && !*lease->party)
			close_end(lease, reason_to_rest(server));
}

/* Closes the ends that may not go on. */
static void enforce(struct inbound *inbound)
{
	struct peer_server *server = container_of(inbound, struct peer_server, inbound);
	struct lease *lease;

	if (server->paths->rest > server->rest)
		timer_set(&server->drain_timer, DRAIN_TIMEOUT, on_drain_timeout);
	server->rest = server->paths->rest;
	TAILQ_FOREACH(lease, &server->leases, link) {
		const char *reason = has_worker(lease) ? reason_to_close(lease) : NULL;

		if (reason)
			close_end(lease, reason);
	}
}

/* Under a pause even a worker that is idle must go, since it may hold a GPU. */
static bool is_idle(const struct inbound *inbound)
{
	const struct peer_server *server = container_of(inbound, struct peer_server, inbound);
	const struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		if (!*lease->party &&
		    (server->rest == REST_PAUSE ? has_worker(lease) : lease->served.running))
			return false;
	return true;
}

static void want_ports(struct inbound *inbound)
{
	struct peer_server *server = container_of(inbound, struct peer_server, inbound);
	const struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		end_want_port(&lease->served.runner, ROLE_RX, server->paths->monitor);
}

void peer_server_init(struct peer_server *server, struct paths *paths)
{
	*server =
		(struct peer_server){ .paths = paths, .inbound = { enforce, is_idle, want_ports } };
	TAILQ_INIT(&server->leases);
	paths->inbound = &server->inbound;
}

void peer_server_free(struct peer_server *server)
{
	struct lease *next;

	timer_cancel(&server->drain_timer);
	for (struct lease *lease = TAILQ_FIRST(&server->leases); lease; lease = next) {
		next = TAILQ_NEXT(lease, link);
		end_lease(lease);
	}
}
