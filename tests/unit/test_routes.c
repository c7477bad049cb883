/* A host's paths, from the daemon's budget to the workers' probes, on a simulated fabric. */
#include <stdio.h>

#include "common/clock.h"
#include "daemon/paths/flow_routes.h"
#include "tests/unit/unit.h"
#include "transports/tracer.h"

#define STEP (10 * MILLISECOND)
#define MOST_PATHS 40
#define SWITCHES 3
#define SPINES 4

struct simulated_switch {
	bool silent, quotes_nothing;
	uint64_t lag, gap; /* before an answer, and at the least between two */
	uint64_t answered;
};

struct simulated_path {
	struct run run;
	struct tracer tracer;
	struct flow_routes routes;
	unsigned int probes_short;
};

struct answer_on_its_way {
	uint64_t time;
	struct simulated_path *path;
	struct trace_answer answer;
};

static struct {
	uint64_t now;
	unsigned int paths, flows, probes;
	unsigned int seed;       /* moves the flows to other spines */
	unsigned int dead_spine; /* from 1 */
	unsigned int loss;       /* percent of probes */
	struct simulated_switch tier[SWITCHES];
	struct simulated_path path[MOST_PATHS];
	struct trace_budget budget;
	LIST_OF(struct answer_on_its_way) answers;
} lab;

static unsigned int spine_of(unsigned int flow)
{
	return 1 + (flow + lab.seed) % SPINES;
}

static struct address_text hop_of(unsigned int flow, unsigned int ttl)
{
	struct address_text hop;

	snprintf(hop.text, sizeof(hop.text), "10.%u.%u.1", ttl, ttl > 1 ? spine_of(flow) : 0);
	return hop;
}

static void send_probe(const struct run *run, struct trace_probe probe)
{
	struct answer_on_its_way reply = { lab.now,
					   run->state,
					   { .probe.flow = probe.flow, .kind = ANSWER_ARRIVED } };
	struct error error;

	lab.probes++;
	if ((probe.ttl > 1 && spine_of(probe.flow) == lab.dead_spine) ||
	    unit_random(100) < lab.loss)
		return;
	if (probe.ttl <= SWITCHES) {
		struct simulated_switch *hop = &lab.tier[probe.ttl - 1];

		if (hop->silent || lab.now < hop->answered + hop->gap)
			return;
		hop->answered = lab.now;
		reply.time += hop->lag;
		reply.answer.kind = ANSWER_EXPIRED;
		if (!hop->quotes_nothing)
			reply.answer.probe = probe;
		address_parse(hop_of(probe.flow, probe.ttl).text, &reply.answer.from, NULL, &error);
	}
	*list_append(&lab.answers) = reply;
}

static void clear_lab(void)
{
	for (unsigned int i = 0; i < lab.paths; i++) {
		tracer_free(&lab.path[i].tracer);
		flow_routes_free(&lab.path[i].routes);
	}
	trace_budget_free(&lab.budget);
	free(lab.answers.item);
	memset(&lab, 0, sizeof(lab));
}

static void connect_path(struct simulated_path *path, const char *receiver, uint16_t first_port)
{
	auto_struct(end_reply) reply = { 0 };

	tracer_free(&path->tracer);
	for (unsigned int flow = 0; flow < lab.flows; flow++)
		*list_append(&reply.flows) =
			(struct flow_ports){ flow ? 2000 + flow : first_port, 9 };
	flow_routes_begin_run(&path->routes, "10.0.0.1", receiver, lab.now);
	flow_routes_update(&path->routes, &reply, lab.now);
}

static void build_lab(unsigned int paths, unsigned int flows)
{
	static const struct trace_ops trace_ops = { .send = send_probe };
	static const struct burst_ops ops = { .trace = &trace_ops };

	clear_lab();
	lab.now = HOUR;
	lab.paths = paths;
	lab.flows = flows;
	for (unsigned int i = 0; i < paths; i++) {
		lab.path[i].run = (struct run){ .ops = &ops, .state = &lab.path[i] };
		connect_path(&lab.path[i], "10.0.0.2", 2000);
	}
}

static void tick(struct simulated_path *path)
{
	struct trace_orders orders =
		flow_routes_order(&path->routes, &lab.budget, path->probes_short, lab.now);
	auto_struct(end_reply) reply = { 0 };

	tracer_tick(&path->tracer, &orders, &reply, lab.now);
	flow_routes_update(&path->routes, &reply, lab.now);
	path->probes_short = reply.probes_short;
}

static void deliver_answers(void)
{
	size_t kept = 0;

	list_for_each(reply, &lab.answers) {
		if (reply->time <= lab.now)
			tracer_answered(&reply->path->tracer, &reply->answer, lab.now);
		else
			lab.answers.item[kept++] = *reply;
	}
	lab.answers.count = kept;
}

