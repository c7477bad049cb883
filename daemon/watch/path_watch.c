#include "daemon/watch/path_watch.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/watch/flow_watch.h"
#include "daemon/watch/levels.h"
#include "daemon/watch/watched_path.h"

#define LEVELS_SAVED_EVERY (10 * MINUTE)
#define FIRST_LEVELS_SAVED_AFTER (45 * SECOND)

/* Other tasks have had this much of a CPU, in a second, if it is worth a mention. */
#define BUSY_CORE 0.2

static struct path_watch *watch_of(struct path_watcher *watcher)
{
	return container_of(watcher, struct path_watch, watcher);
}

static double minute_ratio(const struct path *path, bool of_reliable)
{
	if (!path->watched || transports[path->config.transport].reliable != of_reliable)
		return NAN;
	return last_minute_ratio(&path->watched->minute, clock_now());
}

double path_watch_minute_loss(const struct path *path)
{
	return minute_ratio(path, false);
}

double path_watch_minute_retransmits(const struct path *path)
{
	return minute_ratio(path, true);
}

/* Keeping in step with the config and the incidents. */

/* With any of these changed, it is another route or another round trip. */
static uint64_t section_hash(const struct path_config *config)
{
	auto_text struct text keys = { 0 };

	text_addf(&keys, "%s %" PRIu64 " %" PRIu64, transports[config->transport].name,
		  config->settings.size, config->settings.dscp);
	for_each_role(role)
		text_addf(&keys, " %s %s %s", config->end[role].address, config->end[role].device,
			  config->end[role].netns);
	text_add(&keys, config->provider);
	return text_hash(keys.data) >> 12;
}

static struct path_traits traits_of(const struct path_config *config)
{
	const struct settings *settings = &config->settings;

	return (struct path_traits){
		.reliable = transports[config->transport].reliable,
		.has_peer = *config->peer,
		.rate = settings->rate,
		.dscp = settings->dscp,
		.extra_echoes =
			(double)WARM_ECHO_INTERVAL / (double)settings_echo_interval(settings) - 1,
		.piece_time =
			settings->rate == RATE_MAX
				? 0
				: settings_piece_time(settings, config->transport, settings->rate),
	};
}

static void save_levels(struct path_watch *watch, struct watched_path *watched)
{
	levels_put(watch->incidents, &watched->subject, path_levels, &watched->detectors.levels);
	watched->levels_due = clock_now() + LEVELS_SAVED_EVERY;
}

/* What was judged against levels that no longer hold can be judged no further. */
static void heed_config(struct path_watch *watch, struct watched_path *watched,
			const struct path_config *config)
{
	struct path_detectors *detectors = &watched->detectors;
	unsigned int void_kinds;

	detectors->traits = traits_of(config);
	void_kinds = path_detectors_set_section(detectors, section_hash(config));
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++)
		if (void_kinds >> kind & 1)
			incidents_abandon(watch->incidents, &watched->subject, kind);
	watched->levels_due = clock_now() + FIRST_LEVELS_SAVED_AFTER;
}

static void heed_incidents(struct path_watch *watch, struct watched_path *watched,
			   const struct path_config *config)
{
	struct path_detectors *detectors = &watched->detectors;

	if (watched->loads != watch->incidents->loads)
		levels_get(watch->incidents, &watched->subject, path_levels, &detectors->levels);
	watched->loads = watch->incidents->loads;
	heed_config(watch, watched, config);
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++) {
		const struct incident *incident =
			incidents_find(watch->incidents, &watched->subject, kind);

		if (incident && path_detectors_heed(detectors, incident, clock_now()))
			save_levels(watch, watched);
		watched->reported[kind] = path_finding(detectors, kind)->open;
	}
}

static struct watched_path *create(struct path_watch *watch, const struct path_config *config)
{
	struct watched_path *watched = must_calloc(1, sizeof(*watched));

	watched->subject.path = string_copy(config->name);
	watched->subject.peer = string_copy(config->peer);
	watched->incidents = watch->incidents;
	watched->loads = NEVER;
	path_detectors_init(&watched->detectors);
	watched->track = recorder_open_path(watch->recorder, &watched->subject);
	return watched;
}

static void release(struct path *path)
{
	struct watched_path *watched = path->watched;

	track_close(watched->track);
	path_detectors_free(&watched->detectors);
	subject_free(&watched->subject);
	free(watched->flows);
	free(watched->ports);
	free(watched);
	path->watched = NULL;
}

static void on_removed(struct path_watcher *watcher, struct path *path)
{
	if (!path->watched)
		return;
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++)
		incidents_abandon(watch_of(watcher)->incidents, &path->watched->subject, kind);
	release(path);
}

