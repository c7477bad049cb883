/* Faults that are made in a simulated fabric, and what localise() makes of them. */
#include "tests/unit/simulated_fabric.h"
#include "tests/unit/unit.h"

#define NOW (20000 * DAY)
#define LEAF(index) (8 + (index))
#define SPINE(index) (12 + (index))

static void free_faults(fault_list *faults)
{
	list_release(faults, fault_free);
}

static void free_evidence(fleet_evidence *evidence)
{
	list_release(evidence, host_evidence_free);
}

#define auto_faults __attribute__((cleanup(free_faults))) fault_list
#define auto_evidence __attribute__((cleanup(free_evidence))) fleet_evidence

static fault_list faults_in(const fleet_evidence *evidence)
{
	fault_list faults = { 0 };

	localise(evidence, NOW, &faults, NULL);
	return faults;
}

static fault_list faults_of(struct simulated_fabric *fabric)
{
	auto_evidence evidence = fabric_evidence(fabric);

	return faults_in(&evidence);
}

static void add_loss(struct simulated_fabric *fabric, int from, int to, double loss, double age)
{
	fabric->faults[fabric->fault_count++] =
		(struct made_fault){ .from = from, .to = to, .loss = loss, .began_ago = age };
}

static void assert_count(const fault_list *faults, size_t count)
{
	if (faults->count != count)
		list_for_each(fault, faults)
			print_message("%s\n", fault->summary);
	assert_int_equal(faults->count, count);
}

/* Each fault that was made is named, and open, and nothing else. Only one fault may hide what would
 * decide another. */
static fault_list assert_named(struct simulated_fabric *fabric)
{
	fault_list faults = faults_of(fabric);

	assert_count(&faults, fabric->fault_count);
	list_for_each(fault, &faults) {
		bool made = false;

		for (size_t i = 0; i < fabric->fault_count; i++)
			made |= place_is_of(fabric, &fault->place, &fabric->faults[i]);
		if (!made || (fault->alternatives.count && faults.count == 1) || fault->ended)
			fail_msg("%s", fault->summary);
	}
	return faults;
}

static void assert_only(const fault_list *faults, enum fault_kind kind, enum symptom symptom)
{
	assert_count(faults, 1);
	if (faults->item[0].place.kind != kind || faults->item[0].symptom != symptom)
		fail_msg("%s", faults->item[0].summary);
}

static double age_of(uint64_t time)
{
	return clock_seconds(NOW - time);
}

static struct made_fault lab_link(int number)
{
	int leaf = LEAF(number % 4), spine = SPINE(number / 4 % 4);

	return (struct made_fault){ .from = number < 16 ? leaf : spine,
				    .to = number < 16 ? spine : leaf,
				    .began_ago = 30 };
}

TEST(localise_finds_nothing_in_a_sound_fabric)
{
	for (unsigned int seed = 0; seed < 60; seed++) {
		struct simulated_fabric lab = simulated_lab(seed);
		auto_faults faults = { 0 };

		lab.background = (double[]){ 0, 1e-5, 1e-4, 5e-4 }[seed % 4];
		lab.bursts = seed % 3 ? 0 : 0.01;
		lab.answers[LEAVES] = lab.answers[SPINES] = seed % 5 ? FROM_INTERFACE : SILENT;
		faults = assert_named(&lab);
	}
}

TEST(localise_names_each_link_that_loses_one_percent)
{
	for (int i = 0; i < 64; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.answers[LEAVES] = lab.answers[SPINES] = i < 32 ? FROM_INTERFACE : FROM_LOOPBACK;
		lab.faults[lab.fault_count++] = lab_link(i % 32);
		lab.faults[0].loss = 0.01;
		faults = assert_named(&lab);
		assert_only(&faults, FAULT_LINK, SYMPTOM_LOSS);
		assert_near(faults.item[0].value, 0.01, 0.004);
		assert_near(age_of(faults.item[0].began), 30, 3);
	}
}

