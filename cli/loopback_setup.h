/*
 * The loopback setup: two cabled ports, each in a namespace of its own, so that the kernel cannot
 * take a short cut between them. Its plan is JSON, which also holds what is needed to undo it.
 */
#pragma once

#include "cli/tool.h"
#include "host/ports/port.h"

/* An @mtu of 0 is 9000, or what the ports can do. NULL if it fails. */
json_object *setup_plan(const char *sysfs, const struct port *const pair[2], unsigned int mtu,
			struct error *error);

int setup_build(struct tools *tools, json_object *plan, struct error *error);

/* False if someone has taken part of it away. */
bool setup_is_intact(json_object *plan);

/* Undoes as much as there is, so it also follows a build that failed half-way. */
int setup_tear_down(struct tools *tools, json_object *plan, struct error *error);

/*
 * The plan of the setup that is up lives in /run, which a reboot empties along with the
 * namespaces.
 */
int setup_load(json_object **plan, struct error *error);
int setup_save(json_object *plan, struct error *error);
void setup_remove_state(void);