/* By the name that the port's own incidents have. No netdev's name holds a colon. */
static void note_device(struct subject *subject, const struct runner *runner)
{
	const char *device = end_device(runner, ROLE_TX);
	char adapter[RDMA_NAME_SIZE];
	struct rdma_name port = rdma_name(adapter, rdma_parse_name(device, adapter));

	if (strchr(device, ':') && transports[runner->config->transport].uses_rdma)
		device = port.text;
	if (*device && strcmp(device, or_empty(subject->device)) != 0) {
		string_set(&subject->device, device);
		string_set(&subject->netns, end_netns(runner, ROLE_TX));
	}
}

/* NULL for a path that is not kept warm. */
static struct watched_path *provide(struct path_watch *watch, struct path *path)
{
	struct watched_path *watched = path->watched;

	if (!path->config.warm) {
		on_removed(&watch->watcher, path);
		return NULL;
	}
	if (!watched)
		watched = path->watched = create(watch, &path->config);
	if (watched->attended && clock_now() - watched->attended >= FROZEN_AFTER)
		watched->thawed = clock_now();
	watched->attended = clock_now();
	note_device(&watched->subject, &path->runner);
	if (watched->revision != watch->incidents->revision || watched->epoch != path->epoch)
		heed_incidents(watch, watched, &path->config);
	if (watched->epoch && watched->epoch != path->epoch)
		movements_add_change(&watched->detectors.movements, clock_now(), "config", NULL,
				     NULL, NULL);
	watched->revision = watch->incidents->revision;
	watched->epoch = path->epoch;
	return watched;
}

static void report(struct path_watch *watch, struct watched_path *watched, enum incident_kind kind)
{
	const struct finding *finding = path_finding(&watched->detectors, kind);

	if (finding->open || watched->reported[kind])
		incidents_report(watch->incidents, &watched->subject, kind, finding,
				 &watched->detectors.movements);
	watched->reported[kind] = finding->open;
}

/* What the path tells. */

static struct path_condition condition_of(const struct path *path)
{
	const struct watched_path *watched = path->watched;
	const struct path_fsm *fsm = &path->fsm;
	bool froze = watched->thawed && clock_now() - watched->thawed < FROZEN_AFTER;
	const char *cause = fsm->failure.kind == FAILURE_STALL ? watched->stall.message
							       : fsm->failure.error.message;

	if (!fsm->failure.kind)
		return (struct path_condition){ .state = fsm->state == PATH_WARM
								 ? CONDITION_WARM
								 : CONDITION_RESTING };
	return (struct path_condition){
		.state = CONDITION_DOWN,
		.last_traffic = path_last_traffic(path),
		.failure = &fsm->failure,
		.cause = froze ? "this host, or its daemon, was frozen" : cause,
		.link_down = watched->link_down,
		.host_froze = froze,
		.peer_left = fsm->peer_left,
	};
}

static void note_condition(struct path_watch *watch, struct path *path)
{
	struct watched_path *watched = path->watched;
	const char *finding = runner_finding(&path->runner);
	struct path_condition condition;

	if (path->fsm.state != PATH_STALLED || *finding || !*watched->stall.message)
		error_format(&watched->stall, "%s",
			     *finding ? finding : "both ends run, and nothing arrives");
	condition = condition_of(path);
	path_detectors_note(&watched->detectors, &condition, clock_now());
	report(watch, watched, INCIDENT_DOWN);
}

static void on_changed(struct path_watcher *watcher, struct path *path)
{
	if (provide(watch_of(watcher), path))
		note_condition(watch_of(watcher), path);
}

static void note_ports(struct watched_path *watched, const struct port_check_input *input)
{
	if (!watched->ports && (input->port[ROLE_TX] || input->port[ROLE_RX]))
		watched->ports = must_calloc(ROLE_COUNT, sizeof(*watched->ports));
	watched->link_down = false;
	for_each_role(role) {
		const struct port *port = input->port[role];

		if (!port)
			continue;
		if (!strcmp(watched->ports[role].device, port->device))
			movements_add_port(&watched->detectors.movements, input->now,
					   &watched->ports[role], port);
		watched->ports[role] = *port;
		watched->link_down |= !port->up;
	}
}

static void note_cores(struct watched_path *watched, const struct runner *runner, uint64_t now)
{
	const struct placement *placement = &runner->warm_placement;
	cpu_set_t noted = { 0 };

	for_each_role(role) {
		for (unsigned int i = 0; i < placement->threads[role]; i++) {
			int cpu = placement->thread[role][i].cpu;

			if (cpu == CPU_UNPINNED || CPU_ISSET(cpu, &noted) ||
			    runner->cores->foreign_share[cpu] < BUSY_CORE)
				continue;
			CPU_SET(cpu, &noted);
			movements_add_busy_core(&watched->detectors.movements, now, cpu,
						runner->cores->foreign_share[cpu]);
		}
	}
}

