#include "cli/mesh.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "common/clock.h"
#include "results/mesh_retests.h"
#include "results/pairs.h"

/* A light trial leaves queues empty, and still has hundreds of echoes. */
#define LIGHT_RATE 10e6
#define LIGHT_DURATION (500 * MILLISECOND)
#define LIGHT_SIZE 1000

#define UDP_OVER_IPV4 28
#define UDP_OVER_IPV6 48

/* One sweep to run: of all rails for a first trial, and of one for a retest. */
struct order {
	size_t host[ROLE_COUNT]; /* the sender runs it */
	bool first;
	struct retest retest;
};

typedef LIST_OF(struct order) order_list;

/* Either the trial of the other direction has it, or it was not asked for. */
static bool is_spared(const struct mesh *mesh, size_t from, size_t to)
{
	const struct mesh_terms *terms = &mesh->terms;

	return (mesh->duplex && from > to) || (from == terms->subject && terms->spared[ROLE_TX]) ||
	       (to == terms->subject && terms->spared[ROLE_RX]);
}

static void add_first_trial(const struct mesh *mesh, order_list *orders, size_t from, size_t to)
{
	if (is_spared(mesh, from, to))
		return;
	*list_append(orders) = (struct order){
		{ from, to }, true, { .kind = TRIAL_LOAD, .stretch = 1, .urgency = URGENCY_NEEDED }
	};
}

static uint64_t duration_of(const struct mesh *mesh, const struct order *order)
{
	return order->retest.kind == TRIAL_LIGHT ? LIGHT_DURATION
						 : MIN(mesh->duration * order->retest.stretch, DAY);
}

static uint64_t time_in_trials(const struct mesh *mesh, const struct order *order)
{
	return duration_of(mesh, order) * (order->first ? mesh->repeats : 1);
}

/* A datagram that just fills a frame, or a message that fills two. */
static uint64_t light_size(const struct mesh *mesh, const struct mesh_pair *pair)
{
	const struct mesh_rail *rail = &mesh->result.rails.item[pair->rail];
	double mtu = rail->bound[CHECK_FULL_FRAMES].limit;

	if (!(mtu >= UDP_OVER_IPV6 + MIN_MESSAGE_SIZE))
		return LIGHT_SIZE;
	if (!mesh_transport(rail->transport)->sized_by_mtu)
		return 2 * (uint64_t)mtu;
	return MIN((uint64_t)mtu - (host_group_uses_ipv4(&mesh->group, rail->path) ? UDP_OVER_IPV4
										   : UDP_OVER_IPV6),
		   mesh_transport(rail->transport)->max_size);
}

static void put_variant(const struct mesh *mesh, const char *variant, json_object *request)
{
	auto_free char *terms = string_copy(variant);

	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (mesh->listed >> i & 1)
			json_object_object_del(request, setting_table[i].name);
	for (char *rest = terms; rest;) {
		char *value = strsep(&rest, " "), *name = strsep(&value, "=");

		json_put_string(request, name, value);
	}
}

/* Its ports follow from the names of the hosts and the path, so it takes the same routes. */
static void put_retest(const struct mesh *mesh, const struct order *order, json_object *request)
{
	const struct mesh_pair *pair = &mesh->result.pairs.item[order->retest.pair];
	double asked = pair_asked_rate(pair);
	enum trial_kind kind = order->retest.kind;

	json_put_string(request, "path", pair->cell.identity.key.path);
	put_variant(mesh, pair->variant, request);
	json_put_string(request, "duration",
			units_format(UNIT_TIME, duration_of(mesh, order)).text);
	json_put_u64(request, "repeats", 1);
	if (kind != TRIAL_LOAD && mesh_is_reliable(pair->cell.identity.key.transport)) {
		json_put_u64(request, "streams", 1);
		if (identity_number(&pair->cell.identity, "flows") > 1)
			json_put_u64(request, "flows", 1);
	}
	if (kind != TRIAL_LIGHT)
		return;
	json_object_object_del(request, "direction");
	json_put_u64(request, "rate", (uint64_t)(asked > 0 ? fmin(asked, LIGHT_RATE) : LIGHT_RATE));
	json_put_u64(request, "size", light_size(mesh, pair));
}

static json_object *request_to(const struct mesh *mesh, json_object *peer)
{
	json_object *request = json_new_object();

	json_copy_all(request, mesh->request);
	json_put(request, "peer", peer);
	return request;
}

static bool has_failed_trial(const struct sweep *sweep)
{
	for (size_t i = 0; sweep && i < sweep->cells.count; i++)
		if (sweep->cells.item[i].error)
			return true;
	return false;
}

/* Trials that fail wait for timeouts, which must not use up the time for retests. */
static void count_time(struct mesh *mesh, const order_list *step, uint64_t taken)
{
	uint64_t longest = 0, each = taken;
	bool failed = false;

	list_for_each(order, step) {
		longest = MAX(longest, time_in_trials(mesh, order));
		failed |= has_failed_trial(mesh->group.hosts[order->host[ROLE_TX]].sweep);
		each = order->first ? taken / MAX(mesh->result.rails.count, 1) : each;
	}
	mesh->spent += failed ? MIN(taken, longest) : taken;
	if (!failed)
		mesh->overhead = MAX(mesh->overhead, each - MIN(each, longest));
}

