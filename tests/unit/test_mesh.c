/* What "pairs" and "accept" conclude from made-up measurements. */
#include "report/mesh.h"
#include "simulated_mesh.h"
#include "unit.h"

/* Losses are drawn at random, and each run must come out right. */
#define RUNS 25

/* "fail n0:loss:out 2 unexplained": the outcome, the failed checks, and what else there is. */
static void outline(const struct mesh_result *result, struct text *text)
{
	const struct host_check *open = NULL;
	size_t fabric = 0;

	text_add(text, mesh_outcome_names[result->heading.outcome]);
	list_for_each(fault, &result->faults)
		list_for_each(check, &fault->checks)
			text_addf(text, " %s:%s:%s", check->host, check_names[check->check],
				  check->role == ROLE_COUNT ? "port"
							    : direction_of_role[check->role]);
	list_for_each(check, &result->checks)
		open = open || !check->doubt ? open : check;
	if (open && result->heading.outcome == MESH_NOT_JUDGED)
		text_addf(text, " %s?%s", check_names[open->check], doubt_names[open->doubt]);
	list_for_each(pair, &result->unexplained)
		fabric += pair->verdict->findings.item->blame == PAIR_BLAME_FABRIC;
	if (result->heading.kind == MESH_PAIRS)
		text_addf(text, "%s%s%s", fabric ? " fabric" : "",
			  result->unexplained.count > fabric ? " unexplained" : "",
			  result->doubtful.count && result->heading.outcome != MESH_FAIL
				  ? " doubtful"
				  : "");
}

static void assert_outcome(struct simulated_mesh mesh, const char *expected)
{
	for (int run = 0; run < RUNS; run++) {
		auto_struct(mesh_result) result = simulated_mesh_run(&mesh);
		auto_text struct text found = { 0 };

		outline(&result, &found);
		if (strcmp(found.data, expected) != 0)
			fail_msg("run %d: '%s' is not '%s'. %s", run, found.data, expected,
				 result.summary);
	}
}

static struct simulated_mesh to_accept(void)
{
	struct simulated_mesh mesh = simulated_mesh(4, 0);

	limits_set(&mesh.terms.limits, LIMIT_LOSS, 0.001);
	return mesh;
}

static struct simulated_mesh with_cable(struct simulated_mesh mesh, size_t host, enum role role,
					struct simulated_cable cable)
{
	for_each_role(each)
		if (role == each || role == ROLE_COUNT)
			mesh.host[host].cable[each] = cable;
	return mesh;
}

#define CABLE(...) ((struct simulated_cable){ __VA_ARGS__ })

TEST(mesh_counts_are_judged_as_counts)
{
	/* By Poisson's tables: 0 is under 2.996 and 1 under 4.744 at 95%; 10 over 2.961 at 99.9%.
	 */
	assert_int_equal(losses_grade((struct losses){ 2950, 0 }, 0.001), GRADE_THIN);
	assert_int_equal(losses_grade((struct losses){ 3000, 0 }, 0.001), GRADE_GOOD);
	assert_int_equal(losses_grade((struct losses){ 4700, 1 }, 0.001), GRADE_THIN);
	assert_int_equal(losses_grade((struct losses){ 4750, 1 }, 0.001), GRADE_GOOD);
	assert_int_equal(losses_grade((struct losses){ 3000, 10 }, 0.001), GRADE_DOUBTFUL);
	assert_int_equal(losses_grade((struct losses){ 2900, 10 }, 0.001), GRADE_BAD);
	assert_int_equal(losses_grade((struct losses){ 0, 0 }, 0.001), GRADE_NONE);
	assert_int_equal(losses_grade((struct losses){ 100, 0 }, 0), GRADE_GOOD);
	assert_int_equal(losses_grade((struct losses){ 1e9, 1 }, 0), GRADE_BAD);
}