/* Returns the probes that were sent. */
static unsigned int pass(uint64_t time)
{
	unsigned int before = lab.probes;

	for (uint64_t end = lab.now + time; lab.now < end; lab.now += STEP) {
		deliver_answers();
		for (unsigned int i = 0; i < lab.paths; i++) {
			if ((lab.now / STEP + 37UL * i) % (SECOND / STEP) == 0)
				tick(&lab.path[i]);
			tracer_advance(&lab.path[i].tracer, &lab.path[i].run, lab.now);
		}
	}
	return lab.probes - before;
}

static bool is_true(const struct flow_routes *routes, unsigned int flow)
{
	auto_names struct names hops = { 0 };
	bool right = flow_route_hops(routes, flow, &hops) && hops.count == SWITCHES;

	for (unsigned int i = 0; i < SWITCHES && right; i++)
		right = !strcmp(hops.name[i],
				lab.tier[i].silent ? SILENT_HOP : hop_of(flow, i + 1).text);
	return right;
}

static unsigned int true_routes(void)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < lab.paths * lab.flows; i++)
		count += is_true(&lab.path[i / lab.flows].routes, i % lab.flows);
	return count;
}

TEST(three_paths_of_64_flows_are_known_in_half_a_minute_and_then_seldom_probed)
{
	build_lab(3, 64);
	pass(33 * SECOND);
	assert_int_equal(true_routes(), 3 * 64);
	pass(MINUTE);
	assert_in_range(pass(10 * MINUTE), 600, 600 * (ROUTINE_PROBES_A_SECOND + 1));
	for (unsigned int flow = 0; flow < 64; flow++)
		assert_true(lab.now - lab.path[2].routes.flow[flow].confirmed < 6 * MINUTE);
}

TEST(probes_stay_within_the_bound_however_many_paths_want_them)
{
	for (unsigned int paths = 1; paths <= MOST_PATHS; paths += 13) {
		build_lab(paths, MAX_FLOWS);
		lab.tier[1].silent = paths % 2;
		for (int i = 0; i < 12; i++)
			assert_in_range(pass(10 * SECOND), 7 * PROBES_A_SECOND,
					12 * PROBES_A_SECOND);
		assert_true(lab.probes <= 121 * PROBES_A_SECOND);
		for (unsigned int i = 0; i < paths; i++)
			assert_true(lab.path[i].routes.probes_each);
	}
}

TEST(a_bad_flow_is_traced_before_those_that_are_not_yet_known)
{
	build_lab(3, MAX_FLOWS);
	pass(10 * SECOND);
	flow_routes_retrace(&lab.path[1].routes, 1000, lab.now);
	pass(3 * SECOND);
	assert_true(is_true(&lab.path[1].routes, 1000));
}

TEST(a_dead_spine_or_heavy_loss_changes_no_route)
{
	build_lab(1, 16);
	pass(10 * SECOND);
	lab.dead_spine = 2;
	pass(10 * MINUTE);
	assert_true(lab.now - lab.path[0].routes.flow[1].confirmed >= 10 * MINUTE);
	lab.dead_spine = 0;
	lab.loss = 40;
	pass(HOUR);
	assert_int_equal(true_routes(), 16);
	assert_int_equal(lab.path[0].routes.changes, 0);
}

TEST(routes_are_learnt_through_loss_without_a_hop_too_many)
{
	build_lab(8, 16);
	lab.loss = 20;
	pass(20 * MINUTE);
	assert_int_equal(true_routes(), 8 * 16);
	for (unsigned int i = 0; i < 8; i++)
		assert_int_equal(lab.path[i].routes.changes, 0);
}

TEST(a_flow_into_a_dead_spine_has_only_the_hop_before_it)
{
	auto_names struct names hops = { 0 };

	build_lab(1, 4);
	lab.dead_spine = 2;
	pass(MINUTE);
	assert_false(flow_route_hops(&lab.path[0].routes, 1, &hops));
	assert_int_equal(hops.count, 1);
	assert_string_equal(hops.name[0], "10.1.0.1");
}

TEST(one_flow_that_has_moved_has_the_others_traced_again)
{
	const struct flow_routes *routes = &lab.path[0].routes;
	uint64_t moved;

	build_lab(1, 64);
	pass(20 * SECOND);
	moved = lab.now;
	lab.seed++;
	flow_routes_retrace(&lab.path[0].routes, 7, lab.now);
	pass(30 * SECOND);
	assert_int_equal(true_routes(), 64);
	assert_int_equal(routes->changes, 64);
	assert_in_range(routes->flow[7].since, moved, moved + 3 * SECOND);
	assert_true(routes->flow[63].since > moved && routes->flow[63].changes == 1);
}