static void on_checked(struct path_watcher *watcher, struct path *path,
		       const struct port_check_input *ports)
{
	struct path_watch *watch = watch_of(watcher);
	struct watched_path *watched = provide(watch, path);

	if (!watched)
		return;
	note_ports(watched, ports);
	note_cores(watched, &path->runner, ports->now);
	note_condition(watch, path);
	for (enum incident_kind kind = INCIDENT_DOWN + 1; kind < PATH_KINDS; kind++)
		if (path_is_quiet(path))
			report(watch, watched, kind);
	if (ports->now >= watched->levels_due)
		save_levels(watch, watched);
}

/* An adapter counts for its whole port, so the share is of all that the port has moved. */
static void count_rdma_retransmits(const struct path_watch *watch, const struct path *path,
				   struct path_interval *interval)
{
	enum role role = settings_requester(&path->config.settings);
	const struct watched *port = end_watched_rdma(&path->runner, role, watch->paths->monitor);
	const struct rdma_link *link = end_rdma(&path->runner, role);
	double bytes =
		port ? (double)port->totals.rdma.bytes[role == ROLE_TX ? RDMA_TX : RDMA_RX].value
		     : NAN;
	uint64_t retransmits = path->port_check.rdma_retransmits;
	struct watched_path *watched = path->watched;

	if (port && link->mtu && !interval->first && !isnan(path->port_check.rdma_counted)) {
		interval->retransmits.events = (double)(retransmits - watched->rdma_retransmits);
		interval->retransmits.total =
			fmax(interval->sent_bytes, bytes - watched->rdma_bytes) /
			(double)MIN(link->mtu, path->config.settings.size);
	}
	watched->rdma_retransmits = retransmits;
	watched->rdma_bytes = bytes;
}

static struct observation ratio_of(const struct counted *counted)
{
	double ratio = fmin(counted->events / counted->total, 1);

	return (struct observation){ ratio, ratio, counted->total };
}

static struct observation delay_of(struct delay_summary delay)
{
	return (struct observation){ delay.mean, delay.longest, delay.count };
}

static void record(const struct path *path, const struct path_interval *interval)
{
	struct round_trip_summary delays = round_trips_summarise(interval);
	double bps = path->meter.throughput_bps;
	struct observation lost[PATH_MEASURES] = { [PATH_LOSS] = ratio_of(&interval->loss) };
	struct observation others[PATH_MEASURES] = {
		[PATH_THROUGHPUT] = { bps, bps,
				      isnan(bps) ? 0
						 : clock_seconds(interval->to - interval->from) },
		[PATH_RTT] = delay_of(delays.total),
		[PATH_NETWORK_RTT] = delay_of(delays.network),
		[PATH_HOST_DELAY] = delay_of(delays.hosts),
		[PATH_RETRANSMITS] = ratio_of(&interval->retransmits),
	};

	track_add(path->watched->track, interval->from, interval->to, others);
	if (interval->loss.total)
		track_add(path->watched->track, interval->loss.from, interval->loss.to, lost);
}

static void on_measured(struct path_watcher *watcher, struct path *path,
			struct path_interval *interval)
{
	struct path_watch *watch = watch_of(watcher);
	struct watched_path *watched = provide(watch, path);

	if (!watched)
		return;
	if (transports[path->config.transport].uses_rdma)
		count_rdma_retransmits(watch, path, interval);
	last_minute_add(&watched->minute,
			watched->detectors.traits.reliable ? &interval->retransmits
							   : &interval->loss,
			interval->to);
	record(path, interval);
	flow_watch_count(path, interval);
	watched->detectors.local = path_wire(path) == WIRE_LOCAL;
	path_detectors_add(&watched->detectors, interval);
	for (enum incident_kind kind = INCIDENT_DOWN + 1; kind < PATH_KINDS; kind++)
		report(watch, watched, kind);
}

void path_watch_set_fault(struct path *path, const struct fault *fault)
{
	if (!path->watched)
		return;
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++)
		if (incident_kind_shows(kind, fault->symptom))
			incidents_explain(path->watched->incidents, &path->watched->subject, kind,
					  fault);
}

void path_watch_start(struct path_watch *watch, struct paths *paths, struct incidents *incidents,
		      struct recorder *recorder)
{
	*watch = (struct path_watch){
		{ on_measured, on_changed, on_checked, on_removed }, paths, incidents, recorder
	};
	paths->observer.watcher = &watch->watcher;
}

void path_watch_stop(struct path_watch *watch)
{
	watch->paths->observer.watcher = NULL;
	for (size_t i = 0; i < watch->paths->count; i++) {
		struct path *path = watch->paths->path[i];

		if (!path->watched)
			continue;
		save_levels(watch, path->watched);
		release(path);
	}
}