TEST(mesh_a_sound_host_passes_after_two_light_trials)
{
	struct simulated_mesh mesh = to_accept();
	auto_struct(mesh_result) result = simulated_mesh_run(&mesh);

	assert_string_equal(result.summary,
			    "PASS: n0. It is within its limits both ways on 1 rail.");
	assert_int_equal(mesh.retests, 2);
	list_for_each(check, &result.checks)
		assert_int_equal(check->outcome, MESH_PASS);
	assert_int_equal(result.checks.count, 2 * PAIR_CHECKS + 3);
}

TEST(mesh_a_cable_fails_its_host_in_the_direction_that_is_bad)
{
	struct simulated_mesh plain = simulated_mesh(4, 0), tcp = to_accept(), full = plain;

	tcp.transport = "tcp";
	full.unpaced = true;
	assert_outcome(with_cable(to_accept(), 0, ROLE_TX, CABLE(.loss = 0.01)),
		       "fail n0:loss:out");
	assert_outcome(with_cable(plain, 0, ROLE_RX, CABLE(.loss = 0.01)), "fail n0:loss:in");
	assert_outcome(with_cable(tcp, 0, ROLE_RX, CABLE(.loss = 0.01)), "fail n0:loss:in");
	assert_outcome(with_cable(to_accept(), 0, ROLE_TX, CABLE(.loss = 0.003)),
		       "fail n0:loss:out");
	assert_outcome(with_cable(plain, 0, ROLE_TX, CABLE(.slowdown = 0.5)), "fail n0:rate:out");
	assert_outcome(with_cable(full, 0, ROLE_RX, CABLE(.slowdown = 0.5)), "fail n0:rate:in");
	assert_outcome(with_cable(full, 0, ROLE_COUNT, CABLE(.delay = 0.005)),
		       "fail n0:round_trip:out n0:round_trip:in");
	assert_outcome(with_cable(plain, 0, ROLE_TX, CABLE(.dead = true)), "fail n0:delivery:out");
	assert_outcome(with_cable(tcp, 0, ROLE_RX, CABLE(.dead = true)), "fail n0:delivery:in");
}

TEST(mesh_a_given_limit_takes_the_place_of_the_peers_figure)
{
	struct simulated_mesh mesh = with_cable(to_accept(), 0, ROLE_TX, CABLE(.delay = 0.005));

	limits_set(&mesh.terms.limits, LIMIT_RTT, 0.006);
	assert_outcome(mesh, "pass");
	limits_set(&mesh.terms.limits, LIMIT_RTT, 0.004);
	assert_outcome(mesh, "fail n0:round_trip:out");
	mesh = with_cable(to_accept(), 0, ROLE_TX, CABLE(.slowdown = 0.1));
	assert_outcome(mesh, "pass");
	limits_set(&mesh.terms.limits, LIMIT_THROUGHPUT, 19e6);
	assert_outcome(mesh, "fail n0:rate:out");
}

TEST(mesh_a_host_s_own_port_fails_it_although_its_traffic_is_sound)
{
	struct simulated_mesh mesh = to_accept();

	assert_outcome(with_cable(mesh, 0, ROLE_TX, CABLE(.narrow = true)),
		       "fail n0:full_frames:out");
	mesh.host[0].mtu = 1200;
	assert_outcome(mesh, "fail n0:mtu:port");
	mesh.host[0] = (struct simulated_host){ .speed = 24000000 };
	assert_outcome(mesh, "fail n0:link_speed:port");
	mesh.host[0] = (struct simulated_host){ .link_errors = 3, .flags = 1U << FLAG_CONTENDED };
	assert_outcome(mesh, "fail n0:link_errors:port");
	limits_set(&mesh.terms.limits, LIMIT_LINK_ERRORS, 3);
	assert_outcome(mesh, "pass");
}

