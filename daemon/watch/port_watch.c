#include "daemon/watch/port_watch.h"

#include "daemon/watch/levels.h"
#include "watch/port_detectors.h"

#define SAVE_LEVELS_EVERY (10 * MINUTE)

/* A worker that owns a port does not report it while it restarts. */
#define GONE_AFTER (10 * SECOND)

struct judged_port {
	char *label; /* the monitor's */
	struct subject subject;
	struct port_detectors detectors;
	bool reported[INCIDENT_KINDS]; /* as open */
	uint64_t listed, sampled, module_sampled;
	uint64_t revision, loads; /* of the incidents, when they were last heeded */
	struct port_levels saved;
	uint64_t levels_due;
	TAILQ_ENTRY(judged_port) link;
};

/* One cable may show as several devices. The first that the monitor lists is judged for it. */

/* InfiniBand counts its errors in the RDMA port, and Ethernet in the netdev. */
static void compare_devices(const struct watched *own, const struct watched *other, bool earlier,
			    struct port_context *context)
{
	const struct port *port = &own->latest.port, *other_port = &other->latest.port;

	if (watched_is_netdev_of(other, own) && watched_is_infiniband(own)) {
		context->link_speed = MAX(context->link_speed, other->use.link_speed);
	} else if (watched_is_netdev_of(other, own) ||
		   (watched_is_netdev_of(own, other) && watched_is_infiniband(other))) {
		context->line_elsewhere = context->pcie_elsewhere = true;
	} else if (own->latest.kind != other->latest.kind) {
		return;
	} else if (own->latest.kind == READING_RDMA) {
		if (earlier && !strcmp(own->latest.name, other->latest.name))
			context->line_elsewhere = context->pcie_elsewhere = true;
	} else if (other_port->enabled && port_is_same(port, other_port)) {
		context->link_speed = MAX(context->link_speed, other->use.link_speed);
		context->line_elsewhere |= earlier;
		context->pcie_elsewhere |= earlier && !strcmp(port->pci, other_port->pci);
	}
}

static struct port_context context_of(const struct monitor *monitor, const struct watched *own)
{
	struct port_context context = {
		.link_speed = own->use.link_speed,
		.swept_until = monitor->swept_until,
		.restarted_until = own->use.restarts ? monitor->rested_until : 0,
	};
	const struct watched *other;
	const struct probe *probe;
	bool earlier = true;

	if (own->latest.kind == READING_PORT && !own->latest.port.hardware)
		return context;
	TAILQ_FOREACH(probe, &monitor->probes, link) {
		TAILQ_FOREACH(other, &probe->watched, link) {
			earlier &= other != own;
			if (other != own && !other->gone)
				compare_devices(own, other, earlier, &context);
		}
	}
	return context;
}

static bool is_news(const struct watched *watched, uint64_t *sampled)
{
	bool news = watched->latest.usable && watched->source.sampled != *sampled;

	*sampled = watched->source.sampled;
	return news;
}

/* A module that cannot be read may still be there. One that reads as nothing is not. */
static void take_module(const struct monitor *monitor, struct judged_port *judged,
			const struct watched *port)
{
	const struct watched *module;

	if (!monitor->config->module_interval || !port->latest.port.hardware || port->reported) {
		port_detectors_take_module(&judged->detectors, NULL, 0);
		return;
	}
	module = monitor_find_listed(monitor, READING_MODULE, port->netns, port->latest.name);
	if (module && is_news(module, &judged->module_sampled))
		port_detectors_take_module(&judged->detectors, &module->latest.module,
					   module->source.sampled);
	else if (module && module->source.sampled && !module->latest.usable &&
		 !module->source.failing)
		port_detectors_take_module(&judged->detectors, NULL, 0);
}

static void take_readings(const struct monitor *monitor, struct judged_port *judged,
			  const struct watched *watched)
{
	const struct reading *reading = &watched->latest;
	struct port_context context;

	if (!is_news(watched, &judged->sampled))
		return;
	context = context_of(monitor, watched);
	if (reading->kind == READING_RDMA) {
		port_detectors_take_rdma(&judged->detectors, &reading->rdma, reading->name,
					 judged->sampled, &context);
		return;
	}
	port_detectors_take_port(&judged->detectors, &reading->port, &context);
	/* IPoIB's netdev is the only way to its port's module. */
	if (context.line_elsewhere && reading->port.ethernet)
		port_detectors_take_module(&judged->detectors, NULL, 0);
	else
		take_module(monitor, judged, watched);
}

static void heed_incidents(const struct incidents *incidents, struct judged_port *judged)
{
	if (judged->loads != incidents->loads &&
	    levels_get(incidents, &judged->subject, port_levels, &judged->saved))
		port_detectors_set_levels(&judged->detectors, &judged->saved);
	for_each_port_kind(kind) {
		const struct incident *incident = incidents_find(incidents, &judged->subject, kind);
		bool open = incident && incident_is_open(incident);

		if (open && !judged->reported[kind]) {
			port_detectors_resume(&judged->detectors, kind, clock_now());
		} else if (judged->reported[kind] && incident &&
			   incident->outcome == OUTCOME_ACCEPTED) {
			port_detectors_accept(&judged->detectors, kind);
			judged->levels_due = 0;
		}
		judged->reported[kind] = open;
	}
	judged->revision = incidents->revision;
	judged->loads = incidents->loads;
}

