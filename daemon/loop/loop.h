/* Timers and descriptors on the daemon's one event loop. Both start zeroed, inside their owner. */
#pragma once

#include <systemd/sd-event.h>

#include "common/clock.h"
#include "common/util.h"

sd_event *loop_get(void);
void loop_free(void);

/* Returns what loop_quit() was given. Unlike after sd_event_exit(), timers can still be set. */
int loop_run(void);
void loop_quit(int status);

struct timer;
typedef void timer_fn(struct timer *timer);

struct timer {
	sd_event_source *source;
	timer_fn *fire;
};

/* Fires once, and never from within this call. Replaces what was set before. */
void timer_set(struct timer *timer, uint64_t delay, timer_fn *fire);

/* Likewise, but up to @slack later, so that many timers share one wake-up. */
void timer_set_loosely(struct timer *timer, uint64_t delay, uint64_t slack, timer_fn *fire);
void timer_cancel(struct timer *timer);

struct watch;
typedef void watch_fn(struct watch *watch);

struct watch {
	int fd;
	watch_fn *fire; /* NULL while it is stopped */
};

/* @events are epoll's. The descriptor stays the caller's, and must outlive the watch. */
void watch_start(struct watch *watch, int fd, uint32_t events, watch_fn *fire);
void watch_stop(struct watch *watch);
