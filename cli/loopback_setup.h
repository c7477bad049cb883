/*
 * The loopback setup: two cabled ports, each in a namespace of its own, so that the kernel cannot
 * take a short cut between them. Its plan also holds what is needed to undo it.
 */
#pragma once

#include "cli/tool.h"
#include "host/ports/port.h"

struct loopback_end {
	char netns[32], address[16], device[IF_NAMESIZE], pci[32], port_name[32];
	struct names rdma;
	struct original_port {
		unsigned int mtu;
		bool up;
		json_object *addresses; /* each a struct ip_address, with all else that ip said */
	} was;
	char link[16]; /* for people; empty until it is read */
	uint64_t speed_bps;
};

typedef LIST_OF(struct loopback_end) loopback_ends;

struct loopback_plan {
	loopback_ends ends; /* two, or none while the loopback is down */
	unsigned int mtu;
	bool rdma_was_shared, rdma_moved;
};

extern const struct shape loopback_end_shape;
DECLARE_SHAPE(loopback_plan);

/* An @mtu of 0 is 9000, or what the ports can do. */
int setup_plan(struct loopback_plan *plan, const char *sysfs, const struct port *const pair[2],
	       unsigned int mtu, struct error *error);

/* Saves the plan in /run, which a reboot empties along with the namespaces. */
int setup_build(struct tools *tools, struct loopback_plan *plan, struct error *error);

/* False if someone has taken part of it away. */
bool setup_is_intact(const struct loopback_plan *plan);

/* Undoes as much as there is, so it also follows a build that failed half-way. */
int setup_tear_down(struct tools *tools, const struct loopback_plan *plan, struct error *error);

/* Leaves @plan as it is if none is saved. */
int setup_load(struct loopback_plan *plan, struct error *error);
void setup_remove_state(void);
