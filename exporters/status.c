#include "exporters/status.h"

#include <math.h>
#include <unistd.h>

#include "config/fleet.h"
#include "daemon/watch/flow_watch.h"
#include "host/ports/fec.h"

static bool is_flowing(const struct path *path)
{
	return !path_is_quiet(path) &&
	       (path->fsm.state == PATH_WARM || path->fsm.state == PATH_STALLED);
}

/* @meter is NULL unless warm traffic flows. */
static void fill_threads(struct end_status *end, const struct runner *runner, enum role role,
			 bool running, const struct run_meter *meter)
{
	struct placement placement = runner_placement(runner);
	const integer_list *tids = &runner_reply(runner, role, OP_START)->worker.tids;

	for (unsigned int i = 0; i < placement.threads[role]; i++) {
		struct thread_placement placed = placement.thread[role][i];

		if (placed.cpu != CPU_UNPINNED)
			end->cpus.cpu[end->cpus.count++] = (uint16_t)placed.cpu;
		if (i < tids->count && running)
			*list_append(&end->threads) = (struct thread_status){
				.tid = tids->item[i],
				.cpu = placed.cpu,
				.poll = placed.spin ? THREAD_SPINS : THREAD_SLEEPS,
				.useful_ratio = meter ? meter->useful_ratio[role][i] : NAN,
			};
	}
}

static void fill_end(struct end_status *end, const struct runner *runner, enum role role,
		     bool running, const struct run_meter *meter)
{
	const struct child *worker = runner_end(runner, role)->worker;
	const struct step_reply *located = runner_reply(runner, role, OP_LOCATE);
	const struct end_reply *opened = &runner_reply(runner, role, OP_OPEN)->worker;
	const struct rdma_link *rdma = end_rdma(runner, role);
	const struct gpu_report *gpu = runner_gpu(runner, role);

	*end = (struct end_status){
		.pid = worker ? (uint64_t)child_pid(worker) : 0,
		.device = string_copy(end_device(runner, role)),
		.address = string_copy(located->worker.address),
		.mac = string_copy(opened->endpoint.mac),
		.port = opened->endpoint.port,
		.rdma = rdma ? to_json(rdma_link, rdma) : NULL,
		.gpu = gpu ? to_json(gpu_report, gpu) : NULL,
	};
	if (runner_is_far(runner, role)) {
		end->host = string_copy(end_host(runner, role));
		end->pid = located->pid;
		end->netns = string_copy(end_netns(runner, role));
	} else {
		end->netns = string_copy(runner->config->end[role].netns);
		if (!end->address)
			end->address = string_copy(runner->config->end[role].address);
	}
	if (end->gpu)
		end->memory = string_copy(opened->memory);
	fill_threads(end, runner, role, running, meter);
}

static void fill_counts(struct path_status *status, const struct path *path,
			const struct run_meter *meter)
{
	bool computes = meter && path->config.settings.workload;
	struct path_totals totals;

	path_read_totals(path, &totals);
	status->sent_messages = totals.tally[ROLE_TX].count[COUNT_MESSAGES];
	status->received_messages = totals.tally[ROLE_RX].count[COUNT_MESSAGES];
	status->lost_messages = totals.tally[ROLE_RX].count[COUNT_LOST];
	path_totals_free(&totals);
	status->minute_loss_ratio = path_watch_minute_loss(path);
	status->retransmit_ratio = path_watch_minute_retransmits(path);
	status->network_rtt_seconds = meter ? meter->network_rtt_seconds : NAN;
	status->host_delay_seconds = meter ? meter->host_delay_seconds : NAN;
	status->throughput_bps = meter ? meter->throughput_bps : NAN;
	status->loss_ratio = meter ? meter->loss_ratio : NAN;
	status->rtt_mean_seconds = meter ? meter->rtt_seconds : NAN;
	status->gpu_calls_per_second = computes ? meter->gpu_calls_per_second : NAN;
	status->gpu_busy_ratio = computes ? meter->gpu_busy_ratio : NAN;
}

