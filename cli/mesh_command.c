#include "cli/mesh_command.h"

#include "cli/interrupt.h"
#include "cli/job.h"
#include "common/clock.h"
#include "config/fleet.h"
#include "plan/presets.h"
#include "plan/request.h"
#include "plan/values.h"
#include "report/mesh.h"

#define USUAL_TOLERANCE 0.2
#define USUAL_DURATION SECOND

#define SMALLEST_PAIR 500 /* bytes of JSON */
#define MOST_WARNINGS 10

static const struct option_spec shared_options[] = {
	{ "path", "GLOB", "by default every path that has a peer", ONE_VALUE },
	{ "tolerance", "SHARE", "how much less than others is slow; by default 20%", ONE_VALUE },
	{ "name", "NAME", "to keep the result under", ONE_VALUE },
	{ "label", "NAME=VALUE", "a note to keep with it", ONE_VALUE },
	{ FORMAT_OPTION },
	{ "preset", "NAME", "as in a sweep", ONE_VALUE },
	{ "duration", "TIME", "of each first trial; by default 1s", ONE_VALUE },
	{ "warmup", "TIME", "as in a sweep", ONE_VALUE },
	{ "repeats", "N", "first trials of each pair; by default 1", ONE_VALUE },
	{ "holder", "NAME", "of the pause that the hosts are under; by default the Slurm job",
	  ONE_VALUE },
};

/* Of the limits that a mesh's checks heed. */
static const struct {
	const char *value, *help;
} limit_options[LIMIT_COUNT] = {
	[LIMIT_THROUGHPUT] = { "RATE", "a limit in place of --tolerance" },
	[LIMIT_LOSS] = { "SHARE", "a limit on loss, or on TCP's and RDMA's retransmits" },
	[LIMIT_RTT] = { "TIME", "a limit on the median round trip" },
	[LIMIT_RETRANSMITS] = { "SHARE", "a limit on retransmits alone" },
	[LIMIT_LINK_ERRORS] = { "N", "a limit on a port's errors in all trials; by default 0" },
};

const struct refused_option mesh_refused_options[] = {
	{ "search", "it holds one rate to its limits; find that with 'warmwire sweep --search "
		    "lossfree', and give it as --rate" },
	{ "together",
	  "a retest is of one rail, and would clear what is only bad beside the others" },
	{ "baseline",
	  "it judges by limits and by other hosts; 'warmwire compare' takes two of its results" },
	{ "require-verdict", "it never exits with 0 unless all was judged" },
	{ "run", "a configured sweep is one host's own; give its fields as options" },
	{ "shard", "its outcome needs all its pairs; --path chooses rails" },
	{ "standalone", "the hosts' own daemons measure" },
	{ "config", "the hosts' own daemons measure" },
	{ "party", "it starts the hosts' sweeps itself" },
	{ 0 },
};

const struct option_spec *mesh_options(struct option_spec specs[MOST_MESH_OPTIONS],
				       const struct option_spec *own)
{
	struct option_spec *spec = specs;

	while (own->name)
		*spec++ = *own++;
	spec = mempcpy(spec, shared_options, sizeof(shared_options));
	for_each_limit(id)
		if (limit_options[id].help)
			*spec++ = (struct option_spec){ limit_names[id], limit_options[id].value,
							limit_options[id].help, ONE_VALUE };
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++)
		*spec++ = (struct option_spec){ setting->name, "LIST", setting->help,
						setting->type == SETTING_SWITCH ? VALUE_OR_YES
										: ONE_VALUE };
	return specs;
}

static void pass_on(const struct mesh_run *run, const char *name)
{
	const char *given = invocation_option(run->invocation, name);

	if (given)
		json_put(run->mesh.request, name, json_object_new_string(given));
}

/* The daemons apply it. Its fields stand in here too, for options that are not given. */
static int apply_preset(const struct mesh_run *run, struct error *error)
{
	struct invocation *invocation = run->invocation;
	const char *name = invocation_option(invocation, "preset");
	const struct preset *preset = name ? preset_find(name, error) : NULL;
	auto_json json_object *fields = preset ? json_from_own(preset->fields) : NULL;

	if (name && !preset)
		return error_blame(error, -EINVAL, "--preset");
	pass_on(run, "preset");
	json_for_each(fields, field, value)
		if (!invocation_option(invocation, field))
			json_append(json_provide(invocation->options, field, json_new_array),
				    json_object_get(value));
	return 0;
}

