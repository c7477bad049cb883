#include "daemon/daemon.h"

#include <systemd/sd-daemon.h>

#include "common/log.h"

static void announce_state(const struct paths *paths)
{
	sd_notifyf(false, "STATUS=%zu of %zu paths up%s", paths_count_up(paths), paths->count,
		   paths->held ? "; a sweep is running" : "");
}

static void configure(struct daemon *daemon)
{
	if (!daemon->config.path_count)
		log_daemon(LOG_WARNING, "%s has no [path NAME] section, so no traffic will flow",
			   daemon->config_file);
	cores_configure(daemon->cores);
	paths_configure(&daemon->paths, &daemon->config);
	monitor_start_round(&daemon->monitor);
}

struct daemon *daemon_start(const char *config_file, const struct config *config)
{
	struct daemon *daemon = must_calloc(1, sizeof(*daemon));

	daemon->config_file = config_file;
	daemon->config = *config;
	daemon->started = clock_read(CLOCK_REALTIME);
	daemon->cores = cores_create(&daemon->config);
	monitor_init(&daemon->monitor, &daemon->config, daemon->cores);
	paths_init(&daemon->paths, daemon->cores, &daemon->monitor);
	daemon->paths.changed = announce_state;
	queue_init(&daemon->queue, &daemon->paths);
	configure(daemon);
	return daemon;
}

static void warn_of_what_needs_a_restart(const struct config *old, const struct config *new)
{
	if (!address_equal(&old->listen, &new->listen) ||
	    address_port(&old->listen) != address_port(&new->listen))
		log_daemon(LOG_WARNING, "the change to listen takes effect at the next restart");
}

void daemon_reload(struct daemon *daemon)
{
	struct config config;

	if (config_load(&config, daemon->config_file, &daemon->reload_error) < 0) {
		log_daemon(LOG_ERR, "reload refused, and nothing changed: %s",
			   daemon->reload_error.message);
		return;
	}
	daemon->reload_error.message[0] = '\0';
	warn_of_what_needs_a_restart(&daemon->config, &config);
	config_free(&daemon->config);
	daemon->config = config;
	configure(daemon);
	log_daemon(LOG_INFO, "reloaded");
}

void daemon_free(struct daemon *daemon)
{
	queue_shut(&daemon->queue);
	queue_free(&daemon->queue);
	paths_free(&daemon->paths);
	monitor_free(&daemon->monitor);
	children_reap();
	cores_destroy(daemon->cores);
	config_free(&daemon->config);
	free(daemon);
}
