/* What standing regressions come to for a path, and when this host is blamed for them. */
#include "tests/unit/unit.h"
#include "watch/regressed.h"

static char ring[] = "ring", other[] = "other", b[] = "b", c[] = "c";

static regressed_paths gather(const struct standing_regression *cells, size_t count)
{
	regressed_paths paths = { 0 };

	for (size_t i = 0; i < count; i++)
		regressed_paths_add(&paths, &cells[i]);
	return paths;
}

static enum blame blame_of_first(const struct standing_regression *cells, size_t count)
{
	regressed_paths paths = gather(cells, count);
	enum blame blame = regressed_path_blame(&paths, paths.item);

	free(paths.item);
	return blame;
}

TEST(a_regression_is_this_host_s_once_it_has_lasted_and_is_not_one_peer_s)
{
	struct standing_regression two[] = { { .path = ring }, { .path = ring, .peer = c } };

	assert_int_equal(blame_of_first(two, 1), BLAME_UNKNOWN);
	two[0].lasted = true;
	assert_int_equal(blame_of_first(two, 1), BLAME_HOST);
	two[0].peer = b;
	assert_int_equal(blame_of_first(two, 2), BLAME_UNKNOWN);
	two[1].lasted = true;
	assert_int_equal(blame_of_first(two, 2), BLAME_HOST);
	two[0].imported = true;
	assert_int_equal(blame_of_first(two, 2), BLAME_UNKNOWN);
	two[0].imported = false;
	two[1].path = other;
	assert_int_equal(blame_of_first(two, 2), BLAME_UNKNOWN);
	two[1] = two[0];
	assert_int_equal(blame_of_first(two, 2), BLAME_UNKNOWN);
}

TEST(a_path_has_the_earliest_start_and_the_worst_of_its_own_cells)
{
	const struct standing_regression cells[] = {
		{ .path = ring, .peer = b, .cell = c, .since = 7, .excess = 9, .imported = true },
		{ .path = ring, .peer = c, .cell = c, .since = 1, .excess = 5 },
		{ .path = ring, .peer = b, .cell = b, .since = 5, .excess = 2, .summary = other },
		{ .path = ring, .peer = b, .cell = c, .since = 3, .excess = 1.5 },
	};
	regressed_paths paths = gather(cells, ARRAY_SIZE(cells));
	auto_free char *cause = regressed_path_cause(paths.item);

	assert_int_equal(paths.count, 2);
	assert_int_equal(paths.item[0].cells, 3);
	assert_int_equal(paths.item[0].since, 3);
	assert_string_equal(cause, "b has regressed: other (and 2 more)");
	free(paths.item);
}
