#include "daemon/loop/loop.h"

#include <string.h>

#include "common/log.h"

/* sd-event would otherwise take 250 ms. */
#define TIMER_ACCURACY_US 100

static sd_event *loop;
static bool quitting;
static int quit_status;

/* These calls fail only for want of kernel memory, and a daemon without its timers would hang. */
static void abort_on_error(int rc)
{
	if (rc >= 0)
		return;
	log_daemon(LOG_CRIT, "the event loop failed: %s", strerror(-rc));
	abort();
}

sd_event *loop_get(void)
{
	if (!loop)
		abort_on_error(sd_event_new(&loop));
	return loop;
}

void loop_free(void)
{
	loop = sd_event_unref(loop);
}

int loop_run(void)
{
	for (quitting = false; !quitting;)
		abort_on_error(sd_event_run(loop_get(), UINT64_MAX));
	return quit_status;
}

void loop_quit(int status)
{
	quitting = true;
	quit_status = status;
}

static int on_time(sd_event_source *source, uint64_t now, void *data)
{
	struct timer *timer = data;

	timer_cancel(timer);
	timer->fire(timer);
	return 0;
}

void timer_set(struct timer *timer, uint64_t delay, timer_fn *fire)
{
	timer_cancel(timer);
	timer->fire = fire;
	abort_on_error(sd_event_add_time(loop_get(), &timer->source, CLOCK_MONOTONIC,
					 (clock_now() + delay) / MICROSECOND, TIMER_ACCURACY_US,
					 on_time, timer));
}

void timer_cancel(struct timer *timer)
{
	timer->source = sd_event_source_disable_unref(timer->source);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct watch *watch = data;

	watch->fire(watch);
	return 0;
}

void watch_start(struct watch *watch, int fd, uint32_t events, watch_fn *fire)
{
	watch_stop(watch);
	watch->fire = fire;
	abort_on_error(sd_event_add_io(loop_get(), &watch->source, fd, events, on_io, watch));
}

void watch_stop(struct watch *watch)
{
	watch->source = sd_event_source_disable_unref(watch->source);
}
