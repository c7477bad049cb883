#include "daemon/monitor/monitor.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define RETRY_AFTER (3 * SECOND)

/* A device that comes back within this time carries on with its totals. */
#define REMEMBER_FOR HOUR

static void ask(struct probe *probe);

static struct probe *find_probe(const struct monitor *monitor, const char *netns)
{
	struct probe *probe;

	TAILQ_FOREACH(probe, &monitor->probes, link)
		if (!strcmp(probe->netns, netns))
			break;
	return probe;
}

static struct watched *find_watched(const struct probe *probe, enum reading_kind kind,
				    const char *name)
{
	struct watched *watched;

	TAILQ_FOREACH(watched, &probe->watched, link)
		if (watched->latest.kind == kind && !strcmp(watched->latest.name, name))
			break;
	return watched;
}

static void forget_unlisted(struct probe *probe, uint64_t since)
{
	struct watched *next;

	for (struct watched *watched = TAILQ_FIRST(&probe->watched); watched; watched = next) {
		next = TAILQ_NEXT(watched, link);
		if (watched->listed >= since)
			continue;
		TAILQ_REMOVE(&probe->watched, watched, link);
		watched_free(watched);
	}
}

static struct watched *list_source(struct probe *probe, const struct reading *reading)
{
	struct watched *watched = find_watched(probe, reading->kind, reading->name);

	if (!watched) {
		watched = watched_create(reading, probe->netns);
		TAILQ_INSERT_TAIL(&probe->watched, watched, link);
	}
	watched->listed = clock_now();
	watched->gone = false;
	return watched;
}

static void take_readings(struct probe *probe, unsigned int count)
{
	uint64_t now = clock_now();
	struct watched *each;

	TAILQ_FOREACH(each, &probe->watched, link)
		each->gone |= !each->reported;
	for (unsigned int i = 0; i < MIN(count, MAX_READINGS); i++)
		watched_update(list_source(probe, &probe->board->reading[i]),
			       &probe->board->reading[i]);
	forget_unlisted(probe, now - MIN(now, REMEMBER_FOR));
}

static bool has_orders(const struct monitor *monitor)
{
	const struct probe *probe;

	TAILQ_FOREACH(probe, &monitor->probes, link)
		if (probe->ordered || probe->answering)
			return true;
	return false;
}

static void deliver(struct timer *timer)
{
	struct monitor *monitor = container_of(timer, struct monitor, delivery);

	while (!TAILQ_EMPTY(&monitor->waiters) && !has_orders(monitor)) {
		struct monitor_waiter *waiter = TAILQ_FIRST(&monitor->waiters);
		void (*served)(struct monitor_waiter *) = waiter->served;

		monitor_withdraw(monitor, waiter);
		served(waiter);
	}
}

static void fall_idle(struct probe *probe)
{
	probe->busy = probe->answering = false;
	if (probe->ordered)
		ask(probe);
	if (!TAILQ_EMPTY(&probe->monitor->waiters))
		timer_set(&probe->monitor->delivery, 0, deliver);
}

static void on_replied(struct child_listener *listener, enum op op, json_object *reply)
{
	struct probe *probe = container_of(listener, struct probe, listener);

	source_worked(&probe->source, probe->label);
	take_readings(probe, probe->board->count);
	json_for_each(json_get(reply, "settings"), device, settings)
		json_put(probe->settings, device, json_object_get(settings));
	if (json_get(reply, "tasks")) {
		json_unref(&probe->monitor->tasks);
		probe->monitor->tasks = json_object_get(json_get(reply, "tasks"));
	}
	fall_idle(probe);
}

static void stop_probe(struct probe *probe)
{
	child_end(probe->child);
	probe->child = NULL;
	if (probe->board)
		munmap(probe->board, sizeof(*probe->board));
	probe->board = NULL;
}

