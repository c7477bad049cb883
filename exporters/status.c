#include "exporters/status.h"

#include <math.h>
#include <unistd.h>

#include "config/fleet.h"
#include "host/ports/fec.h"

static bool is_flowing(const struct path *path)
{
	return !path_is_quiet(path) &&
	       (path->fsm.state == PATH_WARM || path->fsm.state == PATH_STALLED);
}

/* @meter is NULL unless warm traffic flows. */
static void put_threads(json_object *end, const struct runner *runner, enum role role, bool running,
			const struct run_meter *meter)
{
	struct placement placement = runner_placement(runner);
	json_object *tids = json_get(runner_reply(runner, role, OP_START), "tids");
	json_object *cpus = json_put(end, "cpus", json_new_array());
	json_object *threads = json_put(end, "threads", json_new_array());

	for (unsigned int i = 0; i < placement.threads[role]; i++) {
		struct thread_placement placed = placement.thread[role][i];
		json_object *thread;

		if (placed.cpu != CPU_UNPINNED)
			json_append(cpus, json_object_new_int(placed.cpu));
		if (!json_at(tids, i) || !running)
			continue;
		thread = json_append(threads, json_new_object());
		json_put(thread, "tid", json_object_get(json_at(tids, i)));
		if (placed.cpu != CPU_UNPINNED)
			json_put_int(thread, "cpu", placed.cpu);
		json_put_string(thread, "poll", placed.spin ? "spin" : "sleep");
		if (meter)
			json_put_double(thread, "useful_ratio", meter->useful_ratio[role][i]);
	}
}

static json_object *end_to_json(const struct runner *runner, enum role role, bool running,
				const struct run_meter *meter)
{
	const struct child *worker = runner_end(runner, role)->worker;
	json_object *endpoint = json_get(runner_reply(runner, role, OP_OPEN), "endpoint");
	json_object *end = json_new_object();

	if (worker)
		json_put_int(end, "pid", child_pid(worker));
	if (runner_is_far(runner, role)) {
		json_put_string(end, "host", end_host(runner, role));
		json_copy(end, runner_reply(runner, role, OP_LOCATE), "pid");
		json_put_string(end, "netns", end_netns(runner, role));
	} else {
		json_put_string(end, "netns", runner->config->end[role].netns);
		json_put_string(end, "address", runner->config->end[role].address);
	}
	json_put_string(end, "device", end_device(runner, role));
	json_put_string(end, "address",
			json_get_string(runner_reply(runner, role, OP_LOCATE), "address"));
	json_put_string(end, "mac", json_get_string(endpoint, "mac"));
	if (json_get(endpoint, "port"))
		json_put_u64(end, "port", json_get_u64(endpoint, "port"));
	if (end_rdma(runner, role))
		json_put(end, "rdma", json_object_get(end_rdma(runner, role)));
	if (runner_gpu(runner, role)) {
		json_put(end, "gpu", json_object_get(runner_gpu(runner, role)));
		json_put_string(end, "memory",
				json_get_string(runner_reply(runner, role, OP_OPEN), "memory"));
	}
	put_threads(end, runner, role, running, meter);
	return end;
}

static void put_totals(json_object *object, const struct path *path)
{
	struct path_totals totals;
	const uint64_t *tx = totals.tally[ROLE_TX].count, *rx = totals.tally[ROLE_RX].count;

	path_read_totals(path, &totals);
	json_put_u64(object, "restarts", path->fsm.restarts);
	json_put_u64(object, "sent_messages", tx[COUNT_MESSAGES]);
	json_put_u64(object, "received_messages", rx[COUNT_MESSAGES]);
	json_put_u64(object, "lost_messages", rx[COUNT_LOST]);
	path_totals_free(&totals);
}

static void put_recent(json_object *object, const struct path *path)
{
	json_put_double(object, "throughput_bps", path->meter.throughput_bps);
	json_put_double(object, "loss_ratio", path->meter.loss_ratio);
	json_put_double(object, "rtt_mean_seconds", path->meter.rtt_seconds);
	if (!path->config.settings.workload)
		return;
	json_put_double(object, "gpu_calls_per_second", path->meter.gpu_calls_per_second);
	json_put_double(object, "gpu_busy_ratio", path->meter.gpu_busy_ratio);
}