TEST(mesh_one_bad_peer_does_not_fail_a_host_or_hide_its_fault)
{
	struct simulated_mesh lossy = with_cable(to_accept(), 1, ROLE_COUNT, CABLE(.loss = 0.02)),
			      other = to_accept();

	assert_outcome(lossy, "pass n1:loss:out n1:loss:in");
	assert_outcome(with_cable(lossy, 0, ROLE_TX, CABLE(.loss = 0.01)),
		       "fail n0:loss:out n1:loss:out n1:loss:in");
	assert_outcome(with_cable(other, 1, ROLE_COUNT, CABLE(.dead = true)),
		       "pass n1:delivery:out n1:delivery:in");
	assert_outcome(with_cable(other, 1, ROLE_COUNT, CABLE(.narrow = true)),
		       "pass n1:full_frames:out n1:full_frames:in");
	other.host[2] = (struct simulated_host){ .mtu = 9000, .speed = 50000000, .link_errors = 9 };
	assert_outcome(other, "pass n2:link_errors:port");
}

TEST(mesh_with_no_sound_peer_a_host_is_not_judged)
{
	struct simulated_mesh mesh = to_accept(), slow = simulated_mesh(4, 0);

	for (size_t peer = 1; peer < 4; peer++) {
		mesh = with_cable(mesh, peer, ROLE_COUNT, CABLE(.loss = 0.01));
		slow = with_cable(slow, peer, ROLE_COUNT, CABLE(.slowdown = 0.5));
	}
	assert_outcome(mesh, "not_judged loss?few_peers");
	assert_outcome(slow, "not_judged rate?few_peers");
}

TEST(mesh_two_hosts_can_pass_but_only_a_port_tells_them_apart)
{
	struct simulated_mesh mesh = simulated_mesh(2, 0), all = simulated_mesh(2, NO_HOST);

	assert_outcome(mesh, "not_judged round_trip?no_limit");
	limits_set(&mesh.terms.limits, LIMIT_RTT, 0.001);
	assert_outcome(mesh, "pass");
	mesh.unpaced = true;
	assert_outcome(mesh, "pass");
	assert_outcome(with_cable(mesh, 0, ROLE_TX, CABLE(.slowdown = 0.5)),
		       "not_judged rate?few_peers");
	mesh = with_cable(mesh, 0, ROLE_RX, CABLE(.loss = 0.02));
	mesh.unpaced = false;
	assert_outcome(mesh, "not_judged loss?few_peers");
	mesh.host[0].link_errors = 100;
	assert_outcome(mesh, "fail n0:link_errors:port");
	assert_outcome(with_cable(all, 0, ROLE_COUNT, CABLE(.loss = 0.02)), "fail unexplained");
}

/* With no peer on its leaf, each of its pairs is bad, and only the flows tell. */
TEST(mesh_a_bad_link_of_the_fabric_fails_no_host)
{
	static const struct simulated_cable links[] = { { .loss = 0.02 },
							{ .loss = 0.01 },
							{ .loss = 0.005 },
							{ .dead = true },
							{ .delay = 0.02 } };

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		for (unsigned int variant = 0; variant < 4; variant++) {
			struct simulated_mesh mesh = to_accept();

			mesh.uplink = links[i];
			mesh.uplinks = variant & 1 ? 2 : 4;
			mesh.flat = variant & 2;
			assert_outcome(mesh, "pass");
		}
	}
}

TEST(mesh_a_dead_route_that_breaks_tcp_s_trials_fails_no_host)
{
	struct simulated_mesh mesh = to_accept();

	mesh.transport = "tcp";
	mesh.uplink.dead = true;
	assert_outcome(mesh, "pass");
	mesh.flat = true;
	assert_outcome(mesh, "not_judged rate?no_figure");
}

TEST(mesh_a_bad_link_of_the_fabric_hides_no_cable)
{
	struct simulated_mesh mesh = with_cable(to_accept(), 0, ROLE_TX, CABLE(.loss = 0.01));

	mesh.uplink.loss = 0.02;
	mesh.flat = true;
	assert_outcome(mesh, "fail n0:loss:out");
}

