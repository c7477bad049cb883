/* Fleets whose hosts are given their faults and changes, and what a comparison makes of them. */
#include "report/mesh_comparison_report.h"
#include "tests/unit/unit.h"

#define MOST_HOSTS 100
#define RATE 1e9
#define PACKETS 2000

struct made_host {
	double slower[ROLE_COUNT], loss, delay;
	const char *firmware, *kernel, *qdisc;
	bool dead, busy;
};

struct fleet {
	size_t hosts, partners; /* the second is 0 for all */
	bool star;              /* only the pairs of the first host */
	double noise;
	size_t bad_from, bad_to, retests; /* a pair with half the rate, from 1 */
	const char *cell;
	struct made_host host[MOST_HOSTS];
};

static double normal(void)
{
	double sum = -6;

	for (int i = 0; i < 12; i++)
		sum += (double)unit_random(1000000) / 1e6;
	return sum;
}

static char *name_of(size_t host)
{
	struct text name = { 0 };

	text_addf(&name, "n%zu", host + 1);
	return name.data;
}

static void add_trial(struct cell *cell, const struct fleet *fleet, size_t from, size_t to,
		      double share)
{
	const struct made_host *tx = &fleet->host[from], *rx = &fleet->host[to];
	struct trial *trial = list_append(&cell->trials);
	uint64_t lost = 0;

	*trial = tx->dead || rx->dead ? trial_make_failed(1, "timed out") : trial_make(1);
	if (trial->error)
		return;
	for (int i = 0; i < PACKETS && tx->loss; i++)
		lost += (double)unit_random(1000000) < 1e6 * tx->loss;
	trial->flags = tx->busy || rx->busy ? 1U << FLAG_CONTENDED : 0;
	trial->counts = must_calloc(1, sizeof(*trial->counts));
	*trial->counts =
		(struct trial_counts){ .sent_bytes = 1000 * PACKETS, .lost_messages = lost };
	share *= 1 - fmax(tx->slower[ROLE_TX], rx->slower[ROLE_RX]);
	measured_set(&trial->measures, MEASURE_THROUGHPUT,
		     RATE * share * (1 + fleet->noise * normal()));
	measured_set(&trial->measures, MEASURE_LOSS, (double)lost / PACKETS);
	measured_set(&trial->measures, MEASURE_RTT, 1e-4 + tx->delay + rx->delay);
}

static void add_pair(struct mesh_result *result, const struct fleet *fleet, size_t from, size_t to)
{
	bool bad = from + 1 == fleet->bad_from && to + 1 == fleet->bad_to;
	struct mesh_pair *pair = list_append(&result->pairs);

	pair->from = name_of(from);
	pair->to = name_of(to);
	pair->cell = cell_make(identity_make("rail", "udp", fleet->cell ?: "size=1000"));
	identity_set(&pair->cell.identity, "rate", "1000000000", false);
	for (size_t i = 0; i <= (bad ? fleet->retests : 0); i++)
		add_trial(&pair->cell, fleet, from, to, bad ? 0.5 : 1);
}

static void add_host(struct mesh_result *result, const struct made_host *host, size_t index)
{
	struct host_facts *facts = list_append(&result->facts);
	struct port_facts *port = list_append(&facts->ports);

	facts->peer = name_of(index);
	pairs_set(&facts->facts, "kernel", host->kernel ?: "6.1");
	string_set(&port->name.device, "eth0");
	string_set(&port->firmware, host->firmware ?: "28.39");
	pairs_set(&port->settings, "qdisc", host->qdisc ?: "fq");
	*list_append(&result->ports) = (struct mesh_port){ .host = name_of(index),
							   .path = must_strdup("rail"),
							   .device = must_strdup("eth0") };
}

static bool meet(const struct fleet *fleet, size_t a, size_t b)
{
	if (a == b || (fleet->star && a && b))
		return false;
	/* In rounds, as those that differ in one of the lowest bits. */
	return !fleet->partners || ((a ^ b) < 1U << fleet->partners && !((a ^ b) & ((a ^ b) - 1)));
}

static struct mesh_result measure(const struct fleet *fleet)
{
	struct mesh_result result = { 0 };

