#include "daemon/daemon.h"

#include <string.h>
#include <systemd/sd-daemon.h>

#include "common/log.h"
#include "config/devices.h"
#include "config/fleet.h"
#include "plan/schedule.h"

static bool sweep_is_ending(const struct daemon *daemon)
{
	const struct live_sweep *sweep = queue_current(&daemon->queue);

	return sweep && sweep_is_over(sweep);
}

int daemon_check_settled(const struct daemon *daemon, struct error *error)
{
	if (sweep_is_ending(daemon))
		return error_set(error, EBUSY, "sweep %s has not stopped yet",
				 sweep_id(queue_current(&daemon->queue)));
	if (!pauses_stop_traffic(&daemon->pauses))
		return 0;
	if (!paths_are_quiet(&daemon->paths))
		return error_set(error, EBUSY, "warm traffic has not stopped yet");
	if (children_one_dying())
		return error_set(error, EBUSY,
				 "process %d was killed but has not exited, so it may hold a core, "
				 "a device or a GPU",
				 children_one_dying());
	return 0;
}

static void announce_state(const struct paths *paths)
{
	const char *rest = paths->held == REST_PAUSE ? "; paused" : "; a sweep is running";

	sd_notifyf(false, "STATUS=%zu of %zu paths up%s", paths_count_up(paths), paths->count,
		   paths->held ? rest : "");
}

static void on_paths_changed(const struct paths *paths)
{
	struct daemon *daemon = container_of(paths, struct daemon, paths);

	trial_server_enforce(&daemon->trial_server);
	announce_state(paths);
	events_observe(&daemon->events);
}

/* A trial ends by asking its peer, which may be frozen for longer than a job can wait. */
static void on_pause_deadline(struct timer *timer)
{
	struct daemon *daemon = container_of(timer, struct daemon, pause_deadline);

	for (size_t i = 0; i < daemon->paths.count && sweep_is_ending(daemon); i++)
		path_cut_off_trial(daemon->paths.path[i]);
}

static void on_pauses(struct pauses *pauses)
{
	struct daemon *daemon = container_of(pauses, struct daemon, pauses);

	queue_yield(&daemon->queue);
	if (sweep_is_ending(daemon) && !daemon->pause_deadline.source)
		timer_set(&daemon->pause_deadline, DRAIN_TIMEOUT, on_pause_deadline);
	paths_heed_pauses(&daemon->paths);
	trial_server_enforce(&daemon->trial_server);
	scheduler_wake(&daemon->scheduler);
}

/* So that its series outlasts a crash, as the incident does. */
static void on_incident(struct incidents *incidents)
{
	recorder_save_soon(container_of(incidents, struct daemon, incidents)->recorder);
}

static void choose_state_dir(const struct daemon *daemon, struct text *directory)
{
	const char *of_unit = getenv("STATE_DIRECTORY"), *xdg = getenv("XDG_STATE_HOME"),
		   *home = getenv("HOME");

	if (daemon->options.state_dir)
		text_add(directory, daemon->options.state_dir);
	else if (*daemon->config.state_dir)
		text_add(directory, daemon->config.state_dir);
	else if (of_unit && *of_unit)
		text_add_bytes(directory, of_unit, strcspn(of_unit, ":"));
	else if (xdg && *xdg == '/')
		text_addf(directory, "%s/warmwire", xdg);
	else if (home && *home)
		text_addf(directory, "%s/.local/state/warmwire", home);
}

/* Its one client is the command that started it, so tokens are only for showing to peers. */
static void keep_to_sweeps(struct config *config, struct secrets *secrets)
{
	if (!secrets->fleet_tokens.count)
		names_swap(&secrets->tokens, &secrets->fleet_tokens);
	names_free(&secrets->tokens);
	list_for_each(section, &config->sections)
		section->warm = false;
	for (size_t i = 0; i < config->path_count; i++)
		config->paths[i].warm = false;
	for (size_t i = 0; i < config->schedule_count; i++) {
		config->schedules[i].every = 0;
		config->schedules[i].at = NEVER;
	}
}

static void configure_paths(struct daemon *daemon)
{
	daemon->reporter.hash = config_hash(&daemon->config);
	cores_configure(daemon->cores);
	paths_configure(&daemon->paths, &daemon->config);
	monitor_start_round(&daemon->monitor);
	self_finder_wake(&daemon->self_finder);
}

static void on_self_found(struct self_finder *finder)
{
	configure_paths(container_of(finder, struct daemon, self_finder));
}

static void on_hosts_changed(struct host_source *source)
{
	configure_paths(container_of(source, struct daemon, host_source));
}