TEST(localise_measures_loss_while_the_flows_that_lose_are_traced_first)
{
	for (int tenths = 0; tenths < 10; tenths += 4) {
		double sum = 0, named = 0;

		for (int i = 0; i < 64; i++) {
			struct simulated_fabric lab = simulated_lab(i);
			auto_faults faults = { 0 };

			lab.untraced = tenths / 10.0;
			lab.traces_loss_at_once = true;
			lab.faults[lab.fault_count++] = lab_link(i % 32);
			lab.faults[0].loss = 0.01;
			lab.faults[0].began_ago = 6;
			faults = faults_of(&lab);
			if (faults.count && faults.item[0].place.kind == FAULT_LINK) {
				sum += faults.item[0].value;
				named++;
			}
		}
		assert_true(named > 32);
		assert_near(sum / named, 0.01, 0.002);
	}
}

TEST(localise_names_each_link_that_adds_20_ms)
{
	for (int i = 0; i < 32; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.faults[lab.fault_count++] = lab_link(i);
		lab.faults[0].delay = 0.02;
		faults = assert_named(&lab);
		assert_only(&faults, FAULT_LINK, SYMPTOM_LATENCY);
		assert_contains(faults.item[0].summary, "adds 20");
	}
}

TEST(localise_makes_one_fault_of_a_dead_or_lossy_spine)
{
	for (int i = 0; i < 24; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		double age = (double[]){ 5, 30, 600 }[i % 3];
		bool dead = i < 16 || age < 30;
		auto_faults faults = { 0 };

		lab.background = 1e-5;
		lab.answers[SPINES] = i & 4 ? FROM_LOOPBACK : FROM_INTERFACE;
		lab.answers[LEAVES] = (i & 12) == 12 ? FROM_LOOPBACK : FROM_INTERFACE;
		add_loss(&lab, SPINE(i % 4), ANY_NODE, dead ? 1 : 0.01, age);
		faults = assert_named(&lab);
		assert_only(&faults, FAULT_SWITCH, dead ? SYMPTOM_DOWN : SYMPTOM_LOSS);
		assert_int_equal(faults.item[0].place.aliases.count, i & 4 ? 0 : 3);
		assert_near(age_of(faults.item[0].began), fmin(age, 60), 2);
	}
}

static void lag_behind(struct path_evidence *path, double seconds, double began_ago)
{
	list_for_each(flow, &path->flows) {
		flow->lost *= 1 - seconds / began_ago;
		flow->loss_seen_ago += seconds;
	}
}

/* The counts of about half of the paths are @seconds old. */
static fault_list faults_with_lag(struct simulated_fabric *fabric, double seconds)
{
	auto_evidence evidence = fabric_evidence(fabric);

	list_for_each(host, &evidence)
		list_for_each(path, &host->paths)
			lag_behind(path, (double)unit_random(2) * seconds,
				   fabric->faults[0].began_ago);
	return faults_in(&evidence);
}

TEST(localise_makes_one_fault_of_a_dead_spine_though_some_counts_lag)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		add_loss(&lab, SPINE(i % 4), ANY_NODE, 1, 15);
		faults = faults_with_lag(&lab, 12);
		assert_count(&faults, 1);
		assert_true(place_is_of(&lab, &faults.item[0].place, &lab.faults[0]));
	}
}

TEST(localise_blames_no_cable_for_a_dead_leaf_though_some_counts_lag)
{
	for (int i = 0; i < 64; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.answers[LEAVES] = lab.answers[SPINES] = i < 32 ? FROM_INTERFACE : SILENT;
		add_loss(&lab, LEAF(i % 4), ANY_NODE, 1, 12);
		faults = faults_with_lag(&lab, 8);
		assert_count(&faults, 1);
		assert_true(i < 32 ? place_is_of(&lab, &faults.item[0].place, &lab.faults[0])
				   : faults.item[0].place.kind == FAULT_FABRIC);
	}
}

TEST(localise_names_both_cables_of_a_leaf_if_they_fail_apart_or_lose_little)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		add_loss(&lab, i % 4 * 2, ANY_NODE, i < 8 ? 1 : 0.01, 55);
		add_loss(&lab, i % 4 * 2 + 1, ANY_NODE, i < 8 ? 1 : 0.05, i < 8 ? 15 : 55);
		faults = assert_named(&lab);
	}
}