static void pass_on_settings(const struct mesh_run *run)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		json_copy(run->mesh.request, run->invocation->options, setting_table[i].name);
}

static int find_lists(struct mesh_run *run, struct error *error)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		json_object *given = json_get(run->invocation->options, setting_table[i].name);
		struct values values = { 0 };
		int rc = given ? values_from_json(&values, &setting_table[i], given, error) : 0;

		run->mesh.listed |= (uint64_t)(values.count > 1) << i;
		values_free(&values);
		if (rc < 0)
			return error_blame(error, -EINVAL, setting_table[i].name);
	}
	return 0;
}

static int read_direction(struct mesh_run *run, struct error *error)
{
	const char *given = invocation_option(run->invocation, "direction");
	struct mesh *mesh = &run->mesh;

	if (!given)
		return 0;
	mesh->duplex = !strcasecmp(given, "both");
	if (mesh->duplex) {
		pass_on(run, "direction");
		return 0;
	}
	for_each_role(role) {
		if (!strcasecmp(given, direction_of_role[role])) {
			mesh->terms.spared[role_opposite(role)] = true;
			return 0;
		}
	}
	return error_in(error, EINVAL, "direction", "'%.40s' is not one of out, in, both", given);
}

/* The daemons are not told: they would rerun trials, and older ones refuse. */
static int read_terms(const struct invocation *invocation, struct mesh_terms *terms,
		      struct error *error)
{
	const char *tolerance = invocation_option(invocation, "tolerance");

	*terms = (struct mesh_terms){ .tolerance = USUAL_TOLERANCE, .subject = NO_HOST };
	if (tolerance && units_parse_share(tolerance, &terms->tolerance, error) < 0)
		return error_blame(error, -EINVAL, "--tolerance");
	for_each_limit(id) {
		const char *given = invocation_option(invocation, limit_names[id]);

		if (given && limits_parse_strictly(&terms->limits, id, given, error) < 0)
			return error_blame(error, -EINVAL, limit_names[id]);
	}
	return 0;
}

static int read_number(const struct mesh_run *run, const char *name, enum unit unit, uint64_t most,
		       uint64_t *value, struct error *error)
{
	const char *given = invocation_option(run->invocation, name);

	if (given && units_parse_range(unit, given, 1, most, value, error) < 0)
		return error_blame(error, -EINVAL, name);
	pass_on(run, name);
	return 0;
}

/* It is the result's. The sweeps get none, or each would have metrics. */
static int read_description(const struct invocation *invocation, struct sweep_heading *heading,
			    struct error *error)
{
	auto_json json_object *description = json_new_object();
	struct criteria unused;

	json_put_string(description, "name", invocation_option(invocation, "name"));
	if (request_add_labels(description, json_get(invocation->options, "label"), error) < 0 ||
	    request_read_description(description, &unused, error) < 0)
		return -EINVAL;
	from_json(sweep_heading, description, heading);
	return 0;
}

int mesh_run_read_options(struct mesh_run *run, struct error *error)
{
	struct mesh *mesh = &run->mesh;

	mesh->request = json_new_object();
	pass_on_settings(run);
	if (apply_preset(run, error) < 0)
		return -EINVAL;
	mesh->duration = USUAL_DURATION;
	mesh->repeats = 1;
	json_put_u64(mesh->request, "repeats", 1);
	json_copy(mesh->request, run->invocation->options, "path");
	pass_on(run, "warmup");
	pass_on(run, "holder");
	job_tag_request(mesh->request);
	mesh->holder = json_get_string(mesh->request, "holder");
	if (choose_format(run->invocation, &run->format, error) < 0 ||
	    read_terms(run->invocation, &mesh->terms, error) < 0 || find_lists(run, error) < 0 ||
	    read_direction(run, error) < 0 ||
	    read_number(run, "duration", UNIT_TIME, DAY, &mesh->duration, error) < 0 ||
	    read_number(run, "repeats", UNIT_COUNT, MAX_REPEATS, &mesh->repeats, error) < 0)
		return -EINVAL;
	return read_description(run->invocation, &run->description, error);
}