static void report(struct incidents *incidents, struct judged_port *judged)
{
	for_each_port_kind(kind) {
		const struct finding *finding = port_finding(&judged->detectors, kind);

		if (judged->reported[kind] && !finding->began)
			incidents_abandon(incidents, &judged->subject, kind);
		else if (judged->reported[kind] || finding->open)
			incidents_report(incidents, &judged->subject, kind, finding,
					 &judged->detectors.movements);
		judged->reported[kind] = finding->open;
	}
}

static void save_levels(struct incidents *incidents, struct judged_port *judged, uint64_t now)
{
	struct port_levels levels = port_detectors_levels(&judged->detectors);
	bool drifts = levels.fec.seconds || levels.light.lanes || !judged->levels_due;

	if (!port_levels_are_new(&judged->saved, &levels) && !(drifts && now >= judged->levels_due))
		return;
	levels_put(incidents, &judged->subject, port_levels, &levels);
	judged->saved = levels;
	judged->levels_due = now + SAVE_LEVELS_EVERY;
}

/* Moves it out of @before, where it is the first unless the monitor's list has changed. */
static struct judged_port *take_over(struct judged_ports *before, const struct watched *watched,
				     uint64_t now)
{
	struct judged_port *judged;

	TAILQ_FOREACH(judged, before, link) {
		if (!strcmp(judged->label, watched->label)) {
			TAILQ_REMOVE(before, judged, link);
			return judged;
		}
	}
	judged = must_calloc(1, sizeof(*judged));
	judged->label = must_strdup(watched->label);
	judged->subject.device = string_copy(watched->latest.name);
	judged->subject.netns = string_copy(watched->netns);
	judged->loads = NEVER;
	judged->levels_due = now + SAVE_LEVELS_EVERY;
	return judged;
}

static void judge(struct port_watch *watch, struct judged_port *judged,
		  const struct watched *watched, uint64_t now)
{
	judged->listed = now;
	if (judged->revision != watch->incidents->revision)
		heed_incidents(watch->incidents, judged);
	take_readings(watch->monitor, judged, watched);
	report(watch->incidents, judged);
	save_levels(watch->incidents, judged, now);
}

static void judged_free(struct judged_port *judged)
{
	port_detectors_free(&judged->detectors);
	subject_free(&judged->subject);
	free(judged->label);
	free(judged);
}

static void keep_or_abandon(struct port_watch *watch, struct judged_port *judged, uint64_t now)
{
	if (now - judged->listed < GONE_AFTER) {
		TAILQ_INSERT_TAIL(&watch->ports, judged, link);
		return;
	}
	for_each_port_kind(kind)
		incidents_abandon(watch->incidents, &judged->subject, kind);
	judged_free(judged);
}

/* It has a timer of its own, since incidents must be spoken for however rare the readings are. */
static void on_timer(struct timer *timer)
{
	struct port_watch *watch = container_of(timer, struct port_watch, timer);
	struct judged_ports before = TAILQ_HEAD_INITIALIZER(before);
	const struct watched *watched;
	struct judged_port *judged;
	const struct probe *probe;
	uint64_t now = clock_now();

	TAILQ_CONCAT(&before, &watch->ports, link);
	TAILQ_FOREACH(probe, &watch->monitor->probes, link) {
		TAILQ_FOREACH(watched, &probe->watched, link) {
			if (watched->gone || watched->latest.kind == READING_MODULE)
				continue;
			judged = take_over(&before, watched, now);
			TAILQ_INSERT_TAIL(&watch->ports, judged, link);
			judge(watch, judged, watched, now);
		}
	}
	while ((judged = TAILQ_FIRST(&before))) {
		TAILQ_REMOVE(&before, judged, link);
		keep_or_abandon(watch, judged, now);
	}
	timer_set(timer, MIN(watch->monitor->config->sample_interval, SECOND), on_timer);
}

void port_watch_start(struct port_watch *watch, const struct monitor *monitor,
		      struct incidents *incidents)
{
	*watch = (struct port_watch){ .monitor = monitor, .incidents = incidents };
	TAILQ_INIT(&watch->ports);
	on_timer(&watch->timer);
}

void port_watch_stop(struct port_watch *watch)
{
	struct judged_port *next;

	timer_cancel(&watch->timer);
	for (struct judged_port *judged = TAILQ_FIRST(&watch->ports); judged; judged = next) {
		next = TAILQ_NEXT(judged, link);
		judged->levels_due = MIN(judged->levels_due, clock_now());
		save_levels(watch->incidents, judged, clock_now());
		judged_free(judged);
	}
}
