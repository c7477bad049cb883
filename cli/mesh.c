#include "cli/mesh.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "common/units.h"

/* With these, a faulty host has the two slow pairs that name it, and a healthy one is cleared. */
#define RETEST_PARTNERS 2

struct host_pair {
	size_t host[2];
};

/* Starts zeroed. */
struct host_pairs {
	size_t count;
	struct host_pair *item;
};

static void add_pair(struct host_pairs *pairs, size_t a, size_t b)
{
	*list_append(pairs) = (struct host_pair){ { MIN(a, b), MAX(a, b) } };
}

static struct rail *rail_named(struct mesh *mesh, const char *path)
{
	size_t index = names_find(&mesh->paths, path);

	if (index < mesh->paths.count)
		return &mesh->rails.item[index];
	names_addf(&mesh->paths, "%s", path);
	return list_append(&mesh->rails);
}

static void note_devices(struct remote_host *from, struct remote_host *to, const struct cell *cell)
{
	if (cell->trials.count && cell->trials.item->counts)
		list_for_each(port, &cell->trials.item->counts->ports)
			host_set_device(port->role == ROLE_TX ? from : to, port->role,
					cell->identity.key.path, port->name.device);
}

static void add_refusal(struct mesh *mesh, size_t from, size_t to, const char *reason)
{
	struct refused_pair refused = { .from = from, .to = to };

	list_for_each(known, &mesh->refused)
		if (known->from == from && known->to == to)
			return;
	error_format(&refused.reason, "%s", reason);
	*list_append(&mesh->refused) = refused;
}

static void take_cell(struct mesh *mesh, size_t from, size_t to, const struct cell *cell)
{
	struct remote_host *hosts = mesh->group.hosts;
	double rate = cell_statistics(cell, MEASURE_THROUGHPUT)->value;
	struct pair_result pair = {
		.from = from,
		.to = to,
		.rate = isnan(rate) || cell->status == STATUS_INVALID ? 0 : rate,
		.evidence = { .sweep = string_copy(hosts[from].sweep->heading.id),
			      .status = cell->status,
			      .wire = cell->wire,
			      .error = string_copy(cell->error) },
	};

	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if (cell->flags & 1U << flag)
			names_addf(&pair.evidence.flags, "%s", flag_table[flag].name);
	note_devices(&hosts[from], &hosts[to], cell);
	rail_add(rail_named(mesh, cell->identity.key.path), pair);
}

/* @to is the receiver of all its cells, or SIZE_MAX if each cell must say. */
static void take_sweep(struct mesh *mesh, size_t from, size_t to)
{
	struct host_group *group = &mesh->group;
	struct remote_host *sender = &group->hosts[from];
	const struct sweep *sweep = sender->sweep;

	if (*sender->refusal.message)
		add_refusal(mesh, from, to, sender->refusal.message);
	if (!sweep)
		return;
	if (sweep->heading.state != SWEEP_DONE && sweep->heading.state != SWEEP_FAILED) {
		error_format(&sender->excluded, "its sweep was %s%s%s",
			     sweep_state_name(sweep->heading.state),
			     sweep->heading.error ? ": " : "", or_empty(sweep->heading.error));
		return;
	}
	list_for_each(cell, &sweep->cells) {
		size_t peer = to == SIZE_MAX ? 0 : to;

		while (to == SIZE_MAX && peer < group->count &&
		       strcasecmp(group->hosts[peer].name, or_empty(cell->identity.peer)) != 0)
			peer++;
		if (cell->trials.count && cell->trials.item->declined)
			add_refusal(mesh, from, to, or_empty(cell->trials.item->error));
		else if (peer < group->count)
			take_cell(mesh, from, peer, cell);
	}
}

static json_object *request_to(const struct mesh *mesh, json_object *peer)
{
	json_object *request = json_new_object();

	json_copy_all(request, mesh->request);
	json_put(request, "peer", peer);
	return request;
}

/* One way, and then the other: a fault may be in only one direction. */
static void run_round(struct mesh *mesh, const struct host_pairs *round)
{
	struct remote_host *hosts = mesh->group.hosts;

	for (int turn = 0; turn < 2; turn++) {
		list_for_each(pair, round) {
			const struct remote_host *receiver = &hosts[pair->host[!turn]];

			if (host_takes_part(receiver))
				hosts[pair->host[turn]].request =
					request_to(mesh, json_object_new_string(receiver->name));
		}
		host_group_sweep(&mesh->group);
		list_for_each(pair, round)
			take_sweep(mesh, pair->host[turn], pair->host[!turn]);
	}
}

static void show_progress(const char *what, size_t done, size_t total)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, done < total ? "\r\033[K%s %zu of %zu" : "\r\033[K", what, done + 1,
			total);
}

/* A host that died on the way must not make its partners look bad. */
static void judge(struct mesh *mesh)
{
	struct host_group *group = &mesh->group;

	host_group_read_status(group, mesh->holder);
	list_for_each(rail, &mesh->rails) {
		for (size_t host = 0; host < group->count; host++)
			if (!host_takes_part(&group->hosts[host]))
				rail_drop_host(rail, host);
		rail_judge(rail, group->count, mesh->tolerance);
	}
}

/* Marks the hosts of slow pairs, and adds the pairs that no host's fault explains. */
static void find_suspects(const struct mesh *mesh, bool *suspect, struct host_pairs *retests)
{
	list_for_each(rail, &mesh->rails) {
		list_for_each(each, &rail->pairs) {
			suspect[each->from] |= each->slow;
			suspect[each->to] |= each->slow;
			if (each->slow && !each->explained && !isnan(rail->reference))
				add_pair(retests, each->from, each->to);
		}
	}
}

