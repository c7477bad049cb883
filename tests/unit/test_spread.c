/* The peers of "spread:N". */
#include "config/spread.h"
#include "tests/unit/unit.h"

/* Host number @absent is left out. */
static struct names hosts_named(const char *prefix, size_t count, size_t absent)
{
	struct names hosts = { 0 };

	for (size_t i = 0; i < count; i++)
		if (i != absent)
			names_addf(&hosts, "%s%zu", prefix, i);
	return hosts;
}

static struct names peers_of(const struct names *hosts, size_t own, size_t count)
{
	struct names peers = { 0 };

	spread_peers(hosts, own, count, &peers);
	return peers;
}

static size_t number_of(const char *host)
{
	return strtoul(host + strcspn(host, "0123456789"), NULL, 10);
}

TEST(spread_gives_each_host_n_other_peers_and_about_n_senders)
{
	for (size_t size = 2; size <= 64; size += size < 10 ? 1 : 27) {
		auto_names struct names hosts = hosts_named("node", size, size);

		for (size_t count = 1; count < MIN(size, 9); count++) {
			unsigned int senders[64] = { 0 };

			for (size_t own = 0; own < size; own++) {
				auto_names struct names peers = peers_of(&hosts, own, count);

				assert_int_equal(peers.count, count);
				assert_int_equal(names_find(&peers, hosts.name[own]), count);
				for (size_t i = 0; i < count; i++) {
					assert_int_equal(names_find(&peers, peers.name[i]), i);
					senders[number_of(peers.name[i])]++;
				}
			}
			for (size_t own = 0; own < size; own++)
				assert_in_range(senders[own], count - count / 2, count + count / 2);
		}
	}
}

TEST(spread_joins_each_of_four_leaves_to_two_others_whatever_the_names)
{
	for (char prefix[] = "a"; *prefix <= 'z'; ++*prefix) {
		auto_names struct names hosts = hosts_named(prefix, 8, 8);
		unsigned int sends_to[4] = { 0 }, receives_from[4] = { 0 };

		for (size_t own = 0; own < hosts.count; own++) {
			auto_names struct names peers = peers_of(&hosts, own, 3);

			for (size_t i = 0; i < peers.count; i++) {
				sends_to[own / 2] |= 1U << number_of(peers.name[i]) / 2;
				receives_from[number_of(peers.name[i]) / 2] |= 1U << own / 2;
			}
		}
		for (unsigned int leaf = 0; leaf < 4; leaf++) {
			assert_true(__builtin_popcount(sends_to[leaf] & ~(1U << leaf)) >= 2);
			assert_true(__builtin_popcount(receives_from[leaf] & ~(1U << leaf)) >= 2);
		}
	}
}

TEST(spread_reaches_far_in_the_list)
{
	auto_names struct names hosts = hosts_named("node", 256, 256);
	unsigned int far = 0;

	for (size_t own = 0; own < hosts.count; own++) {
		auto_names struct names peers = peers_of(&hosts, own, 1);

		far += number_of(peers.name[0]) / 64 != own / 64;
	}
	assert_near(far, 256 * 0.75, 25);
}

static size_t paths_moved(size_t size, size_t count, size_t absent)
{
	auto_names struct names before = hosts_named("node", size, size);
	auto_names struct names after = hosts_named("node", size, absent);
	size_t moved = 0;

	for (size_t own = 0; own < after.count; own++) {
		auto_names struct names old = peers_of(&before, own + (own >= absent), count);
		auto_names struct names new = peers_of(&after, own, count);

		for (size_t i = 0; i < new.count; i++)
			moved += names_find(&old, new.name[i]) == old.count;
	}
	return moved;
}

TEST(spread_moves_as_few_paths_in_a_large_fleet_as_in_a_small)
{
	for (size_t size = 8; size <= 1024; size *= 2)
		for (size_t count = 3; count <= 6; count += 3)
			assert_in_range(paths_moved(size, count, unit_random(size)), 1, count + 3);
}