static void take_sweep(struct mesh *mesh, const struct order *order)
{
	const struct sweep_purpose purpose = {
		order->host[ROLE_TX], order->host[ROLE_RX],
		order->first ? NO_RAIL : mesh->result.pairs.item[order->retest.pair].rail,
		order->retest.kind
	};

	mesh_take_sweep(mesh, &purpose);
}

/* No two of its orders share a host. Frees @step. */
static void run_step(struct mesh *mesh, order_list *step)
{
	struct remote_host *hosts = mesh->group.hosts;
	uint64_t began = clock_now();

	list_for_each(order, step) {
		struct remote_host *sender = &hosts[order->host[ROLE_TX]];
		const struct remote_host *receiver = &hosts[order->host[ROLE_RX]];

		if (host_takes_part(receiver))
			sender->request = request_to(mesh, json_object_new_string(receiver->name));
		if (order->first)
			continue;
		mesh->result.pairs.item[order->retest.pair].retests[order->retest.kind]++;
		if (sender->request)
			put_retest(mesh, order, sender->request);
	}
	host_group_sweep(&mesh->group);
	list_for_each(order, step)
		take_sweep(mesh, order);
	count_time(mesh, step, clock_now() - began);
	free(step->item);
}

static void show_progress(const char *what, size_t done, size_t total)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, done < total ? "\r\033[K%s %zu of %zu" : "\r\033[K", what, done + 1,
			total);
}

static bool has_time_for(const struct mesh *mesh, const struct order *order)
{
	return !mesh->time_for_a_rail ||
	       mesh->spent + time_in_trials(mesh, order) + mesh->overhead <=
		       mesh->time_for_a_rail * mesh->result.rails.count;
}

/* Moves to @step the orders of that @urgency, as far as their hosts are free. */
static void fill_step(struct mesh *mesh, order_list *waiting, order_list *step,
		      enum urgency urgency, bool *busy)
{
	size_t kept = 0;

	list_for_each(order, waiting) {
		if (!has_time_for(mesh, order))
			continue;
		if (order->retest.urgency != urgency || busy[order->host[ROLE_TX]] ||
		    busy[order->host[ROLE_RX]]) {
			waiting->item[kept++] = *order;
			continue;
		}
		busy[order->host[ROLE_TX]] = busy[order->host[ROLE_RX]] = true;
		*list_append(step) = *order;
	}
	waiting->count = kept;
}

static void drop_the_absent(struct mesh *mesh)
{
	host_group_read_status(&mesh->group, mesh->holder);
	for (size_t host = 0; host < mesh->group.count; host++)
		if (!host_takes_part(&mesh->group.hosts[host]))
			mesh_drop_host(&mesh->result, host);
	mesh_gather(&mesh->result);
}

/*
 * Frees @waiting, and returns whether any of it was run. The host to accept is judged after each
 * step, which may spare it the next.
 */
static bool run_waiting(struct mesh *mesh, order_list *waiting)
{
	size_t total = waiting->count, steps = 0;

	for (; !interrupted() && (!steps || mesh->terms.subject == NO_HOST); steps++) {
		auto_free bool *busy = must_calloc(mesh->group.count, sizeof(bool));
		order_list step = { 0 };

		show_progress("Retest", total - waiting->count, total);
		fill_step(mesh, waiting, &step, URGENCY_NEEDED, busy);
		fill_step(mesh, waiting, &step, URGENCY_WANTED, busy);
		if (!step.count)
			break;
		fill_step(mesh, waiting, &step, URGENCY_ASIDE, busy);
		run_step(mesh, &step);
	}
	free(waiting->item);
	mesh->result.retest_rounds += steps;
	if (steps)
		drop_the_absent(mesh);
	return steps;
}

static bool are_paired(const struct mesh *mesh, const order_list *orders, size_t a, size_t b)
{
	list_for_each(order, orders)
		if ((order->host[ROLE_TX] == a && order->host[ROLE_RX] == b) ||
		    (order->host[ROLE_TX] == b && order->host[ROLE_RX] == a))
			return true;
	list_for_each(pair, &mesh->result.pairs)
		if (pair->host[ROLE_TX] == a && pair->host[ROLE_RX] == b)
			return true;
	return false;
}

/*
 * With these, a faulty host has the bad pairs that name it, and a healthy one is cleared. They go
 * round, so that few steps are needed. Healthy ones are tried first.
 */