static json_object *path_to_json(const struct path *path)
{
	const struct path_config *config = &path->config;
	json_object *object = json_new_object();

	json_put_string(object, "name", config->name);
	json_put_string(object, "transport", transports[config->transport].name);
	json_put_string(object, "peer", config->peer);
	if (*config->peer && config->warm)
		json_put_bool(object, "peer_up", !path->fsm.peer_was_absent);
	json_put_string(object, "state", path_state_names[path->fsm.state]);
	json_put(object, "error",
		 path->fsm.failure.kind ? json_object_new_string(path->fsm.failure.error.message)
					: NULL);
	if (path->fsm.failure.kind)
		json_put(object, "failure", to_json(failure, &path->fsm.failure));
	json_put_double(object, "state_seconds", clock_seconds(clock_now() - path->fsm.since));
	json_put_bool(object, "warm", config->warm);
	json_put_string(object, "wire", wire_names[path_wire(path)]);
	json_put_string(object, "wire_reason", path->port_check.reason.message);
	json_put(object, "settings", settings_to_json(&config->settings, config->transport));
	for_each_role(role)
		json_put(object, role_name(role),
			 end_to_json(&path->runner, role,
				     !path_is_quiet(path) || path->fsm.phase == PHASE_TRIAL,
				     is_flowing(path) ? &path->meter : NULL));
	put_totals(object, path);
	if (is_flowing(path))
		put_recent(object, path);
	return object;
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

static json_object *cpus_to_json(const struct daemon *daemon)
{
	const struct cores *cores = daemon->cores;
	json_object *cpus = json_new_array();
	double useful[CPU_SETSIZE];

	sum_useful(&daemon->paths, useful);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		json_object *entry;

		if (!CPU_ISSET(cpu, &cores->watched))
			continue;
		entry = json_append(cpus, json_new_object());
		json_put_int(entry, "cpu", cpu);
		json_put_bool(entry, "isolated", CPU_ISSET(cpu, &cores->topology.isolated));
		json_put_u64(entry, "threads", cores->warm.threads[cpu]);
		json_put_double(entry, "busy_ratio", cores_busy(cores, cpu));
		json_put_double(entry, "useful_ratio", useful[cpu]);
	}
	return cpus;
}

static json_object *port_to_json(const struct monitor *monitor, const struct watched *watched)
{
	struct error_ratios ratios = fec_ratios(&watched->older, &watched->latest.port);
	const struct module *module = monitor_module_of(monitor, watched);
	json_object *port = port_describe(&watched->totals.port, watched->netns);

	port_put_counters(port, &watched->totals.port);
	json_put_double(port, "pre_fec_error_ratio", ratios.before_fec);
	json_put_double(port, "post_fec_error_ratio", ratios.after_fec);
	if (module)
		json_put(port, "module", module_to_json(module));
	return port;
}

static void put_failure(json_object *failures, const char *name, const struct source *source)
{
	if (source->failing)
		json_put_string(failures, name, source->cause);
}

static void put_ports(json_object *status, const struct monitor *monitor)
{
	json_object *ports = json_put(status, "ports", json_new_array());
	json_object *rdma = json_put(status, "rdma", json_new_array());
	json_object *failures = json_put(status, "sample_errors", json_new_object());
	const struct probe *probe;

	put_failure(failures, "cpu", &monitor->cores->source);
	TAILQ_FOREACH(probe, &monitor->probes, link)
		put_failure(failures, probe->label, &probe->source);
	for (const struct watched *watched = NULL; (watched = monitor_next(monitor, watched));) {
		put_failure(failures, watched->label, &watched->source);
		if (watched->latest.kind == READING_PORT && monitor_is_fresh(monitor, watched))
			json_append(ports, port_to_json(monitor, watched));
		if (watched->latest.kind == READING_RDMA && monitor_shows_rdma(monitor, watched))
			json_append(rdma, rdma_to_json(&watched->totals.rdma, watched->netns));
	}
}

