#include "daemon/watch/host_recorder.h"

#include <math.h>
#include <stdio.h>

#include "watch/port_observations.h"

struct recorded_port {
	char netns[NAME_SIZE];
	struct port last;
	struct track *track;
	bool seen; /* in this round */
};

struct recorded_core {
	struct track *track;
	uint64_t foreign;
};

struct host_recorder {
	struct recorder *recorder;
	const struct monitor *monitor;
	struct timer timer;
	LIST_OF(struct recorded_port) ports;
	struct recorded_core core[CPU_SETSIZE];
	struct cputime last; /* its time is 0 after a gap */
	bool swept;
};

static struct recorded_port *provide_port(struct host_recorder *host, const struct watched *watched,
					  const struct port *port)
{
	struct timeseries_key key = { TIMESERIES_PORT, port->device, watched->netns };
	struct recorded_port *new;

	list_for_each(known, &host->ports)
		if (!strcmp(known->last.device, key.name) && !strcmp(known->netns, key.scope))
			return known;
	new = list_append(&host->ports);
	text_copy(new->netns, sizeof(new->netns), key.scope);
	new->last = *port;
	new->track = recorder_open(host->recorder, &key);
	return new;
}

static void record_port(struct host_recorder *host, const struct watched *watched,
			const struct port *port)
{
	struct recorded_port *recorded = provide_port(host, watched, port);
	struct observation observations[PORT_MEASURES];

	recorded->seen = true;
	if (!port_observe(&recorded->last, port, monitor_module_of(host->monitor, watched),
			  observations))
		return;
	track_add(recorded->track, recorded->last.time, port->time, observations);
	recorded->last = *port;
}

/* So that no interval spans a time in which the port could not be read. */
static void forget_unseen_ports(struct host_recorder *host)
{
	for (size_t i = host->ports.count; i--;) {
		struct recorded_port *recorded = &host->ports.item[i];

		if (recorded->seen) {
			recorded->seen = false;
			continue;
		}
		track_close(recorded->track);
		*recorded = host->ports.item[--host->ports.count];
	}
}

static void record_ports(struct host_recorder *host)
{
	const struct watched *watched;
	const struct probe *probe;

	TAILQ_FOREACH(probe, &host->monitor->probes, link) {
		TAILQ_FOREACH(watched, &probe->watched, link) {
			struct port infiniband = { 0 };

			if (watched_is_infiniband(watched) &&
			    monitor_shows_rdma(host->monitor, watched)) {
				port_take_infiniband(&infiniband, &watched->latest.rdma);
				record_port(host, watched, &infiniband);
			} else if (watched->latest.kind == READING_PORT &&
				   monitor_is_fresh(host->monitor, watched)) {
				record_port(host, watched, &watched->latest.port);
			}
		}
	}
	forget_unseen_ports(host);
}

static struct track *open_core(struct recorder *recorder, int cpu)
{
	char name[16];

	snprintf(name, sizeof(name), "%d", cpu);
	return recorder_open(recorder, &(struct timeseries_key){ TIMESERIES_CORE, name, "" });
}

/* Other tasks' time is not counted during a sweep. */
static void record_core(struct host_recorder *host, const struct cores *cores, int cpu)
{
	struct recorded_core *core = &host->core[cpu];
	double seconds = clock_seconds(cores->latest.time - host->last.time);
	double foreign = fmin(clock_seconds(cores->foreign[cpu] - core->foreign) / seconds, 1);
	struct observation observations[CORE_MEASURES] = {
		[CORE_BUSY] =
			observation_of(cputime_busy(&host->last, &cores->latest, cpu), seconds),
		[CORE_FOREIGN] =
			observation_of(host->swept || cores->swept ? NAN : foreign, seconds),
	};

	if (!core->track)
		core->track = open_core(host->recorder, cpu);
	else if (host->last.time)
		track_add(core->track, host->last.time, cores->latest.time, observations);
	core->foreign = cores->foreign[cpu];
}

static void record_cores(struct host_recorder *host, const struct cores *cores)
{
	if (!cores_sample_is_fresh(cores)) {
		host->last.time = 0;
		return;
	}
	if (cores->latest.time == host->last.time)
		return;
	for (int cpu = 0; cpu < cores->latest.rows; cpu++)
		if (CPU_ISSET(cpu, &cores->watched))
			record_core(host, cores, cpu);
	cputime_copy(&host->last, &cores->latest);
	host->swept = cores->swept;
}

static void on_timer(struct timer *timer)
{
	struct host_recorder *host = container_of(timer, struct host_recorder, timer);

	record_ports(host);
	record_cores(host, host->monitor->cores);
	timer_set(timer, SECOND, on_timer);
}

struct host_recorder *host_recorder_start(struct recorder *recorder, const struct monitor *monitor)
{
	struct host_recorder *host = must_calloc(1, sizeof(*host));

	host->recorder = recorder;
	host->monitor = monitor;
	/* Between two rounds of the monitor, so that each of them is seen. */
	timer_set(&host->timer, SECOND / 2, on_timer);
	return host;
}

void host_recorder_free(struct host_recorder *host)
{
	timer_cancel(&host->timer);
	list_for_each(port, &host->ports)
		track_close(port->track);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		track_close(host->core[cpu].track);
	free(host->ports.item);
	cputime_free(&host->last);
	free(host);
}