	for (size_t from = 0; from < fleet->hosts; from++) {
		add_host(&result, &fleet->host[from], from);
		for (size_t to = 0; to < fleet->hosts; to++)
			if (meet(fleet, from, to))
				add_pair(&result, fleet, from, to);
	}
	return result;
}

static struct mesh_result measure_sound(const struct fleet *fleet)
{
	return measure(&(struct fleet){ .hosts = fleet->hosts,
					.partners = fleet->partners,
					.star = fleet->star,
					.noise = fleet->noise });
}

static struct mesh_comparison compare(const struct mesh_result *before,
				      const struct mesh_result *after)
{
	struct mesh_comparison comparison;
	struct error error;

	assert_int_equal(mesh_compare(before, after, 0, &comparison, &error), 0);
	assert_int_equal(comparison.rails.count, 1);
	return comparison;
}

/* With the same fleet while it was sound. */
static struct mesh_comparison compare_with_sound(const struct fleet *fleet)
{
	auto_struct(mesh_result) before = measure_sound(fleet), after = measure(fleet);

	return compare(&before, &after);
}

/* "n1 n2 change: qdisc; n3 nothing_changed; n4>n5" */
static void assert_found(const struct mesh_comparison *comparison, const char *expected)
{
	auto_text struct text found = { 0 };

	list_for_each(group, &comparison->rails.item->groups) {
		text_add(&found, found.length ? "; " : "");
		for (size_t i = 0; i < group->hosts.count; i++)
			text_addf(&found, "%s ", group->hosts.name[i]);
		text_add(&found, group_cause_names[group->cause]);
		list_for_each(each, &group->changes)
			text_addf(&found, "%s %s", each == group->changes.item ? ":" : ",",
				  each->change.what);
	}
	list_for_each(pair, &comparison->rails.item->pairs)
		text_addf(&found, "%s%s>%s%s", found.length ? "; " : "", pair->from, pair->to,
			  pair->confirmed ? "" : "?");
	assert_string_equal(text_string(&found), expected);
}

static void assert_outcome(const struct fleet *fleet, const char *expected)
{
	auto_struct(mesh_comparison) comparison = compare_with_sound(fleet);

	assert_found(&comparison, expected);
	assert_int_equal(comparison.worse, *expected && !strchr(expected, '?'));
}

static void assert_says(const struct mesh_comparison *comparison, const char *words)
{
	struct page page = { 0 };

	report_mesh_comparison(&page, comparison);
	assert_contains(page.text.data, words);
	text_free(&page.text);
}

static const struct made_host shaped = { .slower = { 0.5 }, .qdisc = "tbf" };

TEST(comparison_names_the_changed_hosts_and_not_their_partners)
{
	struct fleet fleet = { .hosts = 8, .noise = 0.01, .host = { [2] = shaped, [5] = shaped } };
	auto_struct(mesh_comparison) comparison = compare_with_sound(&fleet);
	const struct worsening *worse = comparison.rails.item->groups.item->worse.item;

	assert_found(&comparison, "n3 n6 change: qdisc");
	assert_int_equal(comparison.rails.item->hosts_unharmed, 6);
	assert_int_equal(worse->role, ROLE_TX);
	assert_int_equal(worse->pairs, 14);
	assert_near(worse->after / worse->before, 0.5, 0.02);
	assert_says(&comparison, "The 2 hosts with qdisc tbf (n3 and n6) are worse: throughput as");
}

/* However many there are, in whichever direction, and although every host has a new kernel. */
TEST(comparison_names_exactly_the_hosts_that_are_worse)
{
	for (unsigned int roles = 1; roles < 4; roles++) {
		for (size_t count = 1; count < 8; count++) {
			struct fleet fleet = { .hosts = 8, .noise = 0.01 };
			auto_struct(mesh_comparison) comparison = { 0 };

			/* Seven that are slow both ways leave no pair to tell the eighth by. */
			for (size_t i = 0; i < 8 && (roles < 3 || count < 7); i++)
				fleet.host[i].kernel = "6.6";
			for (size_t i = 0; i < count; i++) {
				fleet.host[i].firmware = "28.41";
				for_each_role(role)
					fleet.host[i].slower[role] = roles >> role & 1 ? 0.3 : 0;
			}
			comparison = compare_with_sound(&fleet);
			for (size_t i = 0; i < 8; i++)
				assert_int_equal(comparison.rails.item->hosts.item[i].outcome ==
							 HOST_WORSE,
						 i < count);
			assert_int_equal(comparison.rails.item->pairs.count, 0);
		}
	}
}

