#include "daemon/loop/loop.h"

#include <errno.h>
#include <string.h>

#include "common/log.h"

/* sd-event would otherwise take 250 ms. */
#define TIMER_ACCURACY_US 100

/* Of descriptors, before timers get theirs. */
#define LONGEST_TURN MILLISECOND

static sd_event *loop;
static int watches = -1; /* an epoll of all of them */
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
	fd_close(&watches);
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

void timer_set_loosely(struct timer *timer, uint64_t delay, uint64_t slack, timer_fn *fire)
{
	timer_cancel(timer);
	timer->fire = fire;
	abort_on_error(sd_event_add_time(
		loop_get(), &timer->source, CLOCK_MONOTONIC, (clock_now() + delay) / MICROSECOND,
		MAX(slack / MICROSECOND, TIMER_ACCURACY_US), on_time, timer));
}

void timer_set(struct timer *timer, uint64_t delay, timer_fn *fire)
{
	timer_set_loosely(timer, delay, 0, fire);
}

void timer_cancel(struct timer *timer)
{
	timer->source = sd_event_source_disable_unref(timer->source);
}

/*
 * sd-event polls all that is ready again for each event that it handles, which is quadratic when
 * hundreds of workers answer at once. Asked for one at a time, epoll gives each its turn.
 */
static int on_ready(sd_event_source *source, int fd, uint32_t events, void *data)
{
	uint64_t deadline = clock_now() + LONGEST_TURN;
	struct epoll_event event;

	while (epoll_wait(watches, &event, 1, 0) == 1) {
		struct watch *watch = event.data.ptr;

		watch->fire(watch);
		if (quitting || clock_now() >= deadline)
			break;
	}
	return 0;
}

static int watches_get(void)
{
	if (watches < 0) {
		watches = epoll_create1(EPOLL_CLOEXEC);
		abort_on_error(watches < 0 ? -errno
					   : sd_event_add_io(loop_get(), NULL, watches, EPOLLIN,
							     on_ready, NULL));
	}
	return watches;
}

void watch_start(struct watch *watch, int fd, uint32_t events, watch_fn *fire)
{
	watch_stop(watch);
	*watch = (struct watch){ fd, fire };
	if (epoll_ctl(watches_get(), EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ events, { .ptr = watch } }) < 0)
		abort_on_error(-errno);
}

void watch_stop(struct watch *watch)
{
	if (watch->fire)
		epoll_ctl(watches, EPOLL_CTL_DEL, watch->fd, NULL);
	watch->fire = NULL;
}