TEST(localise_names_the_only_cable_of_a_leaf_that_loses_more_in_one_direction)
{
	for (int i = 0; i < 8; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.hosts = 1;
		add_loss(&lab, i % 4, fabric_switch(&lab, LEAVES, i % 4), 0.2, 40);
		add_loss(&lab, fabric_switch(&lab, LEAVES, i % 4), i % 4, 0.8, 40);
		faults = faults_of(&lab);
		assert_only(&faults, FAULT_CABLE, SYMPTOM_LOSS);
	}
}

TEST(localise_makes_one_fault_of_a_cable_in_either_direction_or_both)
{
	for (int i = 0; i < 48; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		int host = i % 8, leaf = LEAF(host / 2);
		auto_faults faults = { 0 };

		lab.answers[LEAVES] = lab.answers[SPINES] = i < 24 ? FROM_INTERFACE : SILENT;
		add_loss(&lab, i % 3 ? host : leaf, (int[]){ host, leaf, ANY_NODE }[i % 3], 0.02,
			 40);
		faults = assert_named(&lab);
		assert_string_equal(faults.item[0].place.device, "eth0");
	}
}

TEST(localise_names_several_faults_and_nothing_else)
{
	for (int i = 0; i < 32; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		add_loss(&lab, LEAF(i % 4), SPINE(0), 0.01, 50);
		add_loss(&lab, SPINE(i / 4 % 2), LEAF((i + 1) % 4), i < 16 ? 0.01 : 0.3, 45);
		add_loss(&lab, SPINE(3), ANY_NODE, 1, 20);
		add_loss(&lab, i % 8, ANY_NODE, 0.02, 55);
		faults = assert_named(&lab);
	}
}

TEST(localise_blames_the_fabric_and_no_host_if_switches_are_silent)
{
	for (int i = 0; i < 68; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.answers[SPINES] = SILENT;
		lab.answers[LEAVES] = i % 3 ? SILENT : FROM_INTERFACE;
		lab.untraced = i % 3 == 2;
		lab.faults[lab.fault_count++] = lab_link(i % 32);
		lab.faults[0].loss = i < 32 ? 0.01 : 1;
		if (i >= 64)
			lab.faults[0] = (struct made_fault){ SPINE(i % 4), ANY_NODE, 1, 0, 30, 0 };
		faults = faults_of(&lab);
		assert_only(&faults, FAULT_FABRIC, i < 32 ? SYMPTOM_LOSS : SYMPTOM_DOWN);
	}
}

TEST(localise_blames_the_fabric_for_a_silent_leaf_and_for_loss_everywhere)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		if (i % 2)
			lab.answers[LEAVES] = lab.answers[SPINES] = SILENT;
		if (i % 4 == 1)
			add_loss(&lab, LEAF(i / 4), ANY_NODE, 0.1, 30);
		else
			lab.background = 0.001 * (2 + i);
		faults = faults_of(&lab);
		assert_only(&faults, FAULT_FABRIC, SYMPTOM_LOSS);
	}
}

TEST(localise_copes_with_parallel_links_three_tiers_and_unknown_routes)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric fabric = simulated_lab(i);
		auto_faults faults = { 0 };

		fabric.pods = 3;
		fabric.spines = fabric.cores = 2;
		fabric.parallel = i % 4 == 0;
		fabric.untraced = i & 4 ? 0.3 : 0;
		for (int tier = 0; tier < SWITCH_TIERS; tier++)
			fabric.answers[tier] = tier + i % 4 >= 3 ? FROM_LOOPBACK : FROM_INTERFACE;
		add_loss(&fabric, fabric_switch(&fabric, CORES, 3), ANY_NODE, 1, 40);
		add_loss(&fabric, fabric_switch(&fabric, SPINES, 0),
			 fabric_switch(&fabric, LEAVES, 1), 0.05, 40);
		faults = assert_named(&fabric);
	}
}

TEST(localise_blames_no_cable_for_a_leaf_that_died_before_all_routes_were_known)
{
	for (int i = 0; i < 24; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.answers[LEAVES] = i % 2 ? FROM_LOOPBACK : FROM_INTERFACE;
		lab.untraced = (double[]){ 0.05, 0.3, 0.6, 0.9, 0.97, 1 }[i / 4];
		add_loss(&lab, LEAF(i % 4), ANY_NODE, 1, 30);
		faults = lab.untraced < 1 ? assert_named(&lab) : faults_of(&lab);
		assert_only(&faults, lab.untraced < 1 ? FAULT_SWITCH : FAULT_FABRIC, SYMPTOM_DOWN);
	}
}

