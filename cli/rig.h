/*
 * The loopback rig: two cabled ports, each in a namespace of its own, so that the kernel cannot
 * take a short cut between them. Its plan is JSON, which also holds what is needed to undo it.
 */
#pragma once

#include "cli/tool.h"
#include "host/ports/port.h"

/* An @mtu of 0 is 9000, or what the ports can do. NULL if it fails. */
json_object *rig_plan(const char *sysfs, const struct port *const pair[2], unsigned int mtu,
		      struct error *error);

int rig_build(struct tools *tools, json_object *plan, struct error *error);

/* False if someone has taken part of it away. */
bool rig_is_whole(json_object *plan);

/* Undoes as much as there is, so it also follows a build that failed half-way. */
int rig_dismantle(struct tools *tools, json_object *plan, struct error *error);

/*
 * The plan of the rig that is up lives in /run, which a reboot empties along with the
 * namespaces.
 */
int rig_load(json_object **plan, struct error *error);
int rig_save(json_object *plan, struct error *error);
void rig_forget(void);
