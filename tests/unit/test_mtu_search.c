#include "common/util.h"
#include "tests/unit/unit.h"
#include "transports/mtu_search.h"

#define LONGEST_LAG 8

struct route {
	unsigned int mtu;
	unsigned int loss;       /* percent of round trips */
	unsigned int large_loss; /* likewise, in proportion to size, as from a full queue */
	unsigned int period;     /* if not 0, one in so many is lost */
	unsigned int lag;        /* further probes that are sent before an answer is back */
};

static bool carries(const struct route *route, unsigned int size, unsigned int number)
{
	return size <= route->mtu && unit_random(100) >= route->loss &&
	       unit_random(100) >= route->large_loss * size / 9000 &&
	       (!route->period || number % route->period);
}

static struct mtu_search search_over(struct route route, unsigned int device)
{
	struct mtu_search search = mtu_search_begin(device);
	unsigned int returning[LONGEST_LAG] = { 0 }, size;

	for (unsigned int i = 0; (size = mtu_search_next(&search)); i++) {
		assert_in_range(size, SMALLEST_PROBE, device);
		returning[(i + route.lag) % LONGEST_LAG] = carries(&route, size, i) ? size : 0;
		if (returning[i % LONGEST_LAG])
			mtu_search_answered(&search, returning[i % LONGEST_LAG]);
	}
	return search;
}

/* How many of 1,000 searches find something, which must be the truth. */
static unsigned int found_over(struct route route, bool narrow)
{
	unsigned int found = 0;

	for (int i = 0; i < 1000; i++) {
		struct mtu_search search;

		route.mtu = narrow ? 601 + (unsigned int)unit_random(8399) : 9000;
		search = search_over(route, 9000);
		if (mtu_search_found(&search))
			assert_int_equal(search.passes, route.mtu);
		found += mtu_search_found(&search);
	}
	return found;
}

TEST(a_sound_route_costs_one_probe_and_a_dead_one_has_no_mtu)
{
	struct mtu_search search = search_over((struct route){ .mtu = 9000 }, 1500);

	assert_true(mtu_search_found(&search) && search.passes == 1500 && search.sent == 1);
	search = search_over((struct route){ .mtu = 1500 }, 9000);
	assert_true(mtu_search_found(&search) && search.passes == 1500 && search.sent < 70);
	search = search_over((struct route){ .mtu = 9000, .loss = 100 }, 9000);
	assert_true(!mtu_search_found(&search) && search.sent < 50);
}

TEST(an_mtu_is_found_to_the_byte_through_loss_and_delay)
{
	const struct route routes[] = {
		{ 0 }, { .loss = 36 }, { .period = 2 }, { .lag = 3 }, { .loss = 20, .lag = 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		assert_in_range(found_over(routes[i], true), 990, 1000);
		assert_in_range(found_over(routes[i], false), 990, 1000);
	}
}

TEST(heavy_loss_is_never_taken_for_an_mtu)
{
	const struct route routes[] = { { .loss = 80 },
					{ .large_loss = 90 },
					{ .large_loss = 50 } };

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		assert_true(found_over(routes[i], false) > 0);
}
