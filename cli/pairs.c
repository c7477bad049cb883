/* warmwire pairs. */
#include <string.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/mesh_result.h"
#include "common/clock.h"
#include "config/fleet.h"

#define USUAL_TOLERANCE 0.2

/* For warm traffic to rest, for workers to start, and for lagging counters to catch up. */
#define START_IN (5 * SECOND)
#define START_IN_PER_HOST (50 * MILLISECOND)

struct plan {
	struct names hosts;
	char scheme[8];
	uint64_t port, rounds, start_in;
	double tolerance;
	bool together;
};

static const struct option_spec options[] = {
	{ "hosts", "LIST", "by default the Slurm job's, or else the fleet's", ONE_VALUE },
	{ "path", "GLOB", "by default every path that has a peer", ONE_VALUE },
	{ "rounds", "N", "only so many, and then retests of what looked slow", ONE_VALUE },
	{ "tolerance", "SHARE", "how much less than others is slow; by default 20%", ONE_VALUE },
	{ "all-at-once", NULL, "every host sends to every other at the same time", ONE_VALUE },
	{ "start-in", "TIME", "how long they may take to get ready for that; by default 5s",
	  ONE_VALUE },
	{ "duration", "TIME", "of each trial; by default 1s", ONE_VALUE },
	{ "warmup", "TIME", "as in a sweep", ONE_VALUE },
	{ "size", "BYTES", "likewise", ONE_VALUE },
	{ "streams", "N", "likewise", ONE_VALUE },
	{ "rate", "RATE", "likewise", ONE_VALUE },
	{ "holder", "NAME", "of the pause that the hosts are under; by default the Slurm job",
	  ONE_VALUE },
	{ 0 },
};

static json_object *build_request(const struct invocation *invocation)
{
	static const char *const passed_on[] = { "duration", "warmup", "size",
						 "streams",  "rate",   "holder" };
	json_object *request = json_new_object();

	json_copy(request, invocation->options, "path");
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		if (invocation_option(invocation, passed_on[i]))
			json_put(request, passed_on[i],
				 json_object_new_string(
					 invocation_option(invocation, passed_on[i])));
	json_put_u64(request, "repeats", 1);
	job_tag_request(request);
	return request;
}

/* On a login node there may be no daemon to ask. The hosts then listen as --url says. */
static void go_by_url(const struct client *client, struct plan *plan)
{
	const char *colon = strrchr(client->url, ':');

	text_copy(plan->scheme, sizeof(plan->scheme),
		  client->ca_file || !strncasecmp(client->url, "https", 5) ? "https" : "http");
	plan->port = colon && !strchr(colon, ']') ? strtoul(colon + 1, NULL, 10) : 0;
	plan->port = plan->port ? plan->port : USUAL_PORT;
}

static int find_hosts(struct invocation *invocation, struct plan *plan, struct error *error)
{
	const char *list = option_or_variable(invocation, "hosts", "SLURM_JOB_NODELIST");
	auto_struct(daemon_status) status = { 0 };
	const struct fleet_status *fleet = &status.fleet;
	int rc;

	invocation->client.timeout = 5 * SECOND;
	rc = status_fetch(&invocation->client, &status, error);
	if (rc < 0 && !list)
		return rc;
	if (!list && !fleet->hosts)
		return error_set(error, ENOENT,
				 "the daemon has no [fleet] with hosts; give --hosts");
	text_copy(plan->scheme, sizeof(plan->scheme), or_empty(fleet->scheme));
	plan->port = fleet->port;
	if (!fleet->hosts)
		go_by_url(&invocation->client, plan);
	if (hostlist_expand(list ? list : fleet->hosts, &plan->hosts, error) < 0)
		return error_blame(error, -EINVAL, "--hosts");
	return plan->hosts.count > 1
		       ? 0
		       : error_set(error, EINVAL, "a pair needs two hosts, and there is only %s",
				   plan->hosts.name[0]);
}