/* With no daemon to ask, the hosts listen as --url says. */
static void go_by_url(struct mesh_run *run)
{
	const struct client *client = &run->invocation->client;
	const char *colon = strrchr(client->url, ':');

	text_copy(run->scheme, sizeof(run->scheme),
		  client->ca_file || !strncasecmp(client->url, "https", 5) ? "https" : "http");
	run->port = colon && !strchr(colon, ']') ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0;
	run->port = run->port ? run->port : USUAL_PORT;
}

int mesh_run_find_hosts(struct mesh_run *run, const char *option, const char *list,
			struct names *hosts, struct error *error)
{
	auto_struct(daemon_status) status = { 0 };
	const struct fleet_status *fleet = &status.fleet;
	int rc;

	run->invocation->client.timeout = 5 * SECOND;
	rc = status_fetch(&run->invocation->client, &status, error);
	run->invocation->client.timeout = 0;
	run->has_daemon = rc >= 0;
	if (rc < 0 && !list)
		return rc;
	if (!list && !fleet->hosts)
		return error_set(error, ENOENT, "the daemon has no [fleet] with hosts; give %s",
				 option);
	text_copy(run->scheme, sizeof(run->scheme), or_empty(fleet->scheme));
	run->port = fleet->port;
	if (!fleet->hosts)
		go_by_url(run);
	if (hostlist_expand(list ? list : fleet->hosts, hosts, error) < 0)
		return error_blame(error, -EINVAL, option);
	return 0;
}

int mesh_run_call_hosts(struct mesh_run *run, const struct names *hosts, struct error *error)
{
	if (client_trust(&run->invocation->client, true, &run->trust, error) < 0)
		return -EINVAL;
	host_group_init(&run->mesh.group, hosts, run->scheme, run->port, &run->trust);
	host_group_read_status(&run->mesh.group, run->mesh.holder);
	return 0;
}

void mesh_run_begin(struct mesh_run *run, enum mesh_kind kind)
{
	struct mesh_result *result = &run->mesh.result;
	auto_names struct names hosts = { 0 };

	for_each_host(host, &run->mesh.group)
		names_add(&hosts, host->name);
	*result = mesh_make(kind, &hosts);
	result->started = clock_read(CLOCK_REALTIME);
	result->duplex = run->mesh.duplex;
	string_set(&result->name, run->description.name);
	list_for_each(label, &run->description.labels)
		pairs_set(&result->labels, label->name, label->value);
	if (kind == MESH_ACCEPT)
		string_set(&result->heading.host,
			   run->mesh.group.hosts[run->mesh.terms.subject].name);
	interrupt_catch();
}

int mesh_run_check(const struct mesh_run *run, struct error *error)
{
	if (interrupted())
		return error_set(error, EINTR, "interrupted; the sweeps are cancelled");
	for_each_host(host, &run->mesh.group) {
		if (*host->excluded.field && mesh_count_hosts(&run->mesh) < 2) {
			*error = host->excluded;
			return -EINVAL;
		}
	}
	return 0;
}

static void list_what_is_missing(struct mesh *mesh)
{
	struct mesh_result *result = &mesh->result;
	const struct remote_host *hosts = mesh->group.hosts;
	bool plain = result->heading.kind == MESH_ACCEPT;

	for_each_host(host, &mesh->group)
		if (!host_takes_part(host))
			*list_append(&result->absent) = (struct absent_host){
				string_copy(host->name),
				string_copy(plain && host->plain_reason ? host->plain_reason
									: host->excluded.message)
			};
	list_for_each(pair, &mesh->refused) {
		const struct remote_host *from = &hosts[pair->host[ROLE_TX]];
		const struct remote_host *to =
			pair->host[ROLE_RX] == NO_HOST ? NULL : &hosts[pair->host[ROLE_RX]];

		/* Of a host that is absent, that alone is said. */
		if (host_takes_part(from) && (!to || host_takes_part(to)))
			*list_append(&result->omitted) =
				(struct omitted_pair){ string_copy(from->name),
						       string_copy(to ? to->name : NULL),
						       string_copy(pair->reason.message) };
	}
}

