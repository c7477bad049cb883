#include "daemon/paths/paths.h"

#include <string.h>

#include "common/log.h"
#include "config/fleet.h"

bool paths_are_quiet(const struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!path_is_quiet(paths->path[i]))
			return false;
	return paths->inbound->is_idle(paths->inbound);
}

static void on_notice(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, notice);
	void (*quiet)(void *context) = paths->quiet;

	if (paths->changed)
		paths->changed(paths);
	/* What a peer's sweep has left. */
	if (!paths->sweeping && !lock_is_firm(&paths->lock))
		paths_remove_temporary(paths);
	if (!quiet || !paths_are_quiet(paths))
		return;
	paths->quiet = NULL;
	quiet(paths->context);
}

/* Deferred, so that a thousand paths which change together are looked through once. */
static void on_change(struct path_observer *observer)
{
	struct paths *paths = container_of(observer, struct paths, observer);

	if (!paths->notice.source)
		timer_set(&paths->notice, 0, on_notice);
}

static void want_ports(void *context)
{
	const struct paths *paths = context;

	for (size_t i = 0; i < paths->count; i++)
		for_each_role(role)
			end_want_port(&paths->path[i]->runner, role, paths->monitor);
	paths->inbound->want_ports(paths->inbound);
}

/* How old the readings of a path's ports may be. */
static uint64_t port_interval(const struct path *path, const struct monitor *monitor)
{
	uint64_t peer = runner_reply(&path->runner, ROLE_RX, OP_TICK)->interval_ns;
	uint64_t interval = MAX(monitor->config->sample_interval, MIN(peer, HOUR));

	/* A worker reports its port once a second, and so does a peer. */
	return interval + SECOND * ((transports[path->config.transport].owns_device) + (peer > 0));
}

static void check_ports(struct path *path, const struct monitor *monitor)
{
	const struct watched *rdma = end_watched_rdma(
		&path->runner, settings_requester(&path->config.settings), monitor);
	struct tally received = path_received(path);
	struct port_check_input input = {
		.now = clock_now(),
		.port_interval = port_interval(path, monitor),
		.received = &received,
		.rdma = rdma ? &rdma->totals.rdma : NULL,
	};
	struct port ports[ROLE_COUNT];

	/* A window must not reach back into a sweep, whose traffic the ports have counted too. */
	input.warm =
		path->fsm.state == PATH_WARM && input.now - path->fsm.since >= input.port_interval;
	for_each_role(role) {
		input.local[role] = end_is_local(&path->runner, role);
		if (end_port_totals(&path->runner, role, monitor, &ports[role]))
			input.port[role] = &ports[role];
	}
	port_check_update(&path->port_check, &input);
	if (path->observer->watcher)
		path->observer->watcher->checked(path->observer->watcher, path, &input);
}

static void check_all_ports(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, port_check);

	for (size_t i = 0; i < paths->count; i++)
		check_ports(paths->path[i], paths->monitor);
	timer_set(timer, SECOND, check_all_ports);
}

/* A sweep can wait. A job that has paused the host must not. */
static void on_drain_timeout(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, drain_timer);

	for (size_t i = 0; i < paths->count; i++) {
		if (paths->held == REST_PAUSE)
			path_cut_off(paths->path[i]);
		else if (paths->held && !path_is_quiet(paths->path[i]))
			log_path(LOG_NOTICE, paths->path[i]->config.name,
				 paths->path[i]->config.peer,
				 "still draining, and a sweep waits for that");
	}
}

/* The holder of a pause may sweep, and its workers then last from trial to trial as any sweep's. */
static void apply_holds(struct paths *paths)
{
	bool paused = pauses_stop_traffic(paths->lock.pauses);
	bool swept = paths->sweeping || paths->serving || lock_is_firm(&paths->lock);
	enum rest rest = paused ? REST_PAUSE : (swept ? REST_SWEEP : REST_NONE);

	if (rest > paths->rest || (rest && !paths->sweeping && rest > paths->held))
		timer_set(&paths->drain_timer, DRAIN_TIMEOUT, on_drain_timeout);
	monitor_note_rest(paths->monitor, swept, rest);
	paths->held = paths->sweeping || paths->serving ? REST_SWEEP : rest;
	for (size_t i = 0; i < paths->count; i++)
		path_hold(paths->path[i], paths->held);
	paths->rest = rest;
	paths->inbound->enforce(paths->inbound);
	on_change(&paths->observer);
}