TEST(mesh_a_fault_that_begins_after_the_first_pair_is_no_pass)
{
	assert_outcome(with_cable(to_accept(), 0, ROLE_TX, CABLE(.loss = 0.02, .from_trial = 1)),
		       "fail n0:loss:out");
	assert_outcome(with_cable(to_accept(), 0, ROLE_TX, CABLE(.slowdown = 0.5, .from_trial = 1)),
		       "not_judged rate?unconfirmed");
}

TEST(mesh_loss_in_bursts_that_a_trial_has_seen_is_no_pass)
{
	for (size_t every = 2; every <= 8; every++) {
		for (size_t first = 1; first <= 3; first++) {
			struct simulated_mesh mesh = with_cable(to_accept(), 0, ROLE_TX,
								CABLE(.loss = 0.2, .every = every));
			auto_struct(mesh_result) result = { 0 };

			mesh.ends = 3 * every - first;
			result = simulated_mesh_run(&mesh);
			if (result.heading.outcome == MESH_PASS)
				fail_msg("a burst in trial %zu, and every %zu s, passes", first,
					 every);
		}
	}
}

TEST(mesh_one_burst_or_one_bad_uplink_passes_after_a_longer_look)
{
	struct simulated_mesh once = with_cable(to_accept(), 1, ROLE_RX,
						CABLE(.loss = 0.2, .every = 1000000)),
			      uplink = to_accept();

	once.ends = 1000000 - 1;
	assert_outcome(once, "pass");
	uplink.uplinks = 1;
	uplink.uplink.loss = 0.02;
	assert_outcome(uplink, "pass");
}

TEST(mesh_a_link_that_was_dead_for_a_while_is_no_pass)
{
	struct simulated_cable lapse = { .dead = true, .until_trial = 12 };

	assert_outcome(with_cable(to_accept(), 0, ROLE_COUNT, lapse),
		       "not_judged delivery?intermittent");
	assert_outcome(
		with_cable(simulated_mesh(2, 0), 0, ROLE_TX, CABLE(.dead = true, .until_trial = 1)),
		"not_judged delivery?intermittent");
	assert_outcome(with_cable(to_accept(), 1, ROLE_COUNT, lapse), "pass");
}

TEST(mesh_wrong_bytes_that_no_peer_explains_are_no_pass)
{
	struct simulated_cable always = { .corrupts = true };

	for (size_t peers = 1; peers <= 3; peers++)
		assert_outcome(with_cable(to_accept(), 0, ROLE_TX,
					  CABLE(.corrupts = true, .until_trial = peers)),
			       "not_judged delivery?wrong_bytes");
	assert_outcome(with_cable(to_accept(), 0, ROLE_TX, always), "fail n0:delivery:out");
	assert_outcome(with_cable(to_accept(), 1, ROLE_RX, always), "pass n1:delivery:in");
}

TEST(mesh_pairs_does_not_pass_a_host_that_had_no_trial_on_a_rail)
{
	struct simulated_mesh mesh = simulated_mesh(4, NO_HOST);

	mesh.host[0].declines = true;
	assert_outcome(mesh, "not_judged delivery?no_figure");
}

TEST(mesh_a_host_with_other_settings_is_not_held_to_its_peers_rate)
{
	struct simulated_mesh mesh =
		with_cable(simulated_mesh(4, 0), 0, ROLE_TX, CABLE(.slowdown = 0.5));

	mesh.host[0].size = "200";
	assert_outcome(mesh, "fail n0:rate:out");
	mesh.unpaced = true;
	assert_outcome(mesh, "not_judged rate?other_settings");
	mesh.host[1].size = "200";
	assert_outcome(mesh, "fail n0:rate:out");
}

