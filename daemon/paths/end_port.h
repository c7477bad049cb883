/* The port under one end of a run, whoever reads it: a probe, the end's worker, or a peer. */
#pragma once

#include "daemon/monitor/monitor.h"
#include "daemon/paths/runner.h"

/* The device that the end was last found on, or else the one configured; may be empty. */
const char *end_device(const struct runner *runner, enum role role);
const char *end_netns(const struct runner *runner, enum role role);

/* The peer that has the end, or "". */
const char *end_host(const struct runner *runner, enum role role);

/* Whether its device is loopback, or shared memory. */
bool end_is_local(const struct runner *runner, enum role role);

/* What the end's worker said of its RDMA device in this run, or NULL; and that device's watch. */
const struct rdma_link *end_rdma(const struct runner *runner, enum role role);
const struct watched *end_watched_rdma(const struct runner *runner, enum role role,
				       const struct monitor *monitor);

/* For each of the monitor's rounds. */
void end_want_port(const struct runner *runner, enum role role, struct monitor *monitor);

/* Its totals as of the latest round. False if they are unknown. */
bool end_port_totals(const struct runner *runner, enum role role, const struct monitor *monitor,
		     struct port *port);

/* A peer takes its orders from runner_sample(). */
void end_order_port(const struct runner *runner, enum role role, struct monitor *monitor);

/* Loopback has settings too. The answer is borrowed, and NULL if there is none. */
void end_order_settings(const struct runner *runner, enum role role, struct monitor *monitor);
json_object *end_settings(const struct runner *runner, enum role role,
			  const struct monitor *monitor);

/* The vendor, part and serial number of what is plugged in; NULL if that is not known. */
json_object *end_module(const struct runner *runner, enum role role, const struct monitor *monitor);

/* The readings begun since @ordered. One that there is not has a time of 0, or no device. */
void end_read_port(const struct runner *runner, enum role role, const struct monitor *monitor,
		   uint64_t ordered, struct port *port, struct rdma_port *rdma);