TEST(comparison_blames_no_change_that_an_unharmed_host_shares)
{
	struct fleet fleet = { .hosts = 8, .host = { shaped, shaped } };

	fleet.host[0].kernel = fleet.host[1].kernel = fleet.host[7].kernel = "6.6";
	assert_outcome(&fleet, "n1 n2 change: qdisc");
	fleet.host[6].qdisc = "tbf";
	assert_outcome(&fleet, "n1 n2 shared_changes: kernel, qdisc");

	/* Hosts whose trials do not count clear nothing. */
	fleet.host[6].busy = true;
	assert_outcome(&fleet, "n1 n2 change: qdisc");
}

TEST(comparison_does_not_choose_between_changes_that_came_together)
{
	struct fleet fleet = { .hosts = 8, .host = { shaped, shaped } };

	fleet.host[0].firmware = "28.41";
	assert_outcome(&fleet, "n1 n2 change: qdisc");
	fleet.host[1].firmware = "28.41";
	assert_outcome(&fleet, "n1 n2 undecided: firmware, qdisc");
	fleet.host[1].qdisc = "htb";
	assert_outcome(&fleet, "n1 n2 undecided: firmware, qdisc, qdisc");
}

TEST(comparison_tells_groups_apart_and_says_where_nothing_changed)
{
	struct fleet fleet = { .hosts = 10,
			       .host = { [1] = { .loss = 0.02, .firmware = "28.41" },
					 [2] = { .loss = 0.02, .firmware = "28.41" },
					 [4] = { .delay = 5e-3, .qdisc = "netem" },
					 [6] = { .dead = true },
					 [9] = { .kernel = "6.6" } } };
	auto_struct(mesh_comparison) comparison = compare_with_sound(&fleet);

	assert_found(&comparison, "n2 n3 change: firmware; n5 change: qdisc; n7 nothing_changed");
	assert_says(&comparison, "(n2 and n3) are worse: loss as sender from 0% to");
	assert_says(&comparison, "(n5) is worse: round trip from 100 us to 5.10 ms");
	assert_says(&comparison, "n7 is worse: failed or invalid trials in 18 pairs. Nothing that");
}

TEST(comparison_of_a_fleet_that_is_all_worse_does_not_clear_the_fabric)
{
	struct fleet fleet = { .hosts = 4 };
	auto_struct(mesh_comparison) comparison = { 0 };

	for (size_t i = 0; i < 4; i++)
		fleet.host[i] = shaped;
	comparison = compare_with_sound(&fleet);
	assert_found(&comparison, "n1 n2 n3 n4 change: qdisc");
	assert_int_equal(comparison.rails.item->groups.item->worse.item->role, ROLE_COUNT);
	assert_says(&comparison, "the fabric may be the cause");
}

TEST(comparison_needs_no_full_mesh)
{
	struct made_host unchanged = { .slower = { 0.5, 0.5 } };

	assert_outcome(&(struct fleet){ .hosts = 5,
					.star = true,
					.host = { unchanged, { .kernel = "6.6" } } },
		       "n1 nothing_changed");
	assert_outcome(&(struct fleet){ .hosts = 5, .star = true, .host = { [2] = shaped } },
		       "n3 change: qdisc");
	assert_outcome(&(struct fleet){ .hosts = 2, .host = { [1] = shaped } }, "n2 change: qdisc");
	assert_outcome(&(struct fleet){ .hosts = 2, .host = { [1] = unchanged } },
		       "n1>n2?; n2>n1?");
	assert_outcome(&(struct fleet){ .hosts = 16,
					.partners = 1,
					.host = { [3] = shaped, [8] = shaped } },
		       "n4 n9 change: qdisc");
	/* Two of the first host's three partners are slow. */
	assert_outcome(&(struct fleet){ .hosts = 16,
					.partners = 3,
					.host = { { .kernel = "6.6" }, shaped, shaped } },
		       "n2 n3 change: qdisc");
}

TEST(comparison_leaves_a_single_pair_to_its_route)
{
	struct fleet fleet = {
		.hosts = 8, .bad_from = 2, .bad_to = 5, .host[1].firmware = "28.41"
	};

	assert_outcome(&fleet, "n2>n5?");
	fleet.retests = 1;
	assert_outcome(&fleet, "n2>n5");
}

