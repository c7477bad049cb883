#include "daemon/fleet/host_source.h"

#include <stdatomic.h>
#include <string.h>

#include "common/log.h"
#include "common/thread.h"
#include "config/fleet.h"

#define FILE_INTERVAL SECOND
#define DNS_INTERVAL (5 * SECOND)
#define READING_POLL (100 * MILLISECOND)
#define FIRST_READING_TIMEOUT (2 * SECOND)
#define READING_TIMEOUT (10 * SECOND)

/* Hosts learn of a change one after the other, and until then one that has left may still send. */
#define GRACE (2 * MINUTE)

/* The thread and the source each own it, and the last of them frees it. */
struct host_reading {
	atomic_int owners;
	struct host_origin origin;
	uint64_t began;
	struct host_list list;
	struct error error;
};

static void release(struct host_reading *reading)
{
	if (!reading || atomic_fetch_sub(&reading->owners, 1) > 1)
		return;
	names_free(&reading->list.hosts);
	free(reading);
}

static void *run_thread(void *argument)
{
	struct host_reading *reading = argument;

	host_list_read(&reading->origin, &reading->list, &reading->error);
	release(reading);
	return NULL;
}

static void start_reading(struct host_source *source, uint64_t patience)
{
	struct host_reading *reading = source->reading = must_calloc(1, sizeof(*reading));
	pthread_t thread;

	reading->owners = 2;
	reading->origin = source->origin;
	reading->began = clock_now();
	if (thread_start(&thread, "hosts", run_thread, reading, &reading->error) < 0)
		reading->owners = 1;
	else
		thread_join_within(thread, patience);
}

static void set_error(struct host_source *source, const char *cause)
{
	struct error error = { 0 };

	if (*cause)
		error_format(&error, "%s: %s; %s", host_origin_key(&source->origin), cause,
			     source->config->fleet.hosts.count ? "the last list is kept"
							       : "there are no hosts yet");
	if (*cause && strcmp(error.message, source->error.message) != 0)
		log_daemon(LOG_ERR, "%s", error.message);
	else if (!*cause && *source->error.message)
		log_daemon(LOG_NOTICE, "the hosts of [fleet] are known again");
	source->error = error;
}

static void on_grace_over(struct timer *timer)
{
	struct host_source *source = container_of(timer, struct host_source, grace);

	names_free(&source->config->fleet.former);
	source->changed(source);
}

static void take_list(struct host_source *source)
{
	struct fleet_config *fleet = &source->config->fleet;

	fleet_set_hosts(source->config, &source->lists.taken.hosts);
	log_daemon(LOG_INFO, "%s has %zu hosts%s", host_origin_key(&source->origin),
		   fleet->hosts.count, fleet_has_self(fleet) ? "" : ", and this is none of them");
	if (fleet->former.count)
		timer_set(&source->grace, GRACE, on_grace_over);
}

/* Returns whether the hosts have changed. */
static bool conclude_reading(struct host_source *source)
{
	struct host_reading *reading = source->reading;
	bool changed = false;

	if (*reading->error.message)
		host_lists_note_failure(&source->lists);
	else
		changed = host_lists_offer(&source->lists, &reading->list, clock_now(),
					   &reading->error);
	if (changed)
		take_list(source);
	set_error(source, reading->error.message);
	release(reading);
	source->reading = NULL;
	return changed;
}

static void on_timer(struct timer *timer)
{
	struct host_source *source = container_of(timer, struct host_source, timer);
	bool settled;

	if (!source->reading)
		start_reading(source, 0);
	if (source->reading->owners > 1) {
		if (clock_now() > source->reading->began + READING_TIMEOUT)
			set_error(source, "there is no answer");
		timer_set(timer, READING_POLL, on_timer);
		return;
	}
	if (conclude_reading(source))
		source->changed(source);
	settled = !source->lists.offered.hosts.count;
	timer_set(timer, *source->origin.name && settled ? DNS_INTERVAL : FILE_INTERVAL, on_timer);
}

void host_source_start(struct host_source *source, struct config *config,
		       void (*changed)(struct host_source *source))
{
	*source = (struct host_source){ .config = config,
					.changed = changed,
					.origin = config->fleet.origin };
	if (!fleet_hosts_vary(&config->fleet))
		return;
	start_reading(source, FIRST_READING_TIMEOUT);
	if (source->reading->owners == 1)
		conclude_reading(source);
	timer_set(&source->timer, READING_POLL, on_timer);
}

void host_source_configure(struct host_source *source)
{
	const struct fleet_config *fleet = &source->config->fleet;

	if (!strcmp(fleet->origin.file, source->origin.file) &&
	    !strcmp(fleet->origin.name, source->origin.name))
		return;
	host_source_stop(source);
	source->origin = fleet->origin;
	source->error = (struct error){ 0 };
	if (fleet_hosts_vary(fleet))
		timer_set(&source->timer, 0, on_timer);
	if (fleet->former.count)
		timer_set(&source->grace, GRACE, on_grace_over);
}

void host_source_stop(struct host_source *source)
{
	timer_cancel(&source->timer);
	timer_cancel(&source->grace);
	release(source->reading);
	source->reading = NULL;
	host_lists_free(&source->lists);
}
