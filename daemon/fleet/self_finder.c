#include "daemon/fleet/self_finder.h"

#include "common/log.h"

#define INTERVAL SECOND

static int read_names(struct job *job, void *context, struct error *error)
{
	own_names_read(&container_of(job, struct self_finder, job)->own);
	return 0;
}

static void on_names(struct job *job)
{
	struct self_finder *finder = container_of(job, struct self_finder, job);
	const struct fleet_config *fleet = &finder->config->fleet;

	finder->looking = false;
	if (fleet_seeks_self(fleet) && fleet_take_self(finder->config, &finder->own)) {
		log_daemon(LOG_NOTICE, "this host is now known as %s", fleet->self);
		finder->found(finder);
	}
	self_finder_wake(finder);
}

static void free_names(struct job *job)
{
	names_free(&container_of(job, struct self_finder, job)->own.addresses);
}

static void on_timer(struct timer *timer)
{
	struct self_finder *finder = container_of(timer, struct self_finder, timer);

	finder->job.run = read_names;
	finder->job.done = on_names;
	job_submit(finder->background, &finder->job);
}

void self_finder_wake(struct self_finder *finder)
{
	if (finder->looking || !fleet_seeks_self(&finder->config->fleet))
		return;
	finder->looking = true;
	timer_set(&finder->timer, INTERVAL, on_timer);
}

void self_finder_stop(struct self_finder *finder)
{
	timer_cancel(&finder->timer);
	finder->job.destroy = free_names;
	job_release(&finder->job);
}