TEST(comparison_goes_by_valid_trials_only)
{
	struct fleet fleet = { .hosts = 4, .host = { shaped } };
	auto_struct(mesh_comparison) some = { 0 }, none = { 0 };

	fleet.host[0].busy = true;
	some = compare_with_sound(&fleet);
	assert_found(&some, "");
	assert_int_equal(some.rails.item->hosts.item->outcome, HOST_NOT_COMPARED);
	assert_int_equal(some.rails.item->pairs_not_compared, 6);
	assert_true(some.judged);

	fleet.host[1].busy = fleet.host[2].busy = true;
	none = compare_with_sound(&fleet);
	assert_false(none.judged);
	assert_says(&none, "Could not judge");
}

TEST(comparison_takes_neither_noise_nor_a_few_lost_packets_for_harm)
{
	size_t alarms = 0, found = 0;

	for (int i = 0; i < 100; i++) {
		struct fleet fleet = { .hosts = i % 2 ? 8 : 4, .noise = 0.05 };
		auto_struct(mesh_comparison) sound = { 0 }, hurt = { 0 };

		fleet.host[1] = (struct made_host){ .loss = 0.0005, .firmware = "28.41" };
		sound = compare_with_sound(&fleet);
		alarms += sound.worse;
		fleet.host[2] = shaped;
		hurt = compare_with_sound(&fleet);
		found += hurt.rails.item->groups.count == 1 &&
			 hurt.rails.item->groups.item->hosts.count == 1 &&
			 hurt.rails.item->hosts.item[2].outcome == HOST_WORSE;
	}
	assert_in_range(alarms, 0, 1);
	assert_in_range(found, 98, 100);
}

TEST(comparison_reads_what_an_older_release_printed_and_invents_no_change)
{
	struct fleet fleet = { .hosts = 4, .host = { shaped } };
	auto_struct(mesh_result) before = measure_sound(&fleet), after = measure(&fleet);
	auto_struct(mesh_comparison) without_settings = { 0 }, without_facts = { 0 };

	list_for_each(facts, &before.facts)
		pairs_free(&facts->ports.item->settings);
	without_settings = compare(&before, &after);
	assert_found(&without_settings, "n1 nothing_changed");

	list_release(&before.facts, host_facts_free);
	list_for_each(pair, &before.pairs) {
		pair->throughput_bps = RATE;
		trials_free(&pair->cell.trials);
		pair->cell.identity.key.name[0] = '\0';
	}
	without_facts = compare(&before, &after);
	assert_found(&without_facts, "n1 not_recorded");
}

TEST(comparison_misses_a_host_that_no_longer_answers)
{
	auto_struct(mesh_result) before = measure(&(struct fleet){ .hosts = 5 }),
				 after = measure(&(struct fleet){ .hosts = 4 });
	auto_struct(mesh_comparison) left_out = compare(&before, &after), absent = { 0 };

	assert_false(left_out.worse);
	*list_append(&after.absent) = (struct absent_host){ name_of(4), must_strdup("refused") };
	absent = compare(&before, &after);
	assert_true(absent.worse);
	assert_says(&absent, "n5 was not measured again: refused");
}

TEST(comparison_misses_a_host_that_answers_and_has_lost_the_rail)
{
	auto_struct(mesh_result) before = measure(&(struct fleet){ .hosts = 5 }),
				 after = measure(&(struct fleet){ .hosts = 4 });
	auto_struct(mesh_comparison) comparison = { 0 };

	for (size_t i = 1; i <= 5; i++)
		names_addf(&after.hosts, "n%zu", i);
	list_append(&after.rails)->path = must_strdup("rail");
	comparison = compare(&before, &after);
	assert_true(comparison.worse);
	assert_says(&comparison, "4 of 5 hosts unharmed");
	assert_says(&comparison, "n5 was not measured again: no trial was run");
}

TEST(comparison_of_an_accepted_host_is_not_judged_by_its_peers)
{
	auto_struct(mesh_result)
		before = measure(&(struct fleet){ .hosts = 5 }),
		after = measure(&(struct fleet){ .hosts = 5, .host[0].busy = true });

	for (size_t host = 0; host < 2; host++) {
		auto_struct(mesh_comparison) comparison = { 0 };

		free(after.heading.host);
		after.heading.host = name_of(host);
		comparison = compare(&before, &after);
		assert_int_equal(comparison.judged, host);
	}
}

