#include "daemon/paths/paths.h"

#include <string.h>

#include "common/log.h"

#define DRAIN_PATIENCE (4 * SECOND)

static bool all_quiet(const struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!path_is_quiet(paths->path[i]))
			return false;
	return true;
}

static void on_notice(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, notice);
	void (*quiet)(void *context) = paths->quiet;

	if (paths->changed)
		paths->changed(paths);
	if (!quiet || !all_quiet(paths))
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

static void gather_port(struct monitor *monitor, const struct path *path, enum role role)
{
	struct port port;

	if (path_needs_probe(path, role))
		monitor_want(monitor, path->config.end[role].netns, path_device(path, role));
	else if (path_reported_port(path, role, &port))
		monitor_report(monitor, &port);
}

static void want_ports(void *context)
{
	const struct paths *paths = context;

	for (size_t i = 0; i < paths->count; i++)
		for_each_role(role)
			gather_port(paths->monitor, paths->path[i], role);
}

static void audit_path(struct path *path, const struct monitor *monitor)
{
	const struct watched *rdma = path_watched_rdma(path, ROLE_TX, monitor);
	struct tally received = path_received(path);
	struct audit_input input = {
		.now = clock_now(),
		.port_interval = monitor->config->sample_interval,
		.received = &received,
		.rdma = rdma ? &rdma->totals.rdma : NULL,
	};

	/* A worker reports its port once a second. */
	if (path->config.transport == TRANSPORT_DPDK)
		input.port_interval += SECOND;
	/* A window must not reach back into a sweep, whose traffic the ports have counted too. */
	input.warm = path->state == PATH_WARM && input.now - path->since >= input.port_interval;
	for_each_role(role) {
		const struct watched *port =
			monitor_find(monitor, READING_PORT, path_port_netns(path, role),
				     path_device(path, role));

		input.local[role] = path_is_local(path, role);
		input.port[role] = port && !input.local[role] ? &port->totals.port : NULL;
	}
	audit_update(&path->audit, &input);
}

static void audit_all(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, audit);

	for (size_t i = 0; i < paths->count; i++)
		audit_path(paths->path[i], paths->monitor);
	timer_set(timer, SECOND, audit_all);
}

void paths_init(struct paths *paths, struct cores *cores, struct monitor *monitor)
{
	*paths =
		(struct paths){ .cores = cores, .monitor = monitor, .observer.changed = on_change };
	monitor->gather = want_ports;
	monitor->context = paths;
	timer_set(&paths->audit, SECOND, audit_all);
}

/* Under another transport its metrics are other series, and start from zero. */
static void remove_departed(struct paths *paths, const struct config *config)
{
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++) {
		struct path *path = paths->path[i];
		const struct path_config *next = config_find_path(config, path->config.name);

		if (next && next->transport == path->config.transport) {
			paths->path[kept++] = path;
			continue;
		}
		log_path(LOG_INFO, path->config.name, "removed");
		path_destroy(path);
	}
	paths->count = kept;
}

static struct path *adopt(struct paths *paths, const struct path_config *config, bool new_pool)
{
	struct path *path = paths_find(paths, config->name);
	bool must_move = new_pool && (config->end[ROLE_TX].cpus.pinning == PIN_AUTO ||
				      config->end[ROLE_RX].cpus.pinning == PIN_AUTO);

	if (path && path_config_equal(&path->config, config) && !must_move)
		return path;
	if (path) {
		log_path(LOG_INFO, config->name, "changed");
		path_reconfigure(path, config);
	} else {
		path = path_create(config, paths->cores, &paths->observer);
		path_hold(path, paths->held);
	}
	path->epoch = paths->epoch;
	return path;
}

void paths_configure(struct paths *paths, const struct config *config)
{
	struct path **next = must_calloc(config->path_count, sizeof(struct path *));
	bool new_pool = !CPU_EQUAL(&paths->reserved, &config->reserved_cpus);

	paths->reserved = config->reserved_cpus;
	paths->epoch++;
	remove_departed(paths, config);
	for (size_t i = 0; i < config->path_count; i++)
		next[i] = adopt(paths, &config->paths[i], new_pool);
	free(paths->path);
	paths->path = next;
	paths->count = config->path_count;
	on_change(&paths->observer);
}

void paths_free(struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		path_destroy(paths->path[i]);
	free(paths->path);
	timer_cancel(&paths->notice);
	timer_cancel(&paths->patience);
	timer_cancel(&paths->audit);
}

struct path *paths_find(const struct paths *paths, const char *name)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!strcmp(paths->path[i]->config.name, name))
			return paths->path[i];
	return NULL;
}

static void set_held(struct paths *paths, bool held)
{
	paths->held = paths->monitor->sweeping = held;
	for (size_t i = 0; i < paths->count; i++)
		path_hold(paths->path[i], held);
}

static void name_laggards(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, patience);

	for (size_t i = 0; i < paths->count && paths->quiet; i++)
		if (!path_is_quiet(paths->path[i]))
			log_path(LOG_NOTICE, paths->path[i]->config.name,
				 "still draining, and a sweep waits for that");
}

void paths_hold(struct paths *paths, void (*quiet)(void *context), void *context)
{
	paths->quiet = quiet;
	paths->context = context;
	timer_set(&paths->patience, DRAIN_PATIENCE, name_laggards);
	set_held(paths, true);
	on_change(&paths->observer);
}

void paths_release(struct paths *paths)
{
	paths->quiet = NULL;
	set_held(paths, false);
}

size_t paths_count_up(const struct paths *paths)
{
	size_t up = 0;

	for (size_t i = 0; i < paths->count; i++)
		up += path_is_up(paths->path[i]);
	return up;
}
