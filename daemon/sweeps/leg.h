/* One path's part in a trial: turns what its runner and ports report into evidence. */
#pragma once

#include "daemon/paths/path.h"
#include "daemon/sweeps/evidence.h"

struct leg {
	struct trial_runner *trial;
	struct path *path; /* NULL once it is given back */
	struct runner *runner;
	struct evidence *evidence;
	struct mark first[ROLE_COUNT];
};

/* Each is called when the runner has got that far. */
void leg_connected(struct leg *leg);
void leg_started(struct leg *leg, uint64_t duration);
void leg_marked_first(struct leg *leg);
void leg_marked_second(struct leg *leg, const struct cputime *before, const struct cputime *after);
void leg_finished(struct leg *leg);

void leg_take_census(struct leg *leg, const struct monitor *monitor);

/* These take the readings begun since @ordered, and return how far those may lag behind. */
typedef uint64_t leg_reader(struct leg *leg, const struct monitor *monitor, uint64_t ordered);
leg_reader leg_read_ports_before, leg_read_ports_after;

/* Adds the ports, libraries and GPUs that it used to the facts of the host, and a peer's own. */
void leg_take_stock(const struct leg *leg, json_object *host);
