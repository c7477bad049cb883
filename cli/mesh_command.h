/* What the commands "pairs" and "accept" share: options, finding hosts, and the end of a run. */
#pragma once

#include "cli/mesh.h"
#include "cli/results.h"

/* Starts zeroed, but for the first. */
struct mesh_run {
	struct invocation *invocation;
	enum format format;
	struct sweep_heading description; /* its name and labels */
	struct trust trust;
	bool has_daemon; /* at --url; a login node may have none */
	char scheme[8];
	uint16_t port;
	struct mesh mesh;
};

/* Fills @specs with @own and then those of both commands. */
#define MOST_MESH_OPTIONS 64
const struct option_spec *mesh_options(struct option_spec specs[MOST_MESH_OPTIONS],
				       const struct option_spec *own);

/* Those of a sweep that neither takes. */
extern const struct refused_option mesh_refused_options[];

/* Those of both commands. Free @run whatever the outcome. */
int mesh_run_read_options(struct mesh_run *run, struct error *error);

/* Appends the hosts of @list, which @option gave, or else the fleet's. */
int mesh_run_find_hosts(struct mesh_run *run, const char *option, const char *list,
			struct names *hosts, struct error *error);

/* Calls the daemons of @hosts, which stays in place. */
int mesh_run_call_hosts(struct mesh_run *run, const struct names *hosts, struct error *error);

/* Begins a result of the hosts that are left in the group. */
void mesh_run_begin(struct mesh_run *run, enum mesh_kind kind);

/* Fails after an interrupt, or if daemons found fault with an option. */
int mesh_run_check(const struct mesh_run *run, struct error *error);

/* Judges, keeps and prints the result. */
enum mesh_outcome mesh_run_finish(struct mesh_run *run);
void mesh_run_free(struct mesh_run *run);

#define auto_mesh_run __attribute__((cleanup(mesh_run_free)))

static inline int mesh_exit_status(enum mesh_outcome outcome)
{
	if (outcome == MESH_PASS)
		return EXIT_SUCCESS;
	return outcome == MESH_FAIL ? EXIT_FINDING : EXIT_UNJUDGED;
}