static void meet_partners(struct mesh *mesh, const bool *suspect)
{
	const struct host_group *group = &mesh->group;
	order_list orders = { 0 };
	size_t next = 0;

	for (size_t host = 0; host < group->count; host++) {
		size_t wanted = suspect[host] ? FEWEST_WITNESSES : 0;

		for (size_t tried = 0; wanted && tried < 2 * group->count; tried++) {
			size_t partner = next++ % group->count;

			if (partner == host || !host_takes_part(&group->hosts[partner]) ||
			    suspect[partner] != (tried >= group->count) ||
			    are_paired(mesh, &orders, host, partner))
				continue;
			add_first_trial(mesh, &orders, host, partner);
			add_first_trial(mesh, &orders, partner, host);
			wanted--;
		}
	}
	run_waiting(mesh, &orders);
}

/* A host may have sat out the only round, or have lost its only partner. */
static void measure_left_out(struct mesh *mesh)
{
	auto_free bool *unmeasured = must_calloc(mesh->group.count, sizeof(bool));

	for (size_t host = 0; mesh->result.pairs.count && host < mesh->group.count; host++)
		unmeasured[host] = host_takes_part(&mesh->group.hosts[host]);
	list_for_each(pair, &mesh->result.pairs)
		unmeasured[pair->host[ROLE_TX]] = unmeasured[pair->host[ROLE_RX]] = false;
	meet_partners(mesh, unmeasured);
}

static bool is_suspect(const struct judged_rail *rail, const struct mesh_pair *pair, enum role role)
{
	for_each_pair_check(id)
		if (grade_is_beyond(pair->grade[id].grade) &&
		    side_is_open(side_of(rail, pair, role, id)))
			return true;
	return false;
}

static void measure_suspects(struct mesh *mesh)
{
	auto_free bool *suspect = must_calloc(mesh->group.count, sizeof(bool));

	for (size_t index = 0; index < mesh->result.rails.count; index++) {
		auto_judged_rail struct judged_rail rail =
			rail_judge(&mesh->result, &mesh->terms, index);

		list_for_each(pair, &rail.pairs)
			for_each_role(role)
				suspect[pair->host[role]] |= is_suspect(&rail, pair, role);
	}
	meet_partners(mesh, suspect);
}

static bool retest(struct mesh *mesh)
{
	retest_list retests = { 0 };
	order_list orders = { 0 };

	for (size_t index = 0; index < mesh->result.rails.count; index++) {
		auto_judged_rail struct judged_rail rail =
			rail_judge(&mesh->result, &mesh->terms, index);

		rail_plan_retests(&rail, &retests);
	}
	list_for_each(each, &retests) {
		const size_t *host = mesh->result.pairs.item[each->pair].host;
		/* The same host leads it as before, since its config file gives the settings. */
		bool turned =
			mesh->duplex && each->kind != TRIAL_LIGHT && host[ROLE_TX] > host[ROLE_RX];

		*list_append(&orders) =
			(struct order){ { host[turned], host[!turned] }, .retest = *each };
	}
	free(retests.item);
	return run_waiting(mesh, &orders);
}

/* One way, and then the other: a fault may be in only one direction. */
static void run_round(struct mesh *mesh, const size_t *present, size_t count)
{
	for (int turn = 0; turn < 2; turn++) {
		order_list step = { 0 };

		for (size_t i = 0; i < count; i++) {
			size_t partner = round_partner(count, mesh->result.rounds, i);

			if (turn ? partner < i : partner > i)
				add_first_trial(mesh, &step, present[i], present[partner]);
		}
		run_step(mesh, &step);
	}
}

/* With the host to accept gone, there is nothing to measure for. */
static bool can_go_on(const struct mesh *mesh)
{
	return mesh_count_hosts(mesh) > 1 && !interrupted() &&
	       (mesh->terms.subject == NO_HOST ||
		host_takes_part(&mesh->group.hosts[mesh->terms.subject]));
}

static void retest_until_settled(struct mesh *mesh)
{
	while (can_go_on(mesh) && retest(mesh))
		continue;
}

void mesh_run_rounds(struct mesh *mesh, size_t rounds)
{
	auto_free size_t *present = must_calloc(mesh->group.count, sizeof(size_t));
	size_t count = 0;

	for (size_t host = 0; host < mesh->group.count; host++)
		if (host_takes_part(&mesh->group.hosts[host]))
			present[count++] = host;
	rounds = MIN(rounds, rounds_for(count));
	for (; mesh->result.rounds < rounds && can_go_on(mesh); mesh->result.rounds++) {
		show_progress("Round", mesh->result.rounds, rounds);
		run_round(mesh, present, count);
	}
	drop_the_absent(mesh);
	if (rounds < rounds_for(count)) {
		measure_left_out(mesh);
		retest_until_settled(mesh);
		measure_suspects(mesh);
	}
	retest_until_settled(mesh);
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
		mesh_take_sweep(mesh,
				&(struct sweep_purpose){ host, NO_HOST, NO_RAIL, TRIAL_LOAD });
	mesh->result.rounds = 1;
	mesh->result.all_at_once = true;
	drop_the_absent(mesh);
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
	mesh_result_free(&mesh->result);
	free(mesh->refused.item);
	json_unref(&mesh->request);
	host_group_free(&mesh->group);
}
