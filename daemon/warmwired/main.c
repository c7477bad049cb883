/* warmwired: its command line, and its life as a process. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "common/log.h"
#include "common/privilege.h"
#include "config/devices.h"
#include "config/fleet.h"
#include "daemon/daemon.h"
#include "daemon/loop/launcher.h"
#include "exporters/api.h"
#include "plan/schedule.h"

#define EXIT_USAGE 2
#define CARRY_ON (-1)

struct options {
	struct daemon_options daemon;
	const char *listen;
	bool check;
};

static const char usage[] =
	"Usage: warmwired [OPTION]...\n"
	"Keeps traffic flowing on a host's links, and measures it.\n\n"
	"  --config FILE       without one, loop-tcp and loop-udp are kept warm on 127.0.0.1\n"
	"  --listen ADDR:PORT  where to serve HTTP (127.0.0.1:9797)\n"
	"  --state-dir DIR     where sweeps are stored (systemd's, or ~/.local/state/warmwire)\n"
	"  --standalone        only run the sweeps asked for: no warm traffic, schedule or file\n"
	"  --check             only check the configuration\n"
	"  --version           print the version\n"
	"  --help              print this help\n\n"
	"Examples:\n"
	"  warmwired\n"
	"  warmwired --config cable.conf --listen :9797\n"
	"  warmwired --config cable.conf --check\n\n"
	"SIGHUP reloads the configuration.\n";

/* Returns an exit status, or CARRY_ON. */
static int read_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "listen", required_argument, NULL, 'l' },
		{ "state-dir", required_argument, NULL, 's' },
		{ "standalone", no_argument, NULL, 'a' },
		{ "check", no_argument, NULL, 'k' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, "c:hV", known, NULL)) != -1;) {
		if (option == 'c')
			options->daemon.config_file = optarg;
		else if (option == 'l')
			options->listen = optarg;
		else if (option == 's')
			options->daemon.state_dir = optarg;
		else if (option == 'a')
			options->daemon.standalone = true;
		else if (option == 'k')
			options->check = true;
		else if (option == 'V' || option == 'h')
			return fputs(option == 'h' ? usage : "warmwired " VERSION "\n", stdout) < 0;
		else
			return fputs("Try 'warmwired --help'.\n", stderr), EXIT_USAGE;
	}
	if (optind == argc)
		return CARRY_ON;
	log_daemon(LOG_ERR, "unexpected '%s'; a config file goes after --config", argv[optind]);
	return EXIT_USAGE;
}

static void quit(void)
{
	loop_quit(EXIT_SUCCESS);
}

/* The first signal to stop lets the peers' warm runs drain, and a second does not wait. */
static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct daemon *daemon = context;
	bool stopping = daemon->peer_server.stop_by;

	if (info->ssi_signo == SIGHUP && !stopping) {
		sd_notify(false, "RELOADING=1");
		daemon_reload(daemon);
		sd_notify(false, "READY=1");
	} else if (!stopping) {
		sd_notify(false, "STOPPING=1");
		peer_server_stop(&daemon->peer_server, quit);
	} else if (info->ssi_signo != SIGHUP) {
		quit();
	}
	return 0;
}

static const int handled_signals[] = { SIGHUP, SIGINT, SIGTERM };

static void block_signals(void)
{
	sigset_t blocked;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		sigaddset(&blocked, handled_signals[i]);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}

/* Returns the exit status. Later signals stay blocked, while the daemon shuts down. */
static int run_loop(struct daemon *daemon)
{
	sd_event_source *sources[ARRAY_SIZE(handled_signals)] = { 0 };
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		sd_event_add_signal(loop_get(), &sources[i], handled_signals[i], on_signal, daemon);
	status = loop_run();
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		sd_event_source_disable_unref(sources[i]);
	return status;
}

/* No worker could be restarted, and the capabilities cannot be had back: start afresh. */
static void on_launcher_gone(struct watch *watch)
{
	log_daemon(LOG_CRIT, "the launcher has died");
	sd_notify(false, "STOPPING=1");
	loop_quit(EXIT_FAILURE);
}

static int serve(const struct options *options, const struct config *config,
		 const struct secrets *secrets, struct listeners *listeners, int launcher)
{
	struct daemon *daemon = daemon_start(&options->daemon, config, secrets);
	struct watch launcher_watch = { 0 };
	struct error error;
	struct api *api = api_start(daemon, listeners, &error);
	int status = EXIT_FAILURE;

	if (api) {
		block_signals();
		watch_start(&launcher_watch, launcher, EPOLLIN, on_launcher_gone);
		sd_event_set_watchdog(loop_get(), true);
		listeners_announce(listeners, secrets->key.length ? "https" : "http");
		sd_notify(false, "READY=1");
		status = run_loop(daemon);
		watch_stop(&launcher_watch);
		queue_shut(&daemon->queue);
		api_stop(api);
	} else {
		log_daemon(LOG_ERR, "%s", error.message);
	}
	daemon_free(daemon);
	loop_free();
	return status;
}