TEST(localise_ends_a_fault_that_has_stopped_and_no_other)
{
	for (int i = 0; i < 32; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.faults[lab.fault_count++] = lab_link(i);
		lab.faults[0].loss = i % 2 ? 1 : 0.02;
		lab.faults[0].began_ago = 45;
		lab.faults[0].ended_ago = i < 16 ? 15 : 5;
		faults = faults_of(&lab);
		assert_count(&faults, 1);
		assert_true(place_is_of(&lab, &faults.item[0].place, &lab.faults[0]));
		assert_int_equal(faults.item[0].ended != 0, i < 16);
		if (i < 16) {
			assert_near(age_of(faults.item[0].ended), 15, 3);
			assert_near(faults.item[0].value, lab.faults[0].loss, 0.007);
		}
	}
}

TEST(localise_keeps_apart_the_times_of_faults_that_share_flows)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		add_loss(&lab, LEAF(i % 4), SPINE(0), i < 8 ? 1 : 0.05, 58);
		lab.faults[0].ended_ago = 30;
		add_loss(&lab, SPINE(0), LEAF((i + 1) % 4), i < 8 ? 0.05 : 1, 25);
		faults = faults_of(&lab);
		assert_count(&faults, 2);
		list_for_each(fault, &faults) {
			bool earlier = place_is_of(&lab, &fault->place, &lab.faults[0]);

			assert_int_equal(fault->ended != 0, earlier);
			assert_near(age_of(fault->began), earlier ? 58 : 25, 3);
		}
	}
}

TEST(localise_gives_alternatives_where_flows_cannot_tell)
{
	struct simulated_fabric fabric = simulated_lab(1);
	auto_faults faults = { 0 };
	struct fault other = { 0 };

	fabric.leaves = 2;
	fabric.hosts = fabric.peers = 1;
	add_loss(&fabric, 2, 4, 0.1, 30);
	faults = faults_of(&fabric);
	assert_only(&faults, FAULT_LINK, SYMPTOM_LOSS);
	assert_contains(faults.item[0].summary, "the link from 2.0.0 to 4.2.0 loses");
	assert_contains(faults.item[0].summary,
			"instead be the switch 4.2.0, or the link from 4.2.0 to 3.4.0");
	other.place = faults.item[0].alternatives.item[0];
	assert_true(fault_same_place(&faults.item[0], &other));
	other.place = (struct fault_place){ .kind = FAULT_LINK, .from = "2.0.0", .to = "5.2.0" };
	assert_false(fault_same_place(&other, &faults.item[0]));
}

static void silence(struct host_evidence *host)
{
	char *name = must_strdup(host->host);

	host_evidence_free(host);
	*host = (struct host_evidence){ .host = name };
}

TEST(localise_tells_a_dead_daemon_from_one_that_did_not_answer)
{
	struct simulated_fabric lab = simulated_lab(1);
	auto_evidence evidence = fabric_evidence(&lab);
	auto_faults faults = { 0 };

	silence(&evidence.item[5]);
	faults = faults_in(&evidence);
	assert_count(&faults, 0);
	list_for_each(host, &evidence) {
		list_for_each(path, &host->paths) {
			if (strcmp(path->peer, "h5") != 0)
				continue;
			path->peer_absent_ago = 12;
			list_for_each(flow, &path->flows)
				flow->lost = flow->sent / 5;
		}
	}
	faults = faults_in(&evidence);
	assert_only(&faults, FAULT_HOST, SYMPTOM_DOWN);
	assert_string_equal(faults.item[0].summary, "the host h5 does not answer");
	assert_near(age_of(faults.item[0].began), 12, 0.01);
}

/* As when the daemons talk over the fabric itself. @hosts has a bit for each. */
static void cut_off(fleet_evidence *evidence, unsigned int hosts)
{
	for (size_t i = 0; i < evidence->count; i++) {
		list_for_each(path, &evidence->item[i].paths)
			if (hosts >> strtol(path->peer + 1, NULL, 10) & 1)
				path->peer_absent_ago = 12;
		if (hosts >> i & 1) {
			silence(&evidence->item[i]);
			evidence->item[i].unreachable = true;
		}
	}
}

