#include "daemon/peer_server/peer_server.h"

#include <string.h>

#include "common/dpdk.h"
#include "common/log.h"

/* A sender that has exceeded its rate by this much is not paced at all. */
#define EXCESS 1.5
#define EXCESS_BYTES (1 * MIB)

/* A sender that lives is heard from within this time. */
#define LONGEST_SILENCE (PEER_ANSWER_TIME + RENEWAL + 250 * MILLISECOND)

#define STOP_POLL (20 * MILLISECOND)
#define POLL_SLACK (300 * MILLISECOND)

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

/* Its warm run may still drain, and then the end is closed. */
static bool is_outdated(const struct lease *lease)
{
	return lease->rest == REST_RELOAD;
}

static enum rest rest_of_host(const struct peer_server *server)
{
	return server->stop_by ? REST_STOP : server->rest;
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
		if (has_worker(other) && other->has_port &&
		    other->served.config.rx_port == offered->rx_port &&
		    !strcmp(other->section.name, offered->name))
			return true;
	return false;
}

/* An end of the same path and sender, which has not been asked for since @lease was made. */
static struct lease *find_predecessor(const struct lease *lease)
{
	struct lease *other;

	TAILQ_FOREACH(other, &lease->server->leases, link)
		if (other->heard < lease->made && has_worker(other) &&
		    (other->served.running || other->section.rx_port) &&
		    !strcmp(other->sender, lease->sender) &&
		    !strcmp(other->section.name, lease->section.name))
			break;
	return other;
}

/*
 * A daemon that was killed has left an end here, on the port that its successor needs to keep its
 * routes. But two that live may have one name, so silence has to tell.
 */
static bool claim_port(struct runner *runner)
{
	struct lease *lease = container_of(runner, struct lease, served.runner), *other;
	struct path_config *config = &lease->served.config;

	if (lease->has_port)
		return true;
	while ((other = find_predecessor(lease))) {
		if (clock_now() - other->heard < LONGEST_SILENCE)
			return false;
		close_end(other, "another daemon of this name has taken the end over");
	}
	while (config->rx_port && config->rx_port < UINT16_MAX &&
	       port_is_taken(lease->server, config))
		config->rx_port++;
	lease->has_port = true;
	return true;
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
	lease = must_calloc(1, sizeof(*lease));
	lease->server = server;
	lease->made = clock_now();
	text_copy(lease->id, sizeof(lease->id), id);
	text_copy_printable(lease->sender, sizeof(lease->sender), caller->name);
	lease->section = *config_find_path(config, offered.name);
	lease->served = (struct served_end){ .monitor = server->paths->monitor,
					     .answered = on_answered,
					     .config = offered };
	served_end_init(&lease->served, server->paths->cores);
	lease->served.runner.sender = lease->sender;
	lease->served.runner.claim_port = claim_port;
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

		if (lease != except && lease->served.running && !is_outdated(lease))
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
	return *request->party ? lock_admits(&server->paths->lock, request->party)
			       : !rest_of_host(server);
}

static int proceed(struct lease *lease, const struct lease_request *request, struct error *error)
{
	enum op op = op_find(request->op);

	if (lease->server->paths->cores->config->fleet.max_rate && exceeds_its_rate(&lease->served))
		return error_set(error, ERANGE,
				 "the sender does not keep to the rate that it asked for");
	if (op == OP_LOCATE && is_outdated(lease))
		close_end(lease, rest_cause(REST_RELOAD));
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
	lease->heard = clock_now();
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
	/* A pause may be over by the time that the sender hears what it ended. */
	enum rest rest = MAX(rest_of_host(server), lease ? lease->rest : REST_NONE);
	auto_struct(lease_answer) answer = { 0 };

	text_copy(answer.rest, sizeof(answer.rest), rest_name(rest));
	if (rest && rest != REST_STOP && !(lease && *lease->party))
		server->asked_again = clock_now() + PEER_POLL + POLL_SLACK;
	if (lease) {
		lease->dismissed = rest == REST_STOP && (*lease->party || !lease->served.running);
		answer.name_conflict = string_copy(lease->name_conflict.message);
		served_end_report(&lease->served, &answer);
	} else {
		answer.fault = string_copy(rest ? rest_cause(rest)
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

static bool is_still_offered(const struct lease *lease)
{
	const struct config *config = lease->server->paths->cores->config;
	const struct path_config *section = config_find_path(config, lease->section.name);

	return section && admission_is_unchanged(&lease->section, section) &&
	       !(lease->served.running && config->fleet.max_rate &&
		 rate_served(lease->server, NULL) > config->fleet.max_rate);
}

static void on_reload_timeout(struct timer *timer)
{
	struct peer_server *server = container_of(timer, struct peer_server, reload_timer);
	struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		if (is_outdated(lease))
			close_end(lease, rest_cause(REST_RELOAD));
}

/*
 * A warm run gets time to drain, unless its sender may no longer ask, or it holds a device that the
 * new configuration may need.
 */
static void heed_config(struct lease *lease)
{
	struct error ignored;
	bool admitted = !admit_caller(lease->server->paths->cores->config, lease->sender, &ignored);

	if (admitted && (is_outdated(lease) || is_still_offered(lease)))
		return;
	lease->rest = REST_RELOAD;
	if (admitted && lease->served.running && !*lease->party &&
	    !transports[lease->section.transport].owns_device)
		timer_set(&lease->server->reload_timer, DRAIN_TIMEOUT, on_reload_timeout);
	else
		close_end(lease, rest_cause(REST_RELOAD));
}

static void heed_rest(struct lease *lease)
{
	const struct peer_server *server = lease->server;

	if (*lease->party && lock_admits(&server->paths->lock, lease->party))
		return;
	if (server->rest == REST_PAUSE && (*lease->party || !lease->served.running))
		close_end(lease, rest_cause(REST_PAUSE));
	else if (*lease->party && lease->served.running)
		close_end(lease, "the sweep has lost its lock on the host");
}

/* A pause does not wait for the senders of warm runs any longer. */
static void on_drain_timeout(struct timer *timer)
{
	struct peer_server *server = container_of(timer, struct peer_server, drain_timer);
	struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		if (server->rest == REST_PAUSE && !*lease->party)
			close_end(lease, rest_cause(REST_PAUSE));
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
		if (has_worker(lease))
			heed_config(lease);
		if (has_worker(lease))
			heed_rest(lease);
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

static bool all_are_dismissed(const struct peer_server *server)
{
	const struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link)
		if (!lease->dismissed)
			return false;
	return clock_now() >= server->asked_again;
}

static void await_senders(struct timer *timer)
{
	struct peer_server *server = container_of(timer, struct peer_server, stop_timer);

	if (all_are_dismissed(server) || clock_now() >= server->stop_by)
		server->stopped();
	else
		timer_set(timer, STOP_POLL, await_senders);
}

void peer_server_stop(struct peer_server *server, void (*stopped)(void))
{
	server->stop_by = clock_now() + STOP_TIMEOUT;
	server->stopped = stopped;
	await_senders(&server->stop_timer);
}

void peer_server_free(struct peer_server *server)
{
	struct lease *next;

	timer_cancel(&server->drain_timer);
	timer_cancel(&server->reload_timer);
	timer_cancel(&server->stop_timer);
	for (struct lease *lease = TAILQ_FIRST(&server->leases); lease; lease = next) {
		next = TAILQ_NEXT(lease, link);
		end_lease(lease);
	}
}