TEST(mesh_only_valid_trials_convict)
{
	struct simulated_mesh mesh = with_cable(to_accept(), 0, ROLE_TX, CABLE(.slowdown = 0.5)),
			      all = with_cable(
				      simulated_mesh(8, NO_HOST), 2, ROLE_COUNT,
				      CABLE(.slowdown = 0.5, .loss = 0.01, .delay = 0.005));

	mesh.host[0].flags = 1U << FLAG_CONTENDED;
	assert_outcome(mesh, "not_judged rate?disturbed");
	mesh.host[0].flags = 1U << FLAG_MISSED_RATE;
	assert_outcome(mesh, "fail n0:rate:out");
	mesh.host[0].cpu_wait = 0.6;
	assert_outcome(mesh, "not_judged rate?disturbed");
	mesh.host[0] = (struct simulated_host){ .flags = 1U << FLAG_NOT_CROSSED };
	assert_outcome(mesh, "not_judged delivery?unconfirmed");
	mesh.host[0] = (struct simulated_host){ .socket_loss = 0.02 };
	assert_outcome(mesh, "pass");
	all.host[2].flags = 1U << FLAG_CONTENDED;
	assert_outcome(all, "not_judged doubtful");
}

TEST(mesh_too_few_packets_are_no_pass)
{
	struct simulated_mesh mesh = to_accept(), all = simulated_mesh(3, NO_HOST);

	mesh.rate = all.rate = 1e6;
	assert_outcome(mesh, "pass");
	limits_set(&mesh.terms.limits, LIMIT_LOSS, 0.0001);
	assert_outcome(mesh, "not_judged loss?few_packets");
	assert_outcome(all, "pass");
	limits_set(&all.terms.limits, LIMIT_LOSS, 0.001);
	assert_outcome(all, "not_judged loss?few_packets");
}

TEST(mesh_a_host_that_dies_is_no_pass_and_harms_no_other)
{
	struct simulated_mesh mesh = with_cable(to_accept(), 3, ROLE_COUNT, CABLE(.dead = true));

	mesh.host[3].dies = true;
	assert_outcome(mesh, "pass");
	mesh.host[0].dies = true;
	assert_outcome(mesh, "not_judged");
	mesh.terms.subject = NO_HOST;
	assert_outcome(mesh, "not_judged loss?few_packets");
}

TEST(mesh_pairs_tells_a_cable_from_the_fabric)
{
	struct simulated_mesh mesh = simulated_mesh(8, NO_HOST);

	mesh.flows = 64;
	assert_outcome(mesh, "pass");
	assert_outcome(with_cable(mesh, 4, ROLE_TX, CABLE(.loss = 0.01)), "fail n4:loss:out");
	mesh.uplink.loss = 0.02;
	assert_outcome(mesh, "fail fabric");
	assert_outcome(with_cable(mesh, 4, ROLE_RX, CABLE(.loss = 0.01)), "fail n4:loss:in fabric");
	mesh.uplinks = 1;
	assert_outcome(mesh, "fail fabric");
}

TEST(mesh_pairs_blames_slow_hosts_in_their_direction_after_few_retests)
{
	struct simulated_mesh mesh = simulated_mesh(4, NO_HOST);
	struct mesh_result result;

	mesh.unpaced = true;
	assert_outcome(with_cable(with_cable(mesh, 0, ROLE_COUNT, CABLE(.slowdown = 0.5)), 2,
				  ROLE_COUNT, CABLE(.dead = true)),
		       "fail n0:rate:out n0:rate:in n2:delivery:out n2:delivery:in");
	mesh.hosts = 8;
	assert_outcome(with_cable(mesh, 5, ROLE_COUNT, CABLE(.delay = 0.005)),
		       "fail n5:round_trip:out n5:round_trip:in");
	mesh = with_cable(mesh, 1, ROLE_RX, CABLE(.slowdown = 0.4));
	result = simulated_mesh_run(&mesh);
	assert_true(result.faults.count == 1 && isnan(result.faults.item->sends_bps));
	assert_near(result.faults.item->receives_bps, 12e6, 1);
	assert_near(result.faults.item->reference_bps, 20e6, 1);
	assert_int_equal(mesh.retests, 2);
	mesh_result_free(&result);
}