TEST(comparison_lets_no_retest_excuse_wrong_bytes)
{
	struct fleet fleet = { .hosts = 4 };
	auto_struct(mesh_result) before = measure(&fleet), after = measure(&fleet);
	auto_struct(mesh_comparison) comparison = { 0 }, unchanged = { 0 };
	struct cell *cell = &after.pairs.item->cell;

	cell->trials.item->flags = 1U << FLAG_CORRUPT;
	add_trial(cell, &fleet, 0, 1, 1);
	comparison = compare(&before, &after);
	unchanged = compare(&after, &after);
	assert_true(comparison.worse);
	assert_says(&comparison,
		    "From n1 to n2, and no host explains it: failed or invalid trials.");
	assert_false(unchanged.worse);
}

TEST(comparison_refuses_results_of_other_settings)
{
	auto_struct(mesh_result) before = measure(&(struct fleet){ .hosts = 3 }),
				 after = measure(&(struct fleet){ .hosts = 3, .cell = "size=64" });
	auto_struct(mesh_comparison) comparison = { 0 };
	struct error error;

	assert_int_equal(mesh_compare(&before, &after, 0, &comparison, &error), -EPERM);
	assert_contains(error.message, "'udp size=1000', and the other with 'udp size=64'");
	mesh_comparison_free(&comparison);
	after.all_at_once = true;
	assert_int_equal(mesh_compare(&before, &after, 0, &comparison, &error), -EPERM);
	assert_contains(error.message, "at once");
}

/* Round trips of 3 us, and of 2 us more for the pairs of the first @delayed hosts. */
static struct mesh_result measure_rdma(enum polling poll, size_t delayed)
{
	struct mesh_result result = measure(&(struct fleet){ .hosts = 6 });

	list_for_each(pair, &result.pairs) {
		struct trial *trial = pair->cell.trials.item;
		size_t first =
			MIN(strtoul(pair->from + 1, NULL, 10), strtoul(pair->to + 1, NULL, 10));

		string_set(&pair->cell.identity.key.transport, "rdma");
		trial->setup = must_calloc(1, sizeof(*trial->setup));
		trial->setup->resolved.poll = poll;
		measured_set(&trial->measures, MEASURE_RTT,
			     (first <= delayed ? 5e-6 : 3e-6) * (1 + 0.01 * normal()));
	}
	return result;
}

TEST(comparison_sees_microseconds_of_rdma_if_threads_spin)
{
	for (enum polling poll = POLLING_SLEEP; poll <= POLLING_SPIN; poll++) {
		auto_struct(mesh_result) before = measure_rdma(poll, 0),
					 same = measure_rdma(poll, 0),
					 after = measure_rdma(poll, 1);
		auto_struct(mesh_comparison) sound = compare(&before, &same),
					     delayed = compare(&before, &after);

		assert_found(&sound, "");
		assert_found(&delayed, poll == POLLING_SPIN ? "n1 nothing_changed" : "");
	}
}

TEST(comparison_keeps_the_variants_of_a_path_apart)
{
	auto_struct(mesh_result) before = measure(&(struct fleet){ .hosts = 4 }),
				 after = measure(&(struct fleet){ .hosts = 4 });
	auto_struct(mesh_comparison) comparison = { 0 };
	struct fleet slow = { .hosts = 4, .host[1].slower[ROLE_TX] = 0.5 };
	struct error error;

	for (size_t i = 0; i < 12; i++) {
		size_t from = i / 3, to = (from + 1 + i % 3) % 4;

		add_pair(&before, &(struct fleet){ .hosts = 4 }, from, to);
		add_pair(&after, &slow, from, to);
		string_set(&before.pairs.item[12 + i].variant, "size=64");
		string_set(&after.pairs.item[12 + i].variant, "size=64");
	}
	assert_int_equal(mesh_compare(&before, &after, 0, &comparison, &error), 0);
	assert_says(&comparison, "rail: 4 of 4 hosts unharmed");
	assert_says(&comparison, "rail (size=64): 3 of 4 hosts unharmed");
}
