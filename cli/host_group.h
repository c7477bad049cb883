/* The daemons of many hosts, called all at the same time. */
#pragma once

#include "client/status.h"
#include "results/sweep.h"

struct remote_host {
	const char *name;
	struct text url;
	struct error excluded;    /* why it takes no part; empty while it does */
	const char *plain_reason; /* in place of that, if it may name a user or a process */
	struct pairs devices;     /* that it sends from, by path */
	bool is_newer;            /* than release 89a8047, which knows no flows and keeps no mesh */

	json_object *request; /* a sweep to run, set by the caller */
	json_object *answer;
	struct sweep *sweep;  /* what came of that request, or NULL */
	struct error refusal; /* why it would not send to the peer of that request */
	struct call call;
};

struct host_group {
	struct trust trust;
	CURLM *multi;
	size_t count;
	struct remote_host *hosts;
	struct names ipv4_paths; /* those that some host has been seen to use IPv4 on */
};

#define for_each_host(host, group)                                                                 \
	for (struct remote_host * (host) = (group)->hosts;                                         \
	     (host) < (group)->hosts + (group)->count; (host)++)

/* @names stays in place. */
void host_group_init(struct host_group *group, const struct names *names, const char *scheme,
		     uint16_t port, const struct trust *trust);
void host_group_free(struct host_group *group);

static inline bool host_takes_part(const struct remote_host *host)
{
	return !*host->excluded.message;
}

static inline bool host_group_uses_ipv4(const struct host_group *group, const char *path)
{
	return names_find(&group->ipv4_paths, path) < group->ipv4_paths.count;
}

/* Forgets all but the first @count. */
void host_group_truncate(struct host_group *group, size_t count);

/* Those that do not answer, or are paused by another than @holder, are excluded from now on. */
void host_group_read_status(struct host_group *group, const char *holder);

/*
 * Runs and frees each host's request. It then has a sweep, unless it has refused or
 * been excluded. An interrupt cancels the sweeps.
 */
void host_group_sweep(struct host_group *group);