static void assert_printed(const struct mesh_result *result, const char *part, bool there)
{
	auto_json json_object *json = to_json(mesh_result, result);
	struct page page = { 0 };

	report_mesh(&page, result);
	report_mesh_junit(&page.text, result);
	text_add(&page.text, json_text(json));
	if ((strstr(page.text.data, part) != NULL) != there)
		fail_msg("'%s' is %s in %s", part, there ? "not" : "wrongly", page.text.data);
	text_free(&page.text);
}

TEST(mesh_pairs_passes_on_notes_and_accept_names_no_process)
{
	for (int accept = 0; accept < 2; accept++) {
		struct simulated_mesh mesh = simulated_mesh(4, accept ? 0 : NO_HOST);
		struct mesh_result result;

		mesh.transport = "tcp";
		mesh.host[0].flags = 1U << FLAG_CONTENDED;
		mesh.host[0].cable[ROLE_TX].slowdown = 0.5;
		mesh.host[1].cable[ROLE_TX].dead = true;
		result = simulated_mesh_run(&mesh);
		assert_printed(&result, "contended", true);
		assert_printed(&result, "miner", !accept);
		assert_printed(&result, "4711", !accept);
		mesh_result_free(&result);
	}
}

TEST(mesh_a_rail_without_trials_is_told_once_with_what_to_look_for)
{
	struct simulated_mesh mesh = to_accept();
	auto_struct(mesh_result) result = { 0 };
	struct page page = { 0 };

	mesh.host[0].declines = true;
	result = simulated_mesh_run(&mesh);
	assert_int_equal(result.heading.outcome, MESH_NOT_JUDGED);
	assert_contains(result.summary, "outbound: no trial was run. It may lack the device");
	report_mesh(&page, &result);
	assert_contains(page.text.data, "inbound: no trial was run.");
	assert_null(strstr(page.text.data, "No trial gave a figure"));
	text_free(&page.text);
}

TEST(mesh_a_result_reads_the_same_after_it_was_kept)
{
	struct simulated_mesh mesh = with_cable(to_accept(), 0, ROLE_TX, CABLE(.loss = 0.01));
	auto_struct(mesh_result) result = simulated_mesh_run(&mesh), again = { 0 };
	auto_struct(sweep) sweep = mesh_as_sweep(&result);
	struct page before = { 0 }, after = { 0 };

	again = mesh_of_sweep(&sweep);
	report_mesh(&before, &result);
	report_mesh(&after, &again);
	assert_string_equal(before.text.data, after.text.data);
	assert_int_equal(sweep.heading.mesh->outcome, MESH_FAIL);
	text_free(&before.text);
	text_free(&after.text);
}

TEST(mesh_each_pair_over_a_bad_spine_shows_which_flows_it_hurts)
{
	struct simulated_mesh mesh = to_accept();
	size_t unclear = 0;

	mesh.flat = true;
	mesh.uplinks = 2;
	mesh.uplink.loss = 0.05;
	for (int run = 0; run < 4 * RUNS; run++) {
		auto_struct(mesh_result) result = simulated_mesh_run(&mesh);

		list_for_each(pair, &result.unexplained)
			unclear += pair->verdict->findings.item->extent != EXTENT_SOME;
	}
	assert_int_equal(unclear, 0);
}

TEST(mesh_pairs_does_not_convict_a_host_for_its_settings)
{
	struct simulated_mesh mesh =
		with_cable(simulated_mesh(5, NO_HOST), 2, ROLE_TX, CABLE(.slowdown = 0.5));
	auto_struct(mesh_result) result = { 0 };

	mesh.unpaced = true;
	mesh.host[2].size = "200";
	assert_outcome(mesh, "not_judged rate?other_settings doubtful");
	result = simulated_mesh_run(&mesh);
	assert_int_equal(result.checks.count, 1);
	assert_int_equal(mesh.retests, 0);
	assert_printed(&result, "Could not judge n2. On rail0, device eth0, outbound", true);
	assert_printed(
		&result,
		"with 'size=200 flows=32', and its limit is of hosts with 'size=1000 flows=32'",
		true);
	assert_outcome(with_cable(mesh, 4, ROLE_TX, CABLE(.slowdown = 0.5)), "fail n4:rate:out");
	assert_outcome(with_cable(mesh, 2, ROLE_TX, CABLE(.dead = true)), "fail n2:delivery:out");
	mesh.host[3].size = "200";
	assert_outcome(mesh, "fail n2:rate:out");
}