static void on_lock_change(struct lock *lock)
{
	apply_holds(container_of(lock, struct paths, lock));
}

void paths_init(struct paths *paths, struct cores *cores, struct monitor *monitor,
		const struct pauses *pauses)
{
	*paths = (struct paths){
		.cores = cores,
		.monitor = monitor,
		.observer.changed = on_change,
		.lock = { .pauses = pauses, .changed = on_lock_change },
	};
	monitor->gather = want_ports;
	monitor->context = paths;
	timer_set(&paths->port_check, SECOND, check_all_ports);
}

static struct path_config config_for(const struct path_config *section, const char *peer,
				     bool temporary)
{
	struct path_config config = *section;

	memset(config.peer, 0, sizeof(config.peer));
	text_copy(config.peer, sizeof(config.peer), peer);
	config.warm &= !temporary;
	return config;
}

static bool reversed_config_for(const struct path_config *section, struct path_config *config)
{
	struct path_config forward = config_for(section, "", true);
	struct error ignored;

	return !*section->peer && !path_config_reverse(&forward, config, &ignored);
}

static struct path *find(const struct paths *paths, const char *name, const char *peer,
			 bool reversed)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!strcmp(paths->path[i]->config.name, name) &&
		    !strcmp(paths->path[i]->config.peer, peer) &&
		    paths->path[i]->reversed == reversed)
			return paths->path[i];
	return NULL;
}

/* Under another transport its metrics are other series, and start from zero. */
static bool still_belongs(const struct path *path, const struct config *config)
{
	const struct path_config *section = config_find_path(config, path->config.name);
	auto_names struct names peers = { 0 };
	struct path_config as_temporary;
	struct error ignored;

	if (!section || section->transport != path->config.transport)
		return false;
	if (path->reversed)
		return reversed_config_for(section, &as_temporary) &&
		       path_config_equal(&as_temporary, &path->config);
	fleet_peers_of(&config->fleet, section, &peers);
	as_temporary = config_for(section, path->config.peer, true);
	for (size_t i = 0; i < peers.count; i++)
		if (!strcmp(peers.name[i], path->config.peer))
			return !path->temporary;
	return path->temporary && path_config_equal(&as_temporary, &path->config) &&
	       !fleet_admit_peer(&config->fleet, path->config.peer, &ignored);
}

static void remove_departed(struct paths *paths, const struct config *config)
{
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++) {
		struct path *path = paths->path[i];

		if (still_belongs(path, config)) {
			paths->path[kept++] = path;
			continue;
		}
		log_path(LOG_INFO, path->config.name, path->config.peer, "removed");
		path_destroy(path);
	}
	paths->count = kept;
}

static struct path *create(struct paths *paths, const struct path_config *config)
{
	struct path *path = path_create(config, paths->cores, &paths->observer);

	path_hold(path, paths->held);
	return path;
}

static struct path *adopt(struct paths *paths, const struct path_config *config, bool new_pool)
{
	struct path *path = find(paths, config->name, config->peer, false);
	bool must_move = new_pool && (config->end[ROLE_TX].cpus.pinning == PIN_AUTO ||
				      config->end[ROLE_RX].cpus.pinning == PIN_AUTO);

	if (path && path_config_equal(&path->config, config) && !must_move)
		return path;
	if (path) {
		log_path(LOG_INFO, config->name, config->peer, "changed");
		path_reconfigure(path, config);
	} else {
		path = create(paths, config);
	}
	path->epoch = paths->epoch;
	return path;
}

