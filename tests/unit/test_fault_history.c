/* What the hosts remember of faults, with what the counts show now. */
#include "common/clock.h"
#include "daemon/fleet/fault_history.h"
#include "tests/unit/unit.h"

/* Times are in seconds. It hurts one path of @host. */
static struct fault *add(fault_list *list, const char *address, const char *host, uint64_t began,
			 uint64_t ended)
{
	struct fault *fault = list_append(list);

	fault->place = (struct fault_place){ FAULT_SWITCH, .address = must_strdup(address) };
	fault->began = began * SECOND;
	fault->ended = ended * SECOND;
	fault->last_seen = ended ? fault->ended : fault->began + MINUTE;
	list_append(&fault->paths)->host = must_strdup(host);
	return fault;
}

static void recall(fault_list *found, fault_list *remembered, fault_list *unmeasured)
{
	faults_recall(found, remembered, unmeasured);
	list_release(remembered, fault_free);
	list_release(unmeasured, fault_free);
}

TEST(a_lasting_fault_keeps_its_start_and_its_name)
{
	fault_list found = { 0 }, remembered = { 0 };

	add(&remembered, "10.0.0.1", "a", 1001, 0);
	add(&remembered, "10.0.0.1", "b", 1000, 0);
	names_addf(&add(&found, "10.0.0.2", "a", 90000, 0)->place.aliases, "10.0.0.1");
	recall(&found, &remembered, &(fault_list){ 0 });
	assert_int_equal(found.count, 1);
	assert_int_equal(found.item->began, 1000 * SECOND);
	assert_int_equal(found.item->ended, 0);
	assert_string_equal(found.item->place.address, "10.0.0.1");
	assert_string_equal(found.item->place.aliases.name[0], "10.0.0.2");
	assert_contains(or_empty(found.item->summary), "the switch 10.0.0.1");
	list_release(&found, fault_free);
}

TEST(past_faults_are_merged_by_place_and_time)
{
	fault_list found = { 0 }, remembered = { 0 };

	add(&remembered, "x", "a", 100, 200);
	add(&remembered, "x", "b", 150, 300);
	add(&remembered, "x", "a", 290, 310);
	add(&remembered, "x", "a", 500, 600);
	add(&remembered, "y", "a", 110, 200);
	add(&remembered, "x", "a", 120, 200)->symptom = SYMPTOM_LATENCY;
	add(&found, "z", "c", 50, 0);
	add(&found, "a remnant of x", "a", 550, 600);
	recall(&found, &remembered, &(fault_list){ 0 });
	assert_int_equal(found.count, 5);
	assert_string_equal(found.item[0].place.address, "z");
	assert_int_equal(found.item[1].began, 500 * SECOND);
	assert_int_equal(found.item[4].began, 100 * SECOND);
	assert_int_equal(found.item[4].ended, 310 * SECOND);
	assert_int_equal(found.item[4].paths.count, 2);
	list_release(&found, fault_free);
}

TEST(only_a_measurement_ends_a_fault_and_one_that_was_misplaced_is_dropped)
{
	fault_list found = { 0 }, remembered = { 0 }, unmeasured = { 0 };

	add(&remembered, "resting", "a", 300, 0);
	add(&unmeasured, "resting", "a", 300, 0);
	add(&remembered, "misplaced", "b", 200, 0);
	add(&found, "placed", "b", 200, 0);
	add(&remembered, "mended", "c", 400, 0);
	recall(&found, &remembered, &unmeasured);
	assert_int_equal(found.count, 3);
	assert_string_equal(found.item[0].place.address, "resting");
	assert_int_equal(found.item[0].ended, 0);
	assert_string_equal(found.item[1].place.address, "placed");
	assert_int_equal(found.item[2].ended, 460 * SECOND);
	list_release(&found, fault_free);
}