TEST(mesh_a_host_with_faster_settings_sets_no_limit_for_the_others)
{
	for (int accept = 0; accept < 2; accept++) {
		struct simulated_mesh mesh = simulated_mesh(4, accept ? 0 : NO_HOST);

		mesh.unpaced = true;
		for (size_t host = 0; host < 3; host++)
			mesh.host[host].cable[ROLE_TX].slowdown = 0.5;
		mesh.host[3].size = "8K";
		assert_outcome(mesh, "pass");
	}
}

TEST(mesh_a_host_that_recovers_with_all_its_peers_is_not_cleared)
{
	struct simulated_cable slow = { .slowdown = 0.5, .until_trial = 12 },
			       dead = { .dead = true, .until_trial = 12 };
	struct simulated_mesh mesh = with_cable(simulated_mesh(4, NO_HOST), 2, ROLE_TX, slow);
	auto_struct(mesh_result) result = simulated_mesh_run(&mesh);

	assert_outcome(mesh, "not_judged rate?intermittent");
	assert_outcome(with_cable(mesh, 2, ROLE_TX, dead), "not_judged delivery?intermittent");
	assert_outcome(with_cable(to_accept(), 0, ROLE_RX, slow), "not_judged rate?intermittent");
	assert_printed(&result, "Could not judge n2.", true);
	assert_printed(&result, "With 3 of 3 it was bad in some trials", true);
}

TEST(mesh_a_pair_that_recovers_passes_and_is_told_unless_its_host_was_busy)
{
	struct simulated_mesh mesh = with_cable(simulated_mesh(4, NO_HOST), 0, ROLE_TX,
						CABLE(.slowdown = 0.5, .until_trial = 1));
	auto_struct(mesh_result) result = simulated_mesh_run(&mesh), busy = { 0 };

	assert_string_equal(result.summary,
			    "PASS: 12 pairs were measured. Pairs that were bad, and recovered: 1.");
	assert_printed(&result,
		       "Recovered: rail0 from n0 to n1. In one trial: throughput 10.0 Mbit/s; the "
		       "limit is 16.0 Mbit/s.",
		       true);
	mesh.host[0].flags = 1U << FLAG_CONTENDED;
	busy = simulated_mesh_run(&mesh);
	assert_printed(&busy, "ecovered", false);
}

TEST(mesh_a_variant_has_the_listed_settings_that_matter_and_shares_its_path_s_ports)
{
	static const char *const listed[] = { "size", "op", "flows" };
	auto_struct(identity) identity = identity_make("rail0", "udp", "size=1K");
	auto_names struct names hosts = { 0 };
	auto_struct(mesh_result) result = { 0 };
	auto_free char *variant = NULL;
	uint64_t bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(listed); i++)
		bits |= UINT64_C(1) << (setting_find(listed[i]) - setting_table);
	identity_set(&identity, "size", "1024", false);
	identity_set(&identity, "streams", "2", false);
	variant = mesh_variant_of(&identity, bits);
	assert_string_equal(variant, "size=1K flows=1");
	assert_null(mesh_variant_of(&identity, 0));

	names_addf(&hosts, "n0");
	result = mesh_make(MESH_PAIRS, &hosts);
	assert_int_equal(mesh_provide_rail(&result, "rail0", "udp", "size=1K"), 0);
	assert_int_equal(mesh_provide_rail(&result, "rail1", "udp", "size=1K"), 1);
	assert_int_equal(mesh_provide_rail(&result, "rail0", "udp", "size=2K"), 2);
	assert_int_equal(mesh_provide_rail(&result, "rail1", "udp", "size=1K"), 1);
	assert_int_equal(result.ports.count, 2);
	assert_ptr_equal(mesh_port_of(&result, 2, 0), mesh_port_of(&result, 0, 0));
}

