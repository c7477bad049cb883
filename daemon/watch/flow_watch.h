/* The flows of warm paths: takes their counts to their histories, and tells what those hold. */
#pragma once

#include "daemon/paths/paths.h"
#include "watch/flow_history.h"

/* For path_watch.c, at each tick and before the detectors get @interval. */
void flow_watch_count(struct path *path, struct path_interval *interval);

/* How many flows have been counted; 0 for a path that is not kept warm. */
unsigned int flow_watch_flows(const struct path *path);
enum flow_health flow_watch_health(const struct path *path, unsigned int flow);
void flow_watch_count_healths(const struct path *path, uint64_t counts[FLOW_HEALTHS]);

/* With its route. */
struct flow_evidence flow_watch_flow(const struct path *path, unsigned int flow);

/* The network's part of its last round trip, or else all of it; NAN if it has had none lately. */
double flow_watch_round_trip(const struct path *path, unsigned int flow);

/* Adds each warm path that has a peer. */
void flow_watch_evidence(const struct paths *paths, struct host_evidence *evidence);