static void note_failure(struct probe *probe, const char *cause)
{
	source_failed(&probe->source, probe->label, cause);
	stop_probe(probe);
	probe->retry = clock_now() + RETRY_AFTER;
}

static void on_failed(struct child_listener *listener, enum failure_kind kind, const char *cause)
{
	struct probe *probe = container_of(listener, struct probe, listener);

	note_failure(probe, cause);
	fall_idle(probe);
}

static json_object *compose_request(struct probe *probe)
{
	struct monitor *monitor = probe->monitor;
	const struct config *config = monitor->config;
	auto_free char *globs = must_strdup(config->ports);
	auto_struct(probe_request) request = {
		.housekeeping = string_copy(text_string(&monitor->cores->housekeeping_list)),
		.sysfs = string_copy(config->sysfs_root),
		.elsewhere = *probe->netns,
		.interval_ns = config->sample_interval,
		.module_ns = config->module_interval,
		.timed = monitor->timed_trials,
		.thorough = probe->answering,
	};

	for (size_t i = 0; i < probe->devices.count; i++)
		names_add(&request.devices, probe->devices.name[i]);
	names_swap(&request.ordered, &probe->order);
	names_swap(&request.settings, &probe->settings_order);
	if (*probe->netns)
		return to_json(probe_request, &request);
	request.procfs = string_copy(config->procfs_root);
	for (char *rest = globs; rest && *rest;)
		names_add(&request.patterns, strsep(&rest, " "));
	request.census = monitor->census;
	request.census_cpus = string_copy(monitor->census_cpus.data);
	monitor->census = false;
	return to_json(probe_request, &request);
}

static void ask(struct probe *probe)
{
	bool ordered = probe->ordered;
	struct error error;

	probe->ordered = false;
	if (probe->child && child_is_stranded(probe->child))
		stop_probe(probe);
	if (!probe->child) {
		void *board = NULL;

		probe->child = child_start(PROBE_PROGRAM, probe->netns, &board,
					   sizeof(*probe->board), &probe->listener, &error);
		probe->board = board;
	}
	if (!probe->child) {
		note_failure(probe, error.message);
		return;
	}
	probe->busy = true;
	probe->answering = ordered;
	child_ask(probe->child, OP_SAMPLE, compose_request(probe));
}

static struct probe *probe_for(struct monitor *monitor, const char *netns)
{
	struct probe *probe = find_probe(monitor, netns);

	if (!probe) {
		probe = must_calloc(1, sizeof(*probe));
		probe->monitor = monitor;
		probe->listener = (struct child_listener){ on_replied, on_failed };
		text_copy(probe->netns, sizeof(probe->netns), netns);
		snprintf(probe->label, sizeof(probe->label), "probe%s%s", *netns ? ":" : "", netns);
		probe->settings = json_new_object();
		TAILQ_INIT(&probe->watched);
		TAILQ_INSERT_TAIL(&monitor->probes, probe, link);
	}
	probe->wanted = true;
	return probe;
}

static void remove_probe(struct monitor *monitor, struct probe *probe)
{
	TAILQ_REMOVE(&monitor->probes, probe, link);
	stop_probe(probe);
	forget_unlisted(probe, NEVER);
	names_free(&probe->devices);
	names_free(&probe->order);
	names_free(&probe->settings_order);
	json_unref(&probe->settings);
	free(probe);
}

static void add_once(struct names *devices, const char *device)
{
	for (size_t i = 0; i < devices->count; i++)
		if (!strcmp(devices->name[i], device))
			return;
	names_add(devices, device);
}

void monitor_want(struct monitor *monitor, const char *netns, const char *device)
{
	add_once(&probe_for(monitor, netns)->devices, device);
}

void monitor_report(struct monitor *monitor, const struct port *port)
{
	struct reading reading = { .kind = READING_PORT, .usable = true, .port = *port };
	struct watched *watched;

	text_copy(reading.name, sizeof(reading.name), port->device);
	watched = list_source(probe_for(monitor, ""), &reading);
	watched->reported = true;
	reading.tried = port->time != watched->latest.port.time;
	watched_update(watched, &reading);
}