void paths_configure(struct paths *paths, const struct config *config)
{
	struct path **next = must_calloc(MAX_PATHS + paths->count, sizeof(struct path *));
	bool new_pool = !CPU_EQUAL(&paths->reserved, &config->reserved_cpus);
	size_t count = 0;

	paths->reserved = config->reserved_cpus;
	paths->epoch++;
	remove_departed(paths, config);
	for (size_t i = 0; i < config->path_count; i++) {
		auto_names struct names peers = { 0 };

		fleet_peers_of(&config->fleet, &config->paths[i], &peers);
		for (size_t j = 0; j < peers.count; j++) {
			struct path_config own =
				config_for(&config->paths[i], peers.name[j], false);

			next[count++] = adopt(paths, &own, new_pool);
		}
	}
	for (size_t i = 0; i < paths->count; i++)
		if (paths->path[i]->temporary)
			next[count++] = paths->path[i];
	free(paths->path);
	paths->path = next;
	paths->count = count;
	paths->inbound->enforce(paths->inbound);
	on_change(&paths->observer);
}

void paths_free(struct paths *paths)
{
	lock_free(&paths->lock);
	for (size_t i = 0; i < paths->count; i++)
		path_destroy(paths->path[i]);
	free(paths->path);
	paths->count = 0;
	trace_budget_free(&paths->observer.trace_budget);
	timer_cancel(&paths->notice);
	timer_cancel(&paths->served);
	timer_cancel(&paths->drain_timer);
	timer_cancel(&paths->port_check);
}

static struct path *add_temporary(struct paths *paths, const struct path_config *config)
{
	struct path *path = create(paths, config);

	path->temporary = true;
	for (size_t i = 0; i < paths->count; i++) {
		struct path *sibling = paths->path[i];

		if (strcmp(sibling->config.name, config->name) != 0)
			continue;
		path->epoch = MAX(path->epoch, sibling->epoch);
		/* Its idle worker still has the device. */
		if (transports[config->transport].owns_device)
			path_cut_off(sibling);
	}
	paths->path = must_resize(paths->path, paths->count + 1, sizeof(struct path *));
	paths->path[paths->count++] = path;
	return path;
}

struct path *paths_provide(struct paths *paths, const char *name, const char *peer)
{
	const struct path_config *section = config_find_path(paths->cores->config, name);
	struct path *path = find(paths, name, peer, false);
	struct path_config config;

	if (path || !section || !*peer)
		return path;
	config = config_for(section, peer, true);
	return add_temporary(paths, &config);
}

struct path *paths_provide_reversed(struct paths *paths, const char *name)
{
	const struct path_config *section = config_find_path(paths->cores->config, name);
	struct path *path = find(paths, name, "", true);
	struct path_config config;

	if (path || !section || !reversed_config_for(section, &config))
		return path;
	path = add_temporary(paths, &config);
	path->reversed = true;
	return path;
}

void paths_remove_temporary(struct paths *paths)
{
	for (size_t i = paths->count; i-- && paths->path[i]->temporary;) {
		struct path *path = paths->path[i];

		if (path_is_in_trial(path))
			continue;
		paths->path[i] = paths->path[--paths->count];
		path_destroy(path);
	}
}

void paths_begin_serving(struct paths *paths)
{
	paths->serving++;
	apply_holds(paths);
}

/* Deferred, since a trial may end because its path is being changed or removed. */
static void on_served(struct timer *timer)
{
	apply_holds(container_of(timer, struct paths, served));
}

void paths_end_serving(struct paths *paths)
{
	paths->serving--;
	timer_set(&paths->served, 0, on_served);
}

void paths_hold(struct paths *paths, void (*quiet)(void *context), void *context)
{
	paths->quiet = quiet;
	paths->context = context;
	paths->sweeping = true;
	apply_holds(paths);
}

void paths_stop_waiting(struct paths *paths)
{
	paths->quiet = NULL;
}

void paths_release(struct paths *paths)
{
	paths_stop_waiting(paths);
	paths->sweeping = false;
	paths_remove_temporary(paths);
	apply_holds(paths);
}

void paths_heed_pauses(struct paths *paths)
{
	lock_yield(&paths->lock);
}

size_t paths_count_up(const struct paths *paths)
{
	size_t up = 0;

	for (size_t i = 0; i < paths->count; i++)
		up += path_is_up(paths->path[i]);
	return up;
}