/* At boot, an adapter's driver may take longer than the daemon. */
static void on_device_timer(struct timer *timer)
{
	struct daemon *daemon = container_of(timer, struct daemon, device_timer);

	if (devices_look(&daemon->config))
		configure_paths(daemon);
	timer_set(timer, daemon->config.sample_interval, on_device_timer);
}

static void start_fleet(struct daemon *daemon)
{
	daemon->reporter = (struct reporter){ .config = &daemon->config,
					      .paths = &daemon->paths,
					      .incidents = &daemon->incidents,
					      .store = &daemon->store,
					      .reload_error = &daemon->reload_error,
					      .hosts_error = &daemon->host_source.error };
	daemon->gatherer.reporter = &daemon->reporter;
	daemon->gatherer.background = &daemon->background;
	fault_watch_start(&daemon->fault_watch, &daemon->gatherer);
	daemon->self_finder = (struct self_finder){ .config = &daemon->config,
						    .background = &daemon->background,
						    .found = on_self_found };
	host_source_start(&daemon->host_source, &daemon->config, on_hosts_changed);
}

static void configure(struct daemon *daemon)
{
	struct error error;

	/* No reason to stop: local paths and the metrics, which tell of it, do without. */
	if (secrets_check_dates(&daemon->secrets, &daemon->config, &error) < 0)
		log_daemon(LOG_ERR, "%s", error.message);
	if (daemon->options.standalone)
		keep_to_sweeps(&daemon->config, &daemon->secrets);
	if (!daemon->config.path_count)
		log_daemon(LOG_WARNING, "%s has no [path NAME] section, so no traffic will flow",
			   daemon->options.config_file);
	if (devices_look(&daemon->config))
		timer_set(&daemon->device_timer, daemon->config.sample_interval, on_device_timer);
	configure_paths(daemon);
	scheduler_configure(&daemon->scheduler);
	regressions_configure(&daemon->regressions);
	store_thread_set_retention(&daemon->store, daemon->config.retention);
}

int daemon_load(const char *file, struct config *config, struct secrets *secrets,
		struct error *error)
{
	if (config_load(config, file, schedule_read, error) < 0)
		return -EINVAL;
	/* So a full disk leaves it, and so does a tool that has yet to write it. */
	if (config->empty)
		error_format(error, "the file is empty, or has only comments");
	else if (!secrets_load(secrets, config, error))
		return 0;
	error_prefix(error, "%.200s: ", file);
	config_free(config);
	return -EINVAL;
}

struct daemon *daemon_start(const struct daemon_options *options, const struct config *config,
			    const struct secrets *secrets)
{
	struct daemon *daemon = must_calloc(1, sizeof(*daemon));
	auto_text struct text state_dir = { 0 };

	daemon->options = *options;
	daemon->config = *config;
	daemon->secrets = *secrets;
	daemon->started = clock_read(CLOCK_REALTIME);
	choose_state_dir(daemon, &state_dir);
	job_thread_start(&daemon->background, "warmwire-jobs");
	store_thread_start(&daemon->store, options->standalone ? NULL : text_string(&state_dir));
	daemon->recorder = recorder_start(&daemon->store);
	incidents_init(&daemon->incidents, &daemon->store);
	daemon->incidents.changed = on_incident;
	pauses_init(&daemon->pauses, options->standalone ? NULL : state_dir.data,
		    daemon->store.taken);
	daemon->pauses.changed = on_pauses;
	peer_names_init(&daemon->peer_names, options->standalone);
	peer_client_start(&daemon->config, &daemon->secrets, &daemon->peer_names);
	daemon->cores = cores_create(&daemon->config);
	monitor_init(&daemon->monitor, &daemon->config, daemon->cores);
	daemon->host_recorder = host_recorder_start(daemon->recorder, &daemon->monitor);
	paths_init(&daemon->paths, daemon->cores, &daemon->monitor, &daemon->pauses);
	path_watch_start(&daemon->path_watch, &daemon->paths, &daemon->incidents, daemon->recorder);
	port_watch_start(&daemon->port_watch, &daemon->monitor, &daemon->incidents);
	peer_server_init(&daemon->peer_server, &daemon->paths);
	trial_server_init(&daemon->trial_server, &daemon->paths);
	daemon->paths.changed = on_paths_changed;
	paths_heed_pauses(&daemon->paths);
	queue_init(&daemon->queue, &daemon->paths, &daemon->store);
	events_init(&daemon->events, &daemon->queue, daemon->started);
	regressions_init(&daemon->regressions, &daemon->config, &daemon->store, &daemon->incidents);
	scheduler_init(&daemon->scheduler, &daemon->config, &daemon->queue);
	importer_init(&daemon->importer, &daemon->config, &daemon->store, &daemon->background);
	start_fleet(daemon);
	configure(daemon);
	return daemon;
}