static fault_list faults_without(unsigned int hosts, enum answers answers)
{
	struct simulated_fabric lab = simulated_lab(1);
	auto_evidence evidence = { 0 };

	lab.answers[LEAVES] = answers;
	evidence = fabric_evidence(&lab);
	cut_off(&evidence, hosts);
	return faults_in(&evidence);
}

TEST(localise_names_the_leaf_behind_which_no_host_can_be_reached)
{
	for (int i = 0; i < 8; i++) {
		auto_faults faults =
			faults_without(3 << i % 4 * 2, i < 4 ? FROM_INTERFACE : FROM_LOOPBACK);

		assert_only(&faults, FAULT_SWITCH, SYMPTOM_DOWN);
		assert_int_equal(strtol(faults.item[0].place.address, NULL, 10), LEAF(i % 4));
		assert_contains(faults.item[0].summary, "no host behind the switch");
		assert_near(age_of(faults.item[0].began), 12, 0.01);
	}
}

TEST(localise_blames_no_leaf_that_one_host_answers_through)
{
	struct simulated_fabric lab = simulated_lab(1);
	auto_evidence evidence = fabric_evidence(&lab);
	auto_faults faults = { 0 };

	cut_off(&evidence, 0x1d);
	evidence.item[3].unreachable = false;
	faults = faults_in(&evidence);
	assert_count(&faults, 4);
	list_for_each(fault, &faults)
		assert_int_equal(fault->place.kind, FAULT_HOST);
}

TEST(localise_blames_no_other_host_from_a_host_or_a_leaf_that_is_cut_off)
{
	for (int i = 0; i < 12; i++) {
		auto_faults faults =
			faults_without(~(i < 8 ? 1U << i : 3U << i % 4 * 2), FROM_INTERFACE);

		assert_only(&faults, FAULT_FABRIC, SYMPTOM_DOWN);
		assert_near(age_of(faults.item[0].began), 12, 0.01);
	}
}

TEST(localise_finds_no_fault_if_only_the_asking_fails)
{
	struct simulated_fabric lab = simulated_lab(1);
	auto_evidence evidence = fabric_evidence(&lab);
	auto_faults faults = { 0 };

	cut_off(&evidence, ~1U);
	list_for_each(path, &evidence.item[0].paths)
		path->peer_absent_ago = NAN;
	faults = faults_in(&evidence);
	assert_count(&faults, 0);
}

TEST(localise_is_slow_to_blame_a_host_that_calls_may_miss_for_a_dead_spine)
{
	for (int i = 0; i < 3; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_evidence evidence = { 0 };
		auto_faults faults = { 0 };

		add_loss(&lab, SPINE(1), ANY_NODE, 1, 50);
		evidence = fabric_evidence(&lab);
		cut_off(&evidence, 1 << 5);
		evidence.item[5].unreachable = i != 1;
		list_for_each(host, &evidence)
			list_for_each(path, &host->paths)
				path->peer_absent_ago += i == 2 ? 30 : 0;
		faults = faults_in(&evidence);
		assert_count(&faults, i ? 2 : 1);
	}
}

TEST(localise_measures_a_fault_over_the_time_that_it_was_seen)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.faults[lab.fault_count++] = lab_link(i);
		lab.faults[0].loss = i % 2 ? 1 : 0.6;
		lab.faults[0].began_ago = i < 8 ? 20 : 6;
		lab.faults[0].ended_ago = i < 8 ? 8 : 3;
		faults = assert_named(&lab);
		assert_only(&faults, FAULT_LINK, i % 2 ? SYMPTOM_DOWN : SYMPTOM_LOSS);
		assert_near(faults.item[0].value, lab.faults[0].loss, 0.07);
	}
}

TEST(localise_lays_dead_ways_back_to_the_black_hole_that_it_has_found)
{
	for (int i = 0; i < 16; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_faults faults = { 0 };

		lab.no_way_back = 0.25;
		add_loss(&lab, SPINE(i % 4), ANY_NODE, 1, 20);
		if (i >= 4)
			add_loss(&lab, SPINE((i + 1) % 4), LEAF(i / 4), 0.02, 40);
		faults = assert_named(&lab);
	}
}