static unsigned int doubtful_routes(uint64_t trouble_began)
{
	unsigned int count = 0;

	for (unsigned int flow = 0; flow < lab.flows; flow++)
		count += flow_route_is_doubtful(&lab.path[0].routes, flow, trouble_began, lab.now);
	return count;
}

TEST(a_flow_that_turns_bad_while_others_move_has_a_doubtful_route_until_it_is_traced)
{
	const struct flow_routes *routes = &lab.path[0].routes;
	uint64_t moved;

	build_lab(1, 64);
	pass(20 * SECOND);
	moved = lab.now;
	assert_int_equal(doubtful_routes(moved), 0);
	lab.seed++;
	flow_routes_retrace(&lab.path[0].routes, 7, lab.now);
	pass(3 * SECOND);
	assert_in_range(routes->changes, 1, 32);
	assert_int_equal(doubtful_routes(moved), 64 - routes->changes);
	assert_int_equal(doubtful_routes(moved - 20 * SECOND), 0);
	pass(30 * SECOND);
	assert_int_equal(doubtful_routes(lab.now), 0);
}

TEST(flows_that_never_keep_a_route_do_not_use_up_the_probes)
{
	unsigned int probes = 0;

	build_lab(3, 64);
	for (int i = 0; i < 6000; i++) {
		lab.seed = (unsigned int)unit_random(SPINES);
		probes += pass(100 * MILLISECOND);
	}
	assert_true(lab.path[0].routes.changes > 64);
	assert_true(probes < 600 * PROBES_A_SECOND * 3 / 4);
}

TEST(silent_switches_are_counted_and_then_seldom_asked)
{
	build_lab(3, 64);
	for (unsigned int i = 0; i < SWITCHES; i++)
		lab.tier[i].silent = true;
	pass(2 * MINUTE);
	assert_int_equal(true_routes(), 3 * 64);
	pass(HOUR);
	assert_true(pass(HOUR) < 3600);
}

TEST(late_answers_go_to_their_own_probes)
{
	build_lab(1, 8);
	lab.tier[0].lag = 1500 * MILLISECOND;
	lab.tier[1].lag = 2200 * MILLISECOND;
	pass(30 * SECOND);
	assert_int_equal(true_routes(), 8);
}

TEST(an_answer_without_a_quote_counts_only_where_it_can_be_no_other_probes)
{
	auto_names struct names hops = { 0 };

	build_lab(1, 8);
	for (unsigned int i = 0; i < SWITCHES; i++)
		lab.tier[i].quotes_nothing = true;
	pass(5 * SECOND);
	assert_int_equal(true_routes(), 8);

	build_lab(1, 1);
	lab.tier[0] =
		(struct simulated_switch){ .quotes_nothing = true, .lag = 1500 * MILLISECOND };
	lab.tier[1].silent = true;
	pass(MINUTE);
	lab.tier[0].silent = true;
	assert_int_equal(true_routes(), 1);
}

TEST(switches_that_answer_once_a_second_are_learnt_in_the_end)
{
	build_lab(3, 64);
	for (unsigned int i = 0; i < SWITCHES; i++)
		lab.tier[i].gap = SECOND;
	pass(20 * MINUTE);
	assert_int_equal(true_routes(), 3 * 64);
}

TEST(hops_from_before_and_after_a_move_are_never_one_route)
{
	auto_names struct names hops = { 0 };

	build_lab(1, 1);
	lab.tier[2].silent = true;
	pass(MINUTE);
	lab.seed++;
	lab.tier[1].silent = true;
	lab.tier[2].silent = false;
	pass(HOUR);
	assert_true(flow_route_hops(&lab.path[0].routes, 0, &hops));
	assert_string_equal(hops.name[2], SILENT_HOP);
	lab.tier[1].silent = false;
	pass(20 * MINUTE);
	assert_int_equal(true_routes(), 1);
}

TEST(routes_outlast_a_run_while_its_ports_and_addresses_stay)
{
	build_lab(1, 4);
	pass(5 * SECOND);
	connect_path(&lab.path[0], "10.0.0.2", 2000);
	assert_int_equal(true_routes(), 4);
	connect_path(&lab.path[0], "10.0.0.2", 3000);
	assert_int_equal(true_routes(), 3);
	assert_int_equal(lab.path[0].routes.flow[0].since, lab.now);
	connect_path(&lab.path[0], "10.0.0.3", 3000);
	assert_int_equal(true_routes(), 0);
	pass(5 * SECOND);
	assert_int_equal(true_routes(), 4);
	assert_int_equal(lab.path[0].routes.changes, 0);
}