/* A trial that fails reads no port. */
static void name_other_devices(struct mesh *mesh)
{
	for (size_t rail = 0; rail < mesh->result.rails.count; rail++) {
		for (size_t host = 0; host < mesh->group.count; host++) {
			struct mesh_port *port = mesh_port_of(&mesh->result, rail, host);

			if (!port->device)
				string_set(&port->device,
					   pairs_get(&mesh->group.hosts[host].devices, port->path));
		}
	}
}

/* What a report for strangers leaves out is still told to whoever runs the command. */
static void warn_of_errors(const struct mesh *mesh)
{
	auto_names struct names lines = { 0 };

	for_each_host(host, &mesh->group)
		if (host->plain_reason)
			names_addf(&lines, "%s: %s", host->name, host->excluded.message);
	list_for_each(pair, &mesh->result.omitted)
		names_addf(&lines, "from %s to %s: %s", pair->from, or_empty(pair->to),
			   or_empty(pair->error));
	list_for_each(pair, &mesh->result.pairs) {
		const char *error = NULL;

		list_for_each(trial, &pair->light)
			error = trial->error ? trial->error : error;
		list_for_each(trial, &pair->cell.trials)
			error = trial->error ? trial->error : error;
		if (error)
			names_addf(&lines, "%s from %s to %s: %s", pair_rail_title(pair).text,
				   pair->from, pair->to, error);
	}
	for (size_t i = 0; i < MIN(lines.count, MOST_WARNINGS); i++)
		print_warning(lines.name[i]);
}

static int submit(struct client *client, struct mesh_result *result, struct error *error)
{
	auto_json json_object *body = NULL, *received = NULL;
	auto_struct(sweep) sweep = { 0 };

	if (result->pairs.count < LARGEST_MESH_JSON / SMALLEST_PAIR)
		sweep = mesh_as_sweep(result);
	if (!sweep.details.mesh_json || strlen(sweep.details.mesh_json) > LARGEST_MESH_JSON)
		return error_set(error, E2BIG, "it is larger than %s; keep what --json prints",
				 units_format(UNIT_BYTES, LARGEST_MESH_JSON).text);
	body = to_json(sweep, &sweep);
	client->timeout = MINUTE;
	if (call_for_sweep(client, "POST", "/api/v1/imports", body, &sweep, &received, error) < 0)
		return client->call.status == HTTP_BAD_REQUEST
			       ? error_set(error, EINVAL, "the daemon is too old for that")
			       : -EIO;
	string_set(&result->id, sweep.heading.id);
	return 0;
}

/* By the daemon that was asked, or else by the first host's that can. */
static int keep(struct mesh_run *run, struct error *error)
{
	struct client *usual = &run->invocation->client;
	struct mesh_result *result = &run->mesh.result;

	if (run->has_daemon)
		return submit(usual, result, error);
	for_each_host(host, &run->mesh.group) {
		struct client client = { .url = host->url.data,
					 .token_file = usual->token_file,
					 .ca_file = usual->ca_file };
		int rc;

		if (!host_takes_part(host) || !host->is_newer)
			continue;
		string_set(&result->kept_at, client.url);
		rc = submit(&client, result, error);
		client_close(&client);
		return rc;
	}
	return error_set(error, ENOENT, "no daemon is there that can");
}

enum mesh_outcome mesh_run_finish(struct mesh_run *run)
{
	struct mesh_result *result = &run->mesh.result;
	struct error error;

	list_what_is_missing(&run->mesh);
	name_other_devices(&run->mesh);
	if (result->heading.kind == MESH_ACCEPT) {
		warn_of_errors(&run->mesh);
		mesh_make_plain(result);
	}
	result->finished = clock_read(CLOCK_REALTIME);
	mesh_conclude(result, &run->mesh.terms);
	mesh_describe(result);
	if (keep(run, &error) < 0) {
		string_set(&result->kept_at, NULL);
		error_prefix(&error, "the result is not kept: ");
		complain(&error);
	}
	print_mesh(result, run->format);
	return result->heading.outcome;
}

void mesh_run_free(struct mesh_run *run)
{
	sweep_heading_free(&run->description);
	mesh_free(&run->mesh);
}
