/* When a list of hosts that was read takes the place of the last. */
#include "common/clock.h"
#include "config/host_list.h"
#include "tests/unit/unit.h"

static bool offer(struct host_lists *lists, const char *hosts, double seconds)
{
	struct host_list list = { 0 };
	struct error error = { 0 };
	bool taken;

	assert_int_equal(hostlist_expand(hosts, &list.hosts, &error), 0);
	taken = host_lists_offer(lists, &list, (uint64_t)(seconds * SECOND), &error);
	names_free(&list.hosts);
	return taken;
}

TEST(a_list_counts_once_it_has_settled_and_a_shorter_one_takes_longer)
{
	struct host_lists lists = { 0 };

	assert_true(offer(&lists, "n[1-4]", 1));
	assert_false(offer(&lists, "n[1-4]", 2));
	/* It is written anew, slowly. */
	assert_false(offer(&lists, "n[1-2]", 3));
	assert_false(offer(&lists, "n[1-2]", 5));
	assert_false(offer(&lists, "n[1-3]", 8));
	assert_false(offer(&lists, "n[1-5]", 9));
	assert_int_equal(lists.taken.hosts.count, 4);
	assert_true(offer(&lists, "n[1-5]", 10));

	assert_false(offer(&lists, "n[1-2]", 20));
	host_lists_note_failure(&lists);
	assert_false(offer(&lists, "n[1-2]", 30));
	assert_true(offer(&lists, "n[1-2]", 34));
	assert_int_equal(lists.taken.hosts.count, 2);
	host_lists_free(&lists);
}

TEST(a_file_without_a_last_line_break_is_half_written_only_if_it_is_the_start_of_the_last)
{
	static const char *const edits[] = { "n1 n2", "n1 n2 n", "spare n2 n3" };

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		struct host_list list = { .open_ended = true };
		struct host_lists lists = { 0 };
		struct error error = { 0 };

		assert_true(offer(&lists, "n[1-3]", 1));
		assert_int_equal(hostlist_expand(edits[i], &list.hosts, &error), 0);
		host_lists_offer(&lists, &list, 2 * SECOND, &error);
		assert_int_equal(strstr(error.message, "half written") != NULL, i < 2);
		names_free(&list.hosts);
		host_lists_free(&lists);
	}
}