TEST(a_fault_does_not_take_the_start_of_an_earlier_one_on_the_same_flows)
{
	fault_list found = { 0 }, remembered = { 0 };

	add(&remembered, "moved", "a", 1040, 0);
	add(&found, "moved", "a", 1000, 0)->last_seen = 1100 * SECOND;
	add(&remembered, "noticed late", "b", 1020, 0);
	add(&found, "noticed late", "b", 1010, 0)->last_seen = 1030 * SECOND;
	recall(&found, &remembered, &(fault_list){ 0 });
	assert_int_equal(found.item[0].began, 1040 * SECOND);
	assert_int_equal(found.item[1].began, 1010 * SECOND);
	list_release(&found, fault_free);
}

TEST(what_is_left_of_an_ended_fault_in_the_counts_changes_nothing)
{
	fault_list found = { 0 }, remembered = { 0 };
	struct fault *remnant = add(&found, "y", "a", 190, 201);

	remnant->value = 0.14;
	*list_append(&remnant->alternatives) =
		(struct fault_place){ FAULT_SWITCH, .address = must_strdup("x") };
	add(&remembered, "x", "a", 100, 200)->value = 0.05;
	recall(&found, &remembered, &(fault_list){ 0 });
	assert_int_equal(found.count, 1);
	assert_string_equal(found.item->place.address, "x");
	assert_int_equal(found.item->alternatives.count, 0);
	assert_near(found.item->value, 0.05, 0);
	list_release(&found, fault_free);
}

static struct fault *black_hole(struct fault *fault, enum fault_kind kind, unsigned int flows)
{
	if (kind != FAULT_SWITCH)
		string_set(&fault->place.address, NULL);
	fault->place.kind = kind;
	fault->symptom = SYMPTOM_DOWN;
	fault->flows_bad = flows;
	return fault;
}

TEST(a_dead_switch_keeps_its_name_when_a_restart_has_lost_the_routes)
{
	static const struct {
		uint64_t unplaced_since;
		const char *host;
		enum fault_kind kind;
	} cases[] = { { 1065, "a", FAULT_SWITCH },
		      { 1065, "b", FAULT_FABRIC },
		      { 1000, "a", FAULT_FABRIC },
		      { 9000, "a", FAULT_FABRIC } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fault_list found = { 0 }, remembered = { 0 };

		black_hole(add(&remembered, "x", "a", 1000, 0), FAULT_SWITCH, 9);
		black_hole(add(&found, "", cases[i].host, cases[i].unplaced_since, 0), FAULT_FABRIC,
			   9);
		recall(&found, &remembered, &(fault_list){ 0 });
		assert_int_equal(found.item->place.kind, cases[i].kind);
		assert_int_equal(found.item->ended, 0);
		assert_int_equal(found.item->began, (i ? cases[i].unplaced_since : 1000) * SECOND);
		assert_int_equal(found.count, i ? 2 : 1);
		list_release(&found, fault_free);
	}
}

TEST(a_host_that_was_down_is_not_forgotten_for_another_fault_on_its_paths)
{
	fault_list found = { 0 }, remembered = { 0 };

	add(&found, "x", "a", 100, 0)->flows_bad = 9;
	black_hole(add(&remembered, "", "a", 500, 0), FAULT_HOST, 0);
	recall(&found, &remembered, &(fault_list){ 0 });
	assert_int_equal(found.count, 2);
	assert_int_equal(found.item[1].ended, 560 * SECOND);
	list_release(&found, fault_free);
}

TEST(a_fault_outlasts_a_short_silence_of_the_hosts_that_see_it)
{
	auto_names struct names unheard = { 0 };
	fault_list last = { 0 };
	struct fault *fault = add(&last, "x", "a", 100, 0);

	list_append(&fault->paths)->host = must_strdup("b");
	names_addf(&unheard, "a");
	assert_false(fault_lacks_witnesses(fault, &unheard, 170 * SECOND));
	names_addf(&unheard, "b");
	assert_true(fault_lacks_witnesses(fault, &unheard, 170 * SECOND));
	assert_false(fault_lacks_witnesses(fault, &unheard, 220 * SECOND));
	fault->ended = fault->last_seen;
	assert_false(fault_lacks_witnesses(fault, &unheard, 170 * SECOND));
	list_release(&last, fault_free);
}