/* A list would make several cells of a pair, of which only the best would count. */
static int check_settings(const struct invocation *invocation, struct error *error)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		const char *given = invocation_option(invocation, setting_table[i].name);
		uint64_t value;

		if (given && setting_parse(&setting_table[i], given, &value, error) < 0) {
			error_prefix(error, "--%s takes one value: ", setting_table[i].name);
			return -EINVAL;
		}
	}
	return 0;
}

static int read_plan(struct invocation *invocation, struct plan *plan, struct error *error)
{
	const char *rounds = invocation_option(invocation, "rounds"),
		   *start_in = invocation_option(invocation, "start-in"),
		   *tolerance = invocation_option(invocation, "tolerance");

	plan->together = invocation_option(invocation, "all-at-once");
	if (plan->together ? rounds || tolerance : start_in != NULL)
		return error_set(error, EINVAL,
				 "--all-at-once takes --start-in, and not --rounds or --tolerance");
	if (rounds && units_parse_range(UNIT_COUNT, rounds, 1, MAX_HOSTS, &plan->rounds, error) < 0)
		return error_blame(error, -EINVAL, "--rounds");
	if (tolerance && units_parse_share(tolerance, &plan->tolerance, error) < 0)
		return error_blame(error, -EINVAL, "--tolerance");
	if (start_in && units_parse_range(UNIT_TIME, start_in, MILLISECOND, 10 * MINUTE,
					  &plan->start_in, error) < 0)
		return error_blame(error, -EINVAL, "--start-in");
	if (check_settings(invocation, error) < 0 || find_hosts(invocation, plan, error) < 0)
		return -EINVAL;
	if (!start_in)
		plan->start_in = START_IN + START_IN_PER_HOST * plan->hosts.count;
	return 0;
}

static int report(const struct invocation *invocation, const struct mesh *mesh)
{
	auto_struct(pairs_result) result = mesh_result_of(mesh);
	auto_json json_object *json = NULL;
	struct error error;

	if (interrupted()) {
		error_format(&error, "interrupted; the sweeps are cancelled");
		return complain(&error);
	}
	if (mesh_count_hosts(mesh) < 2) {
		for_each_host(host, &mesh->group)
			if (*host->excluded.field)
				return complain(&host->excluded);
		error_format(&error, "fewer than two hosts can take part; %s: %s",
			     result.absent.item->host, result.absent.item->error);
		return complain(&error);
	}
	if (invocation->json)
		print_json(json = to_json(pairs_result, &result));
	else
		mesh_result_print(&result, mesh);
	return mesh_result_is_clean(&result) ? EXIT_SUCCESS : EXIT_FINDING;
}

static int measure(struct invocation *invocation, const struct plan *plan,
		   const struct trust *trust)
{
	struct mesh mesh = { .request = build_request(invocation), .tolerance = plan->tolerance };
	int status;

	mesh.holder = json_get_string(mesh.request, "holder");
	host_group_init(&mesh.group, &plan->hosts, plan->scheme, (uint16_t)plan->port, trust);
	host_group_read_status(&mesh.group, mesh.holder);
	interrupt_catch();
	if (!plan->together)
		mesh_run_rounds(&mesh, plan->rounds);
	else if (mesh_count_hosts(&mesh) > 1)
		mesh_run_all_at_once(&mesh, plan->start_in);
	status = report(invocation, &mesh);
	mesh_free(&mesh);
	return status;
}

static int run(struct invocation *invocation)
{
	struct plan plan = { .rounds = MAX_HOSTS, .tolerance = USUAL_TOLERANCE };
	struct error error;
	struct trust trust;
	int status = read_plan(invocation, &plan, &error) < 0 ||
				     client_trust(&invocation->client, true, &trust, &error) < 0
			     ? complain(&error)
			     : measure(invocation, &plan, &trust);

	names_free(&plan.hosts);
	return status;
}

const struct command pairs_command = {
	.name = "pairs",
	.summary = "Measure hosts against each other, and name the host and device at fault",
	.examples = "warmwire pairs --hosts 'node[01-16]' --rounds 3\n"
		    "warmwire pairs --all-at-once\n",
	.options = options,
	.run = run,
};