static void assert_reported(const char *text)
{
	static const enum format formats[] = { FORMAT_MARKDOWN, FORMAT_CSV, FORMAT_JUNIT };
	auto_struct(mesh_result) result =
		mesh_of_sweep(&(struct sweep){ .details.mesh_json = (char *)text });

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct page page = { 0 };

		report_mesh_as(&page, &result, formats[i], true, true);
		assert_true(page.text.length > 0);
		assert_null(strstr(page.text.data, "(null)"));
		text_free(&page.text);
	}
}

/* With each name of a member misspelt in turn, wherever it occurs. */
static void assert_reported_without_each_member(const char *whole)
{
	auto_names struct names done = { 0 };

	for (const char *end = whole; (end = strstr(end + 1, "\":"));) {
		const char *start = memrchr(whole, '"', (size_t)(end - whole));
		auto_free char *key = must(strndup(start, (size_t)(end + 2 - start))), *text = NULL;

		if (names_find(&done, key) < done.count)
			continue;
		names_add(&done, key);
		text = must_strdup(whole);
		for (char *at = text; (at = strstr(at, key));)
			at[1] = '?';
		assert_reported(text);
	}
}

/* A daemon reports whatever was imported. */
TEST(mesh_a_kept_result_is_reported_whatever_it_lacks)
{
	for (int accept = 0; accept < 2; accept++) {
		struct simulated_mesh mesh = simulated_mesh(4, accept ? 0 : NO_HOST);
		auto_struct(mesh_result) result = { 0 };
		auto_struct(sweep) sweep = { 0 };

		mesh.host[0].cable[ROLE_TX] = CABLE(.slowdown = 0.5, .until_trial = 1);
		mesh.host[1].cable[ROLE_TX].loss = 0.02;
		mesh.host[3].flags = 1U << FLAG_MISSED_RATE;
		result = simulated_mesh_run(&mesh);
		sweep = mesh_as_sweep(&result);
		assert_reported_without_each_member(sweep.details.mesh_json);
	}
	for (enum mesh_kind kind = 0; kind < MESH_KINDS; kind++) {
		auto_text struct text text = { 0 };

		text_addf(&text,
			  "{\"kind\":\"%s\",\"hosts\":[null,{}],\"absent\":[0],\"omitted\":[0],"
			  "\"skipped\":[0],\"checks\":[0,0],\"faults\":[{\"checks\":[0]}],"
			  "\"unexplained\":[{\"findings\":[0],\"notes\":[0]}],\"doubtful\":[0],"
			  "\"pairs\":[0,{\"recovered\":[0]}],\"rates\":[0],\"rails\":[0],"
			  "\"ports\":[{\"counters\":[0]}],\"host_facts\":{\"\":{\"ports\":[0]}}}",
			  mesh_kind_names[kind]);
		assert_reported(text.data);
	}
	assert_reported("no JSON");
}

TEST(mesh_keeps_whether_a_trial_s_threads_spun)
{
	auto_struct(cell) cell = cell_make(identity_make("rail0", "rdma", "size=64"));
	struct simulated_mesh mesh = simulated_mesh(2, NO_HOST);
	auto_struct(mesh_result) result = simulated_mesh_run(&mesh), again = { 0 };
	auto_struct(sweep) sweep = { 0 };
	struct trial *trial = list_append(&cell.trials);

	*trial = trial_make(1);
	trial->setup = must_calloc(1, sizeof(*trial->setup));
	trial->setup->resolved.poll = POLLING_SPIN;
	mesh_add(&result, 0, (size_t[]){ 0, 1 }, TRIAL_LOAD, NULL, &cell);
	sweep = mesh_as_sweep(&result);
	again = mesh_of_sweep(&sweep);
	assert_int_equal(again.pairs.item[2].cell.trials.item->setup->resolved.poll, POLLING_SPIN);
}