static bool were_paired(const struct mesh *mesh, size_t a, size_t b)
{
	return mesh->rails.count && rail_find(mesh->rails.item, a, b);
}

/* The partners go round, so that the retests need few rounds. Healthy ones are tried first. */
static void add_partners(const struct mesh *mesh, const bool *suspect, struct host_pairs *retests)
{
	const struct host_group *group = &mesh->group;
	size_t next = 0;

	for (size_t host = 0; host < group->count; host++) {
		size_t wanted = suspect[host] ? RETEST_PARTNERS : 0;

		for (size_t tried = 0; wanted && tried < 2 * group->count; tried++) {
			size_t partner = next++ % group->count;

			if (partner == host || !host_takes_part(&group->hosts[partner]) ||
			    suspect[partner] != (tried >= group->count) ||
			    were_paired(mesh, host, partner))
				continue;
			add_pair(retests, host, partner);
			wanted--;
		}
	}
}

/* Moves to @round as many pairs as share no host. Those that come twice are run once. */
static void fill_round(struct host_pairs *waiting, struct host_pairs *round, size_t hosts)
{
	auto_free size_t *partner = must_calloc(hosts, sizeof(size_t));
	size_t kept = 0;

	list_for_each(pair, waiting) {
		size_t a = pair->host[0], b = pair->host[1];

		if (!partner[a] && !partner[b]) {
			partner[a] = b + 1;
			partner[b] = a + 1;
			add_pair(round, a, b);
		} else if (partner[a] != b + 1) {
			waiting->item[kept++] = *pair;
		}
	}
	waiting->count = kept;
}

/* Frees @waiting. */
static void run_waiting(struct mesh *mesh, struct host_pairs *waiting)
{
	size_t total = waiting->count;

	for (; waiting->count && !interrupted(); mesh->retest_rounds++) {
		struct host_pairs round = { 0 };

		show_progress("Retest", total - waiting->count, total);
		fill_round(waiting, &round, mesh->group.count);
		run_round(mesh, &round);
		free(round.item);
	}
	free(waiting->item);
	if (total)
		judge(mesh);
}

/* A host may have sat out the only round, or have lost its only partner. */
static void measure_left_out(struct mesh *mesh)
{
	auto_free bool *unmeasured = must_calloc(mesh->group.count, sizeof(bool));
	const struct rail *rail = mesh->rails.item;
	struct host_pairs waiting = { 0 };

	for (size_t host = 0; rail && host < mesh->group.count; host++)
		unmeasured[host] = host_takes_part(&mesh->group.hosts[host]);
	for (size_t i = 0; rail && i < rail->pairs.count; i++)
		unmeasured[rail->pairs.item[i].from] = unmeasured[rail->pairs.item[i].to] = false;
	add_partners(mesh, unmeasured, &waiting);
	run_waiting(mesh, &waiting);
}

static void retest(struct mesh *mesh)
{
	auto_free bool *suspect = must_calloc(mesh->group.count, sizeof(bool));
	struct host_pairs waiting = { 0 };

	find_suspects(mesh, suspect, &waiting);
	add_partners(mesh, suspect, &waiting);
	run_waiting(mesh, &waiting);
}

void mesh_run_rounds(struct mesh *mesh, size_t rounds)
{
	auto_free size_t *present = must_calloc(mesh->group.count, sizeof(size_t));
	size_t count = 0;

	for (size_t host = 0; host < mesh->group.count; host++)
		if (host_takes_part(&mesh->group.hosts[host]))
			present[count++] = host;
	rounds = MIN(rounds, rounds_for(count));
	for (; mesh->rounds < rounds && mesh_count_hosts(mesh) > 1 && !interrupted();
	     mesh->rounds++) {
		struct host_pairs round = { 0 };

		show_progress("Round", mesh->rounds, rounds);
		for (size_t i = 0; i < count; i++)
			if (round_partner(count, mesh->rounds, i) > i)
				add_pair(&round, present[i],
					 present[round_partner(count, mesh->rounds, i)]);
		run_round(mesh, &round);
		free(round.item);
	}
	judge(mesh);
	measure_left_out(mesh);
	retest(mesh);
	show_progress("", 0, 0);
}

void mesh_run_all_at_once(struct mesh *mesh, uint64_t start_in)
{
	auto_json json_object *peers = json_new_array();
	struct host_group *group = &mesh->group;
	char party[32];

	snprintf(party, sizeof(party), "pairs-%016" PRIx64, random_u64());
	json_put_string(mesh->request, "party", party);
	json_put_string(mesh->request, "start_in", units_format(UNIT_TIME, start_in).text);
	json_put_bool(mesh->request, "together", true);
	for_each_host(remote, group)
		if (host_takes_part(remote))
			json_append(peers, json_object_new_string(remote->name));
	for_each_host(remote, group)
		remote->request = request_to(mesh, json_object_get(peers));
	host_group_sweep(group);
	for (size_t host = 0; host < group->count; host++)
		take_sweep(mesh, host, SIZE_MAX);
	mesh->rounds = 1;
	mesh->all_at_once = true;
	judge(mesh);
}

size_t mesh_count_hosts(const struct mesh *mesh)
{
	size_t count = 0;

	for_each_host(remote, &mesh->group)
		count += host_takes_part(remote);
	return count;
}

void mesh_free(struct mesh *mesh)
{
	list_release(&mesh->rails, rail_free);
	free(mesh->refused.item);
	names_free(&mesh->paths);
	json_unref(&mesh->request);
	host_group_free(&mesh->group);
}