/* Each path takes four descriptors. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* The launcher is forked before the secrets are read, so that it never has them. */
static int run(const struct options *options, struct config *config, const union address *listen)
{
	struct listeners listeners = { 0 };
	auto_close int launcher = -1, children_log = -1;
	struct secrets secrets;
	struct error error;
	int status = EXIT_FAILURE;

	/* Were this inherited as ignored, the kernel would discard the workers' exit statuses. */
	signal(SIGCHLD, SIG_DFL);
	raise_descriptor_limit();
	launcher = launcher_start(&children_log, &error);
	if (launcher < 0 || listeners_open(&listeners, listen, &error) < 0 ||
	    privilege_keep_only(0, &error) < 0 || log_start(fd_take(&children_log), &error) < 0) {
		log_daemon(LOG_ERR, "%s", error.message);
		config_free(config);
	} else if (secrets_load(&secrets, config, &error) < 0) {
		log_daemon(LOG_ERR, "%s: %s", options->daemon.config_file, error.message);
		config_free(config);
		status = EXIT_USAGE;
	} else {
		status = serve(options, config, &secrets, &listeners, launcher);
	}
	listeners_close(&listeners);
	launcher_stop();
	log_stop();
	return status;
}

static void print_missing_device(const struct config *config, const struct path_config *path)
{
	const char *lacking = *path->section ? devices_lacking(config, path->name) : NULL;
	struct error error;

	if (devices_check_path(path, &error) < 0)
		printf("Path %s: on this host, %s.\n", path->name, error.message);
	else if (lacking)
		printf("Path %s: this host has no device %s.\n", path->name, lacking);
}

static void print_summary(struct config *config)
{
	const struct fleet_config *fleet = &config->fleet;

	devices_look(config);
	printf("The configuration is valid, and has %zu path%s.\n", config->path_count,
	       config->path_count == 1 ? "" : "s");
	for (size_t i = 0; i < config->path_count; i++)
		print_missing_device(config, &config->paths[i]);
	if (fleet_is_guest(fleet, fleet->self))
		printf("This host, %s, is a guest of its [fleet], and has no warm peers.\n",
		       fleet->self);
	else if (fleet->hosts.count && !fleet_has_self(fleet))
		printf("This host, %s, is not among the hosts of its [fleet].\n", fleet->self);
}

/* A daemon starts without its hosts_file, and waits for it. Whoever checks wants to know. */
static int check_hosts_file(struct config *config, struct error *error)
{
	struct host_list list = { 0 };
	int rc = *config->fleet.origin.file ? host_list_read(&config->fleet.origin, &list, error)
					    : 0;

	if (rc < 0)
		error_blame(error, rc, "hosts_file");
	else if (list.hosts.count)
		fleet_set_hosts(config, &list.hosts);
	names_free(&list.hosts);
	return rc;
}

static int check(const char *file)
{
	struct secrets secrets;
	struct config config;
	struct error error;
	int rc;

	if (daemon_load(file, &config, &secrets, &error) < 0) {
		log_daemon(LOG_ERR, "%s", error.message);
		return EXIT_USAGE;
	}
	rc = secrets_check_dates(&secrets, &config, &error);
	if (!rc)
		rc = check_hosts_file(&config, &error);
	if (rc < 0)
		log_daemon(LOG_ERR, "%s: %s", file, error.message);
	else
		print_summary(&config);
	secrets_free(&secrets);
	config_free(&config);
	return rc < 0 ? EXIT_USAGE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	int status = read_options(argc, argv, &options);
	union address listen;
	struct config config;
	struct error error;

	if (status != CARRY_ON)
		return status;
	if (options.listen && address_parse_with_port(options.listen, &listen, &error) < 0) {
		log_daemon(LOG_ERR, "--listen: %s", error.message);
		return EXIT_USAGE;
	}
	if (options.check)
		return check(options.daemon.config_file);
	if (config_load(&config, options.daemon.config_file, schedule_read, &error) < 0) {
		log_daemon(LOG_ERR, "%s", error.message);
		return EXIT_USAGE;
	}
	return run(&options, &config, options.listen ? &listen : &config.listen);
}
