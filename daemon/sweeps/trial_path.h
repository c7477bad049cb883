/* One path's part in a trial: turns what its runner and ports report into evidence. */
#pragma once

#include "daemon/paths/path.h"
#include "daemon/sweeps/evidence.h"
#include "results/sweep.h"

struct trial_path {
	struct trial_runner *trial;
	struct path *path; /* NULL once it is released */
	struct runner *runner;
	struct evidence *evidence;
	struct mark first[ROLE_COUNT];
	bool wants_settings[ROLE_COUNT]; /* with the readings that were last ordered */
};

/* Each is called when the runner has got that far. */
void trial_path_connected(struct trial_path *member);
void trial_path_started(struct trial_path *member, uint64_t duration);
void trial_path_marked_first(struct trial_path *member);
void trial_path_marked_second(struct trial_path *member, const struct cputime *before,
			      const struct cputime *after);
void trial_path_finished(struct trial_path *member);

void trial_path_take_census(struct trial_path *member, const struct monitor *monitor);

/* These take the readings begun since @ordered, and return how far those may lag behind. */
typedef uint64_t trial_path_reader(struct trial_path *member, const struct monitor *monitor,
				   uint64_t ordered);
trial_path_reader trial_path_read_ports_before, trial_path_read_ports_after;

/* Adds the libraries and GPUs that it used to the facts of the host, and a peer's own. */
void trial_path_add_host_facts(const struct trial_path *member, struct host_facts *host);
