/* warmwire pairs. */
#include "cli/mesh_command.h"
#include "common/clock.h"
#include "common/hostlist.h"

/* For warm traffic to rest, for workers to start, and for lagging counters to catch up. */
#define START_IN (5 * SECOND)
#define START_IN_PER_HOST (50 * MILLISECOND)

struct plan {
	struct names hosts;
	uint64_t rounds, start_in;
	bool together;
};

static const struct option_spec own_options[] = {
	{ "hosts", "LIST", "by default the Slurm job's, or else the fleet's", ONE_VALUE },
	{ "rounds", "N", "only so many, and then retests of what looked bad", ONE_VALUE },
	{ "direction", "both", "the two hosts of a pair send at once, and not in turn", ONE_VALUE },
	{ "all-at-once", NULL, "every host sends to every other at the same time", ONE_VALUE },
	{ "start-in", "TIME", "how long they may take to get ready for that; by default 5s",
	  ONE_VALUE },
	{ "detailed-exit", NULL, "exit with 3 if nothing is bad, but not all could be judged",
	  ONE_VALUE },
	{ 0 },
};

static const struct option_spec *options(void)
{
	static struct option_spec specs[MOST_MESH_OPTIONS];

	return mesh_options(specs, own_options);
}

static int read_plan(struct mesh_run *run, struct plan *plan, struct error *error)
{
	const struct invocation *invocation = run->invocation;
	const char *rounds = invocation_option(invocation, "rounds"),
		   *start_in = invocation_option(invocation, "start-in");
	bool judges = rounds || invocation_option(invocation, "tolerance") ||
		      run->mesh.terms.limits.asked;

	plan->together = invocation_option(invocation, "all-at-once");
	if (plan->together ? judges : start_in != NULL)
		return error_set(error, EINVAL,
				 "--all-at-once takes --start-in, and not --rounds or --tolerance, "
				 "or a limit");
	if (plan->together && (run->mesh.listed || run->mesh.duplex))
		return error_set(error, EINVAL,
				 "--all-at-once is one trial, both ways: it takes no --direction, "
				 "and one value of each setting");
	if (invocation_option(invocation, "direction") && !run->mesh.duplex)
		return error_in(error, EINVAL, "direction",
				"every host sends and receives; only 'both' changes anything");
	if (rounds && units_parse_range(UNIT_COUNT, rounds, 1, MAX_HOSTS, &plan->rounds, error) < 0)
		return error_blame(error, -EINVAL, "--rounds");
	if (start_in && units_parse_range(UNIT_TIME, start_in, MILLISECOND, 10 * MINUTE,
					  &plan->start_in, error) < 0)
		return error_blame(error, -EINVAL, "--start-in");
	if (mesh_run_find_hosts(run, "--hosts",
				option_or_variable(invocation, "hosts", "SLURM_JOB_NODELIST"),
				&plan->hosts, error) < 0)
		return -EINVAL;
	if (plan->hosts.count < 2)
		return error_set(error, EINVAL, "a pair needs two hosts, and there is only %s",
				 plan->hosts.name[0]);
	if (!start_in)
		plan->start_in = START_IN + START_IN_PER_HOST * plan->hosts.count;
	return 0;
}

static int measure(struct mesh_run *run, struct plan *plan, struct error *error)
{
	struct mesh *mesh = &run->mesh;

	if (mesh_run_read_options(run, error) < 0 || read_plan(run, plan, error) < 0 ||
	    mesh_run_call_hosts(run, &plan->hosts, error) < 0)
		return -EINVAL;
	mesh_run_begin(run, MESH_PAIRS);
	if (!plan->together)
		mesh_run_rounds(mesh, plan->rounds);
	else if (mesh_count_hosts(mesh) > 1)
		mesh_run_all_at_once(mesh, plan->start_in);
	if (mesh_run_check(run, error) < 0)
		return -EINVAL;
	for_each_host(host, &mesh->group)
		if (!host_takes_part(host) && mesh_count_hosts(mesh) < 2)
			return error_set(error, ENOENT,
					 "fewer than two hosts can take part; %s: %s", host->name,
					 host->excluded.message);
	return 0;
}

static int run(struct invocation *invocation)
{
	auto_mesh_run struct mesh_run mesh_run = { .invocation = invocation };
	struct plan plan = { .rounds = MAX_HOSTS };
	struct error error;
	int status = measure(&mesh_run, &plan, &error) < 0
			     ? complain(&error)
			     : mesh_exit_status(mesh_run_finish(&mesh_run));

	names_free(&plan.hosts);
	return status == EXIT_UNJUDGED && !invocation_option(invocation, "detailed-exit")
		       ? EXIT_FINDING
		       : status;
}

const struct command pairs_command = {
	.name = "pairs",
	.summary = "Measure hosts against each other, and name the host and device at fault",
	.examples = "warmwire pairs --hosts 'node[01-16]' --rounds 3\n"
		    "warmwire pairs --rate 1G --name before --label firmware=28.39\n"
		    "warmwire pairs --all-at-once\n",
	.make_options = options,
	.refused = mesh_refused_options,
	.run = run,
};