static void fill_path(struct path_status *status, const struct path *path)
{
	const struct path_config *config = &path->config;
	const struct run_meter *meter = is_flowing(path) ? &path->meter : NULL;

	*status = (struct path_status){
		.name = string_copy(config->name),
		.transport = string_copy(transports[config->transport].name),
		.peer = string_copy(config->peer),
		.state = string_copy(path_state_names[path->fsm.state]),
		.failure.end = ROLE_COUNT,
		.state_seconds = clock_seconds(clock_now() - path->fsm.since),
		.warm = config->warm,
		.wire = path_wire(path),
		.wire_reason = string_copy(path->port_check.reason.message),
		.settings = settings_to_json(&config->settings, config->transport),
		.restarts = path->fsm.restarts,
	};
	if (*config->peer && config->warm)
		status->peer_up = path->fsm.peer_was_absent ? TRISTATE_NO : TRISTATE_YES;
	if (path->fsm.failure.kind) {
		status->failure = path->fsm.failure;
		status->error = string_copy(path->fsm.failure.error.message);
	}
	for_each_role(role)
		fill_end(role == ROLE_TX ? &status->tx : &status->rx, &path->runner, role,
			 !path_is_quiet(path) || path->fsm.phase == PHASE_TRIAL, meter);
	fill_counts(status, path, meter);
	flow_watch_count_healths(path, status->flows);
	status->degraded = path->fsm.state == PATH_WARM && flow_watch_flows(path) > 1 &&
			   status->flows[FLOW_GOOD] < flow_watch_flows(path);
}

/* Adds up the warm threads on each CPU; NAN where there is none to tell. */
static void sum_useful(const struct paths *paths, double useful[CPU_SETSIZE])
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		useful[cpu] = NAN;
	for (size_t i = 0; i < paths->count; i++) {
		const struct path *path = paths->path[i];
		const struct placement *placement = &path->runner.warm_placement;

		for_each_role(role) {
			for (unsigned int j = 0; is_flowing(path) && j < placement->threads[role];
			     j++) {
				int cpu = placement->thread[role][j].cpu;
				double ratio = path->meter.useful_ratio[role][j];

				if (cpu != CPU_UNPINNED && !isnan(ratio))
					useful[cpu] = fmax(useful[cpu], 0) + ratio;
			}
		}
	}
}

static void fill_cpus(struct daemon_status *status, const struct daemon *daemon)
{
	const struct cores *cores = daemon->cores;
	double useful[CPU_SETSIZE];

	sum_useful(&daemon->paths, useful);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cores->watched))
			*list_append(&status->cpus) = (struct cpu_status){
				.cpu = (unsigned int)cpu,
				.isolated = CPU_ISSET(cpu, &cores->topology.isolated),
				.threads = cores->warm.threads[cpu],
				.busy_ratio = cores_busy(cores, cpu),
				.useful_ratio = useful[cpu],
			};
}

static void add_port(struct daemon_status *status, const struct monitor *monitor,
		     const struct watched *watched)
{
	struct error_ratios ratios = fec_ratios(&watched->older, &watched->latest.port);
	const struct module *module = monitor_module_of(monitor, watched);

	*list_append(&status->ports) = (struct port_status){
		.port = watched->totals.port,
		.netns = string_copy(watched->netns),
		.pre_fec_error_ratio = ratios.before_fec,
		.post_fec_error_ratio = ratios.after_fec,
		.module = module ? module_to_json(module) : NULL,
	};
}

static void add_sample_error(struct daemon_status *status, const char *name,
			     const struct source *source)
{
	if (source->failing)
		pairs_set(&status->sample_errors, name, source->cause);
}

static void add_watched(struct daemon_status *status, const struct monitor *monitor,
			const struct watched *watched)
{
	add_sample_error(status, watched->label, &watched->source);
	if (watched->latest.kind == READING_PORT && monitor_is_fresh(monitor, watched))
		add_port(status, monitor, watched);
	if (watched->latest.kind == READING_RDMA && monitor_shows_rdma(monitor, watched))
		json_append(status->rdma, rdma_to_json(&watched->totals.rdma, watched->netns));
}

static void fill_ports(struct daemon_status *status, const struct monitor *monitor)
{
	const struct watched *watched;
	const struct probe *probe;

	status->rdma = json_new_array();
	add_sample_error(status, "cpu", &monitor->cores->source);
	TAILQ_FOREACH(probe, &monitor->probes, link)
		add_sample_error(status, probe->label, &probe->source);
	TAILQ_FOREACH(probe, &monitor->probes, link)
		TAILQ_FOREACH(watched, &probe->watched, link)
			if (!watched->gone)
				add_watched(status, monitor, watched);
}