static struct watched *find_named_rdma(const struct probe *probe, const char *name)
{
	char device[RDMA_NAME_SIZE];
	unsigned int number = rdma_parse_name(name, device);

	return find_watched(probe, READING_RDMA, rdma_name(device, number).text);
}

void monitor_note_use(struct monitor *monitor, const char *netns, const char *device,
		      struct port_use use)
{
	const struct probe *probe = find_probe(monitor, netns);
	struct watched *watched = probe ? find_watched(probe, READING_PORT, device) : NULL;

	if (probe && (!watched || watched->gone) && find_named_rdma(probe, device))
		watched = find_named_rdma(probe, device);
	if (!watched)
		return;
	watched->use.link_speed = MAX(watched->use.link_speed, use.link_speed);
	watched->use.restarts |= use.restarts;
}

void monitor_note_rest(struct monitor *monitor, bool swept, bool resting)
{
	monitor->swept_until = swept ? NEVER : MIN(monitor->swept_until, clock_now());
	monitor->rested_until = resting ? NEVER : MIN(monitor->rested_until, clock_now());
}

static void begin_round(struct probe *probe)
{
	struct watched *each;

	names_free(&probe->devices);
	probe->wanted = false;
	TAILQ_FOREACH(each, &probe->watched, link) {
		each->gone |= each->reported;
		each->use = (struct port_use){ 0 };
	}
}

/* Its totals must outlast the worker's restart. */
static bool remembers_a_report(const struct probe *probe)
{
	const struct watched *each;

	TAILQ_FOREACH(each, &probe->watched, link)
		if (each->reported && clock_now() - each->listed < REMEMBER_FOR)
			return true;
	return false;
}

static void on_round(struct timer *timer)
{
	monitor_start_round(container_of(timer, struct monitor, timer));
}

void monitor_start_round(struct monitor *monitor)
{
	struct probe *probe, *next;

	TAILQ_FOREACH(probe, &monitor->probes, link)
		begin_round(probe);
	/* A sweep needs the probe of our own namespace, ports or none. */
	if (*monitor->config->ports || monitor->swept_until == NEVER)
		probe_for(monitor, "");
	monitor->gather(monitor->context);
	for (probe = TAILQ_FIRST(&monitor->probes); probe; probe = next) {
		bool has_work = probe->devices.count || (!*probe->netns && *monitor->config->ports);

		next = TAILQ_NEXT(probe, link);
		if (probe->busy)
			continue;
		if (!probe->wanted && !remembers_a_report(probe))
			remove_probe(monitor, probe);
		else if (!has_work)
			take_readings(probe, 0);
		else if (clock_now() >= probe->retry)
			ask(probe);
	}
	timer_set(&monitor->timer, monitor->config->sample_interval, on_round);
}

void monitor_init(struct monitor *monitor, const struct config *config, const struct cores *cores)
{
	*monitor = (struct monitor){ .config = config, .cores = cores };
	TAILQ_INIT(&monitor->probes);
	TAILQ_INIT(&monitor->waiters);
}

void monitor_free(struct monitor *monitor)
{
	struct probe *next;

	for (struct probe *probe = TAILQ_FIRST(&monitor->probes); probe; probe = next) {
		next = TAILQ_NEXT(probe, link);
		remove_probe(monitor, probe);
	}
	timer_cancel(&monitor->timer);
	timer_cancel(&monitor->delivery);
	text_free(&monitor->census_cpus);
	json_unref(&monitor->tasks);
}

void monitor_order_port(struct monitor *monitor, const char *netns, const char *device)
{
	struct probe *probe = probe_for(monitor, netns);

	add_once(&probe->devices, device);
	add_once(&probe->order, device);
	probe->ordered = true;
}

