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