static void fill_store(struct store_status *store, const struct daemon *daemon)
{
	store->file = string_copy(daemon->store.file);
	store->error = string_copy(daemon->store.trouble.message);
	store->damage = string_copy(daemon->store.damage.message);
}

static void fill_schedules(struct daemon_status *status, const struct scheduler *scheduler)
{
	for (size_t i = 0; i < scheduler->count; i++) {
		const struct schedule *schedule = &scheduler->schedules[i];

		*list_append(&status->schedules) = (struct schedule_status){
			.name = string_copy(schedule->config.name),
			.last = schedule->fired,
			.next = schedule->due == NEVER ? 0 : schedule->due,
			.skipped = schedule->skipped,
		};
	}
}

static void fill_served(struct daemon_status *status, const struct peer_server *server)
{
	const struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link) {
		const struct served_end *served = &lease->served;
		struct tally received = { 0 };
		struct served_status *entry;

		if (*served->fault.message)
			continue;
		entry = list_append(&status->served);
		entry->path = string_copy(served->config.name);
		entry->from = string_copy(lease->sender);
		entry->use = !served->running ? SERVED_IDLE
					      : (*lease->party ? SERVED_TRIAL : SERVED_WARM);
		end_add_tally(runner_end(&served->runner, ROLE_RX), &received);
		entry->received_bytes = received.count[COUNT_BYTES];
		fill_end(&entry->rx, &served->runner, ROLE_RX, served->running, NULL);
	}
}

static void fill_fleet(struct fleet_status *fleet, const struct daemon *daemon)
{
	const struct lock *lock = &daemon->paths.lock;
	struct error error;

	fleet->self = string_copy(daemon->config.fleet.self);
	fleet->hosts = string_copy(daemon->config.fleet.host_list);
	fleet->config = string_copy(daemon->reporter.hash.text);
	fleet->hosts_error = string_copy(daemon->host_source.error.message);
	fleet->scheme = string_copy(fleet_scheme(&daemon->config));
	fleet->port = fleet_port(&daemon->config);
	fleet->locked_by = string_copy(lock_is_firm(lock) ? lock->owner : NULL);
	fleet->name_conflict = string_copy(peer_names_conflict(&daemon->peer_names));
	if (!fleet->hosts_error && fleet_hosts_vary(&daemon->config.fleet) &&
	    !fleet_has_self(&daemon->config.fleet) &&
	    !fleet_is_guest(&daemon->config.fleet, daemon->config.fleet.self)) {
		error_format(&error, "this host, %s, is not among the hosts of %s", fleet->self,
			     host_origin_key(&daemon->config.fleet.origin));
		fleet->hosts_error = string_copy(error.message);
	}
	if (secrets_check_dates(&daemon->secrets, &daemon->config, &error) < 0)
		fleet->certificate_error = string_copy(error.message);
}

void status_list_pauses(pause_list *list, const struct pauses *pauses)
{
	list_for_each(pause, pauses)

		*list_append(list) =
			(struct pause_status){ string_copy(pause->holder), pause->keep_warm,
					       pause->since, pause->until };
}

json_object *status_to_json(const struct daemon *daemon)
{
	auto_struct(daemon_status) status = {
		.version = string_copy(VERSION),
		.pid = (uint64_t)getpid(),
		.started = daemon->started,
		.reload_error = string_copy(daemon->reload_error.message),
		.housekeeping_cpus = string_copy(text_string(&daemon->cores->housekeeping_list)),
		.sweeps.queued = daemon->queue.waiting,
	};

	if (queue_current(&daemon->queue))
		status.sweeps.running = string_copy(sweep_id(queue_current(&daemon->queue)));
	fill_store(&status.store, daemon);
	fill_fleet(&status.fleet, daemon);
	incidents_list_open(&daemon->incidents, &status.incidents);
	fill_served(&status, &daemon->peer_server);
	status_list_pauses(&status.pauses, &daemon->pauses);
	fill_schedules(&status, &daemon->scheduler);
	for (size_t i = 0; i < daemon->paths.count; i++)
		if (!daemon->paths.path[i]->reversed)
			fill_path(list_append(&status.paths), daemon->paths.path[i]);
	fill_ports(&status, &daemon->monitor);
	fill_cpus(&status, daemon);
	return to_json(daemon_status, &status);
}