static void put_store(json_object *status, const struct daemon *daemon)
{
	json_object *store = json_put(status, "store", json_new_object());

	json_put_string(store, "file", *daemon->store.directory ? daemon->store.file : NULL);
	json_put_string(store, "error", daemon->store.trouble.message);
	json_put_string(store, "damage", daemon->store.damage.message);
}

static json_object *schedules_to_json(const struct scheduler *scheduler)
{
	json_object *schedules = json_new_array();

	for (size_t i = 0; i < scheduler->count; i++) {
		const struct schedule *schedule = &scheduler->schedules[i];
		json_object *entry = json_append(schedules, json_new_object());

		json_put_string(entry, "name", schedule->config.name);
		json_put_time(entry, "last", schedule->fired);
		json_put_time(entry, "next", schedule->due == NEVER ? 0 : schedule->due);
		json_put_u64(entry, "skipped", schedule->skipped);
	}
	return schedules;
}

static json_object *served_ends_to_json(const struct peer_server *server)
{
	json_object *list = json_new_array();
	const struct lease *lease;

	TAILQ_FOREACH(lease, &server->leases, link) {
		const struct served_end *served = &lease->served;
		struct tally received = { 0 };
		json_object *entry;

		if (*served->fault.message)
			continue;
		entry = json_append(list, json_new_object());
		json_put_string(entry, "path", served->config.name);
		json_put_string(entry, "from", lease->sender);
		json_put_string(entry, "use",
				!served->running ? "idle" : (*lease->party ? "trial" : "warm"));
		end_add_tally(runner_end(&served->runner, ROLE_RX), &received);
		json_put_u64(entry, "received_bytes", received.count[COUNT_BYTES]);
		json_put(entry, "rx", end_to_json(&served->runner, ROLE_RX, served->running, NULL));
	}
	return list;
}

static void put_fleet(json_object *status, const struct daemon *daemon)
{
	json_object *fleet = json_put(status, "fleet", json_new_object());
	const struct lock *lock = &daemon->paths.lock;
	struct error error;

	json_put(fleet, "self", json_object_new_string(daemon->config.fleet.self));
	json_put_string(fleet, "hosts", daemon->config.fleet.host_list);
	json_put_string(fleet, "scheme", fleet_scheme(&daemon->config));
	json_put_u64(fleet, "port", fleet_port(&daemon->config));
	if (lock_is_firm(lock))
		json_put_string(fleet, "locked_by", lock->owner);
	json_put_string(fleet, "name_conflict", peer_names_conflict(&daemon->peer_names));
	if (secrets_check_dates(&daemon->secrets, &daemon->config, &error) < 0)
		json_put_string(fleet, "certificate_error", error.message);
	json_put(status, "lent", served_ends_to_json(&daemon->peer_server));
	json_put(status, "pauses", pauses_to_json(&daemon->pauses));
}

json_object *status_to_json(const struct daemon *daemon)
{
	json_object *status = json_new_object(), *sweeps, *paths;

	json_put_string(status, "version", VERSION);
	json_put_int(status, "pid", getpid());
	json_put_time(status, "started", daemon->started);
	json_put_string(status, "reload_error", daemon->reload_error.message);
	json_put_string(status, "housekeeping_cpus",
			text_string(&daemon->cores->housekeeping_list));
	sweeps = json_put(status, "sweeps", json_new_object());
	json_put_string(sweeps, "running",
			queue_current(&daemon->queue) ? queue_current(&daemon->queue)->id : NULL);
	json_put_u64(sweeps, "queued", daemon->queue.waiting);
	put_store(status, daemon);
	put_fleet(status, daemon);
	json_put(status, "schedules", schedules_to_json(&daemon->scheduler));
	paths = json_put(status, "paths", json_new_array());
	for (size_t i = 0; i < daemon->paths.count; i++)
		json_append(paths, path_to_json(daemon->paths.path[i]));
	put_ports(status, &daemon->monitor);
	json_put(status, "cpus", cpus_to_json(daemon));
	return status;
}
