/* warmwire accept. */
#include "cli/mesh_command.h"
#include "common/clock.h"
#include "common/hostlist.h"
#include "results/pairs.h"

/* If one is bad, two are left to tell the host from them. */
#define USUAL_PEERS 3
#define CANDIDATES 8 /* of which the first that answer are taken */
#define MOST_PEERS 16

/* Enough that some avoid a bad link of the fabric, and few enough that each has a count. */
#define USUAL_FLOWS 32

/* The time for a rail, in first trials for each round. That keeps the defaults under a minute. */
#define TRIALS_FOR_A_ROUND 18

static const struct option_spec own_options[] = {
	{ "peer", "LIST", "hosts to hold it against; by default three of the fleet", ONE_VALUE },
	{ "direction", "out|in|both", "only what it sends, only what it receives, or both at once",
	  ONE_VALUE },
	{ "detailed-exit", NULL, "changes nothing: what could not be judged always exits with 3",
	  ONE_VALUE },
	{ 0 },
};

static const struct option_spec *options(void)
{
	static struct option_spec specs[MOST_MESH_OPTIONS];

	return mesh_options(specs, own_options);
}

/* The host to accept comes first. */
static int find_hosts(struct mesh_run *run, struct names *hosts, struct error *error)
{
	const char *host = run->invocation->operands[0],
		   *given = invocation_option(run->invocation, "peer");
	auto_names struct names fleet = { 0 }, peers = { 0 };

	if (host_check(host, error) < 0 ||
	    mesh_run_find_hosts(run, "--peer", given, &fleet, error) < 0)
		return -EINVAL;
	peers = peers_for(host, &fleet, given ? MOST_PEERS + 1 : CANDIDATES);
	if (!peers.count)
		return error_set(error, EINVAL, "there is no other host to hold %s against", host);
	if (peers.count > MOST_PEERS)
		return error_in(error, E2BIG, "--peer", "more than the limit of %d hosts",
				MOST_PEERS);
	names_add(hosts, host);
	for (size_t i = 0; i < peers.count; i++)
		names_add(hosts, peers.name[i]);
	return 0;
}

static void drop_spare_peers(struct host_group *group)
{
	size_t count = 1;

	for (size_t peers = 0; count < group->count && peers < USUAL_PEERS; count++)
		peers += host_takes_part(&group->hosts[count]);
	host_group_truncate(group, count);
}

static void choose_flows(struct mesh *mesh)
{
	for_each_host(host, &mesh->group)
		if (host_takes_part(host) && !host->is_newer)
			return;
	if (!json_get(mesh->request, "flows"))
		json_put_u64(mesh->request, "flows", USUAL_FLOWS);
}

static int measure(struct mesh_run *run, struct names *hosts, struct error *error)
{
	struct mesh *mesh = &run->mesh;

	if (invocation_count_operands(run->invocation, 1, 1, error) < 0 ||
	    mesh_run_read_options(run, error) < 0 || find_hosts(run, hosts, error) < 0 ||
	    mesh_run_call_hosts(run, hosts, error) < 0)
		return -EINVAL;
	if (!invocation_option(run->invocation, "peer"))
		drop_spare_peers(&mesh->group);
	choose_flows(mesh);
	mesh->terms.subject = 0;
	mesh->time_for_a_rail = TRIALS_FOR_A_ROUND *
				MAX(rounds_for(mesh_count_hosts(mesh)), USUAL_PEERS) *
				MIN(MAX(mesh->duration * mesh->repeats, SECOND), DAY);
	mesh_run_begin(run, MESH_ACCEPT);
	mesh_run_rounds(mesh, MAX_HOSTS);
	return mesh_run_check(run, error);
}

static int run(struct invocation *invocation)
{
	auto_names struct names hosts = { 0 };
	auto_mesh_run struct mesh_run mesh_run = { .invocation = invocation };
	struct error error;

	return measure(&mesh_run, &hosts, &error) < 0
		       ? complain(&error)
		       : mesh_exit_status(mesh_run_finish(&mesh_run));
}

const struct command accept_command = {
	.name = "accept",
	.operands = "HOST",
	.summary = "Hold a host against others on every rail: PASS, FAIL, or with status 3 neither",
	.examples = "warmwire accept node17\n"
		    "warmwire accept node17 --size 1K,64K,1M --direction both\n"
		    "warmwire accept node17 --rate 20M --max-loss 0.1% --format markdown\n",
	.make_options = options,
	.refused = mesh_refused_options,
	.run = run,
};