void monitor_order_settings(struct monitor *monitor, const char *netns, const char *device)
{
	struct probe *probe = probe_for(monitor, netns);

	json_object_object_del(probe->settings, device);
	add_once(&probe->settings_order, device);
	probe->ordered = true;
}

json_object *monitor_settings(const struct monitor *monitor, const char *netns, const char *device)
{
	const struct probe *probe = find_probe(monitor, netns);

	return probe ? json_get(probe->settings, device) : NULL;
}

void monitor_order_census(struct monitor *monitor)
{
	cpu_set_t cpus = { 0 };

	json_unref(&monitor->tasks);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (monitor->cores->trial[cpu])
			CPU_SET(cpu, &cpus);
	text_clear(&monitor->census_cpus);
	cpuset_format(&cpus, &monitor->census_cpus);
	monitor->census = true;
	monitor->census_ordered = clock_now();
	probe_for(monitor, "")->ordered = true;
}

void monitor_wait(struct monitor *monitor, struct monitor_waiter *waiter,
		  void (*served)(struct monitor_waiter *waiter))
{
	struct probe *probe;

	monitor_withdraw(monitor, waiter);
	waiter->served = served;
	TAILQ_INSERT_TAIL(&monitor->waiters, waiter, link);
	TAILQ_FOREACH(probe, &monitor->probes, link)
		if (probe->ordered && !probe->busy)
			ask(probe);
	timer_set(&monitor->delivery, 0, deliver);
}

void monitor_withdraw(struct monitor *monitor, struct monitor_waiter *waiter)
{
	if (waiter->served)
		TAILQ_REMOVE(&monitor->waiters, waiter, link);
	waiter->served = NULL;
}

bool monitor_is_fresh(const struct monitor *monitor, const struct watched *watched)
{
	const struct config *config = monitor->config;

	return watched->latest.usable && !watched->gone &&
	       source_is_fresh(&watched->source,
			       watched->latest.kind == READING_MODULE
				       ? MAX(config->module_interval, config->sample_interval)
				       : config->sample_interval);
}

const struct watched *monitor_find_listed(const struct monitor *monitor, enum reading_kind kind,
					  const char *netns, const char *name)
{
	const struct probe *probe = find_probe(monitor, netns);
	const struct watched *watched = probe ? find_watched(probe, kind, name) : NULL;

	return watched && !watched->gone ? watched : NULL;
}

const struct watched *monitor_find(const struct monitor *monitor, enum reading_kind kind,
				   const char *netns, const char *name)
{
	const struct watched *watched = monitor_find_listed(monitor, kind, netns, name);

	return watched && monitor_is_fresh(monitor, watched) ? watched : NULL;
}

const struct watched *monitor_find_rdma(const struct monitor *monitor, const char *netns,
					const char *device)
{
	const struct watched *netdev = monitor_find_listed(monitor, READING_PORT, netns, device);
	const struct probe *probe = find_probe(monitor, netns);
	const struct watched *rdma = probe && !netdev ? find_named_rdma(probe, device) : NULL;

	if (probe && netdev)
		TAILQ_FOREACH(rdma, &probe->watched, link)
			if (!rdma->gone && watched_is_netdev_of(netdev, rdma))
				break;
	return rdma && monitor_is_fresh(monitor, rdma) ? rdma : NULL;
}

const struct module *monitor_module_of(const struct monitor *monitor, const struct watched *port)
{
	const struct watched *module =
		monitor_find(monitor, READING_MODULE, port->netns, port->latest.name);

	return module ? &module->latest.module : NULL;
}

bool monitor_shows_rdma(const struct monitor *monitor, const struct watched *rdma)
{
	const struct probe *probe;

	TAILQ_FOREACH(probe, &monitor->probes, link) {
		const struct watched *same = find_watched(probe, READING_RDMA, rdma->latest.name);

		if (same && monitor_is_fresh(monitor, same))
			return same == rdma;
	}
	return false;
}