static void warn_of_what_needs_a_restart(const struct config *old, const struct config *new)
{
	if (!address_equal(&old->listen, &new->listen) ||
	    address_port(&old->listen) != address_port(&new->listen))
		log_daemon(LOG_WARNING, "the change to listen takes effect at the next restart");
	if (strcmp(old->state_dir, new->state_dir) != 0)
		log_daemon(LOG_WARNING, "the change to state_dir takes effect at the next restart");
}

static void warn_of_lost_protection(const struct config *old, const struct config *new)
{
	if (*old->token_file && !*new->token_file)
		log_daemon(LOG_WARNING,
			   "token_file is gone: any program on this host may now change things");
	if (*old->tls_cert && !*new->tls_cert)
		log_daemon(LOG_WARNING, "tls_cert is gone: HTTPS is no longer served");
}

static int check_not_cut_short(const struct config *old, const struct config *new,
			       struct error *error)
{
	if (old->path_count && !new->path_count && * old->token_file && !*new->token_file)
		return error_set(error, EINVAL,
				 "the file seems cut short: it has lost every path and its "
				 "token_file; if that is meant, restart the daemon");
	return 0;
}

static int load_successor(const struct daemon *daemon, struct config *config,
			  struct secrets *secrets, struct error *error)
{
	if (daemon_load(daemon->options.config_file, config, secrets, error) < 0)
		return -EINVAL;
	if (!check_not_cut_short(&daemon->config, config, error) &&
	    !secrets_check_new_dates(secrets, &daemon->secrets, config, error))
		return 0;
	error_prefix(error, "%.200s: ", daemon->options.config_file);
	secrets_free(secrets);
	config_free(config);
	return -EINVAL;
}

void daemon_reload(struct daemon *daemon)
{
	struct secrets secrets;
	struct config config;

	if (load_successor(daemon, &config, &secrets, &daemon->reload_error) < 0) {
		log_daemon(LOG_ERR, "reload refused, and nothing changed: %s",
			   daemon->reload_error.message);
		return;
	}
	daemon->reload_error.message[0] = '\0';
	warn_of_what_needs_a_restart(&daemon->config, &config);
	warn_of_lost_protection(&daemon->config, &config);
	if (fleet_hosts_vary(&config.fleet)) {
		fleet_set_hosts(&config, &daemon->config.fleet.hosts);
		names_swap(&config.fleet.former, &daemon->config.fleet.former);
	}
	config_free(&daemon->config);
	daemon->config = config;
	host_source_configure(&daemon->host_source);
	secrets_free(&daemon->secrets);
	daemon->secrets = secrets;
	configure(daemon);
	events_note_reload(&daemon->events);
	if (daemon->reloaded)
		daemon->reloaded(daemon->context);
	log_daemon(LOG_INFO, "reloaded");
}

void daemon_free(struct daemon *daemon)
{
	timer_cancel(&daemon->pause_deadline);
	timer_cancel(&daemon->device_timer);
	host_source_stop(&daemon->host_source);
	self_finder_stop(&daemon->self_finder);
	fault_watch_stop(&daemon->fault_watch);
	gatherer_free(&daemon->gatherer);
	scheduler_stop(&daemon->scheduler);
	queue_shut(&daemon->queue);
	regressions_stop(&daemon->regressions);
	events_stop(&daemon->events);
	path_watch_stop(&daemon->path_watch);
	port_watch_stop(&daemon->port_watch);
	trial_server_free(&daemon->trial_server);
	peer_server_free(&daemon->peer_server);
	paths_free(&daemon->paths);
	host_recorder_free(daemon->host_recorder);
	monitor_free(&daemon->monitor);
	pauses_free(&daemon->pauses);
	incidents_stop(&daemon->incidents);
	children_reap();
	/* Only now, so that no traffic flows while a disk that hangs is waited for. */
	job_thread_stop(&daemon->background);
	recorder_stop(daemon->recorder);
	store_thread_stop(&daemon->store);
	recorder_free(daemon->recorder);
	events_free(&daemon->events);
	incidents_free(&daemon->incidents);
	queue_free(&daemon->queue);
	scheduler_free(&daemon->scheduler);
	cores_destroy(daemon->cores);
	peer_client_stop();
	peer_names_free(&daemon->peer_names);
	secrets_free(&daemon->secrets);
	config_free(&daemon->config);
	free(daemon);
}