TEST(localise_reports_dead_ways_back_that_no_black_hole_explains)
{
	struct simulated_fabric lab = simulated_lab(1);
	auto_faults faults = { 0 };

	lab.no_way_back = 0.25;
	add_loss(&lab, SPINE(0), ANY_NODE, 0, 20);
	faults = faults_of(&lab);
	assert_only(&faults, FAULT_FABRIC, SYMPTOM_DOWN);
}

TEST(localise_repeats_what_hosts_know_of_themselves)
{
	struct simulated_fabric lab = simulated_lab(1);
	auto_evidence evidence = fabric_evidence(&lab);
	auto_faults faults = { 0 };

	list_for_each(path, &evidence.item[0].paths) {
		path->loses = CULPRIT_SENDER;
		path->culprit_value = 0.03;
	}
	list_for_each(path, &evidence.item[7].paths) {
		path->link_down = true;
		path->outage_ago = path == evidence.item[7].paths.item ? 9000 : 300;
	}
	faults = faults_in(&evidence);
	assert_count(&faults, 2);
	assert_string_equal(faults.item[0].summary, "the host h0 loses 3% of packets");
	assert_string_equal(faults.item[1].summary, "the cable of h7 at eth0 has no link");
	assert_near(age_of(faults.item[1].began), 300, 0.01);
}

TEST(localise_draws_the_lab_however_its_switches_answer)
{
	for (int i = 0; i < 3; i++) {
		struct simulated_fabric lab = simulated_lab(i);
		auto_struct(fabric_map) map = { 0 };
		auto_evidence evidence = { 0 };
		auto_faults faults = { 0 };
		unsigned int tiers[3] = { 0 };

		lab.answers[SPINES] = i > 0 ? FROM_LOOPBACK : FROM_INTERFACE;
		lab.answers[LEAVES] = i > 1 ? FROM_LOOPBACK : FROM_INTERFACE;
		evidence = fabric_evidence(&lab);
		localise(&evidence, NOW, &faults, &map);
		assert_int_equal(map.nodes.count, 16);
		list_for_each(node, &map.nodes)
			tiers[MIN(node->tier, 2)]++;
		assert_memory_equal(tiers, ((unsigned int[]){ 8, 4, 4 }), sizeof(tiers));
		assert_int_equal(map.links.count, 32 + 16);
	}
}

static void garble(struct flow_evidence *flow)
{
	static const double absurd[] = { NAN, INFINITY, -INFINITY, -1, 0, 1e-300, 1e300, 3, 1e9 };
	double *numbers[] = { &flow->seconds,        &flow->sent,           &flow->lost,
			      &flow->loss_began_ago, &flow->loss_seen_ago,  &flow->delay_seconds,
			      &flow->delay_seen_ago, &flow->delay_began_ago };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (unit_random(2))
			*numbers[i] = absurd[unit_random(ARRAY_SIZE(absurd))];
	flow->flows = unit_random(2) ? UINT32_MAX : 0;
	flow->echoes = unit_random(UINT32_MAX) >> unit_random(32);
	flow->slow = unit_random(UINT32_MAX) >> unit_random(32);
	for (size_t more = unit_random(3) ? 0 : unit_random(40); more; more--)
		names_addf(&flow->hops, "%d.8.0", (int)unit_random(16));
}

TEST(localise_survives_absurd_evidence)
{
	for (unsigned int seed = 0; seed < 20; seed++) {
		struct simulated_fabric lab = simulated_lab(seed);
		auto_evidence evidence = fabric_evidence(&lab);
		auto_struct(fabric_map) map = { 0 };
		auto_faults faults = { 0 };

		list_for_each(host, &evidence)
			list_for_each(path, &host->paths)
				list_for_each(flow, &path->flows)
					if (!unit_random(1 + seed))
						garble(flow);
		string_set(&evidence.item[seed % 8].host, NULL);
		string_set(&evidence.item[3].paths.item[0].peer, NULL);
		localise(&evidence, NOW, &faults, &map);
		list_for_each(fault, &faults) {
			assert_false(fault->value < 0 || fault->value > EVIDENCE_SECONDS);
			assert_in_range(fault->last_seen, fault->began, NOW);
		}
	}
}
