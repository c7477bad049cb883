/* Keeps a probe in each namespace that has ports to watch, and the latest that each has read. */
#pragma once

#include "daemon/loop/child.h"
#include "daemon/monitor/cores.h"
#include "daemon/monitor/watched.h"

struct probe {
	struct monitor *monitor;
	char netns[NAME_SIZE];
	char label[sizeof("probe:") + NAME_SIZE];
	struct source source;
	bool wanted;                 /* in this round */
	struct names devices;        /* likewise */
	struct names order;          /* the devices of the order that is yet to be asked for */
	struct names settings_order; /* likewise */
	json_object *settings;       /* of each device, as of the last order for them */
	TAILQ_HEAD(, watched) watched;

	struct child_listener listener;
	struct child *child;
	struct probe_board *board;
	uint64_t retry;
	bool busy;
	bool ordered;   /* a sample is to be asked for as soon as the probe is free */
	bool answering; /* the one in progress is that one */
	TAILQ_ENTRY(probe) link;
};

/* Someone who has ordered readings. Starts zeroed, inside its owner. */
struct monitor_waiter {
	void (*served)(struct monitor_waiter *waiter); /* NULL unless it waits */
	TAILQ_ENTRY(monitor_waiter) link;
};

struct monitor {
	const struct config *config;
	const struct cores *cores;
	TAILQ_HEAD(, probe) probes;
	struct timer timer;

	/* Before each round: calls monitor_want() for every device that a path uses. */
	void (*gather)(void *context);
	void *context;

	/* When a sweep, and any rest of the warm traffic, last ended: NEVER during one. */
	uint64_t swept_until, rested_until;
	/* Trials that are being timed: a reading can delay packets, so most must wait. */
	unsigned int timed_trials;

	TAILQ_HEAD(, monitor_waiter) waiters;
	struct timer delivery;
	struct text census_cpus;
	bool census;        /* ordered, and not yet asked for */
	json_object *tasks; /* the answer: see census_update() */
	uint64_t census_ordered;
};

void monitor_init(struct monitor *monitor, const struct config *config, const struct cores *cores);
void monitor_start_round(struct monitor *monitor);
void monitor_free(struct monitor *monitor);

void monitor_want(struct monitor *monitor, const char *netns, const char *device);

/* In its place, for a port that a worker reads. It counts as one of our own namespace. */
void monitor_report(struct monitor *monitor, const struct port *port);

/* After either. */
void monitor_note_use(struct monitor *monitor, const char *netns, const char *device,
		      struct port_use use);

/* Whenever either may have changed. */
void monitor_note_rest(struct monitor *monitor, bool swept, bool resting);

/*
 * An order is for readings that are begun after it was placed. Add ports or a census of the tasks
 * on the trials' CPUs to it, then wait. @served is called whether or not they could be had.
 */
void monitor_order_port(struct monitor *monitor, const char *netns, const char *device);
void monitor_order_settings(struct monitor *monitor, const char *netns, const char *device);
void monitor_order_census(struct monitor *monitor);
void monitor_wait(struct monitor *monitor, struct monitor_waiter *waiter,
		  void (*served)(struct monitor_waiter *waiter));
void monitor_withdraw(struct monitor *monitor, struct monitor_waiter *waiter);

/* The answer to the last order for them; NULL if they could not be had. */
json_object *monitor_settings(const struct monitor *monitor, const char *netns, const char *device);

/* Whether its values may be shown. */
bool monitor_is_fresh(const struct monitor *monitor, const struct watched *watched);

/* NULL unless it is still watched; and for the second, fresh. */
const struct watched *monitor_find_listed(const struct monitor *monitor, enum reading_kind kind,
					  const char *netns, const char *name);
const struct watched *monitor_find(const struct monitor *monitor, enum reading_kind kind,
				   const char *netns, const char *name);

/* The RDMA port that a path's @device is, or lies on; NULL unless it is fresh. */
const struct watched *monitor_find_rdma(const struct monitor *monitor, const char *netns,
					const char *device);

/* Of a port; NULL unless it has one that is fresh. */
const struct module *monitor_module_of(const struct monitor *monitor, const struct watched *port);

/* An RDMA device may be visible from several namespaces. True for the first that is fresh. */
bool monitor_shows_rdma(const struct monitor *monitor, const struct watched *rdma);
