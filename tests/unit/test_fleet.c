/* Host lists, rounds, blame, and what travels between peers. */
#include "daemon/peer_client/messages.h"
#include "results/pairs.h"
#include "tests/unit/unit.h"

static void assert_expands(const char *list, const char *expected)
{
	auto_names struct names hosts = { 0 };
	auto_text struct text joined = { 0 };
	struct error error;

	if (hostlist_expand(list, &hosts, &error) < 0) {
		assert_contains(error.message, expected);
		return;
	}
	for (size_t i = 0; i < hosts.count; i++)
		text_addf(&joined, "%s%s", i ? " " : "", hosts.name[i]);
	assert_string_equal(text_string(&joined), expected);
}

TEST(host_lists_read_as_slurm_writes_them)
{
	assert_expands("n[098-101],login", "n098 n099 n100 n101 login");
	assert_expands(" r[1-2]n[9-10, 3]-ib  'x'",
		       "r1n9-ib r1n10-ib r1n3-ib r2n9-ib r2n10-ib r2n3-ib x");
	assert_expands("10.0.0.[1-2], fd00::1", "10.0.0.1 10.0.0.2 fd00::1");
	assert_expands("n[1-3],N2", "N2 is listed twice");
	assert_expands("n[3-1]", "is not a range");
	assert_expands("n[1-3", "lacks its ']'");
	assert_expands("n[1-999]x[1-999]", "limit of 65536");
	assert_expands("n1:9797", "leave the port out");
	assert_expands("a/b", "not a host's name");
	assert_expands(",", "lists no host");
}

TEST(every_pair_meets_once_and_no_host_twice_in_a_round)
{
	for (size_t hosts = 2; hosts <= 33; hosts++) {
		unsigned int met[33][33] = { 0 };

		assert_int_equal(rounds_for(hosts), hosts % 2 ? hosts : hosts - 1);
		for (size_t round = 0; round < rounds_for(hosts); round++) {
			for (size_t host = 0; host < hosts; host++) {
				size_t partner = round_partner(hosts, round, host);

				assert_int_equal(round_partner(hosts, round, partner), host);
				met[host][partner]++;
			}
		}
		for (size_t a = 0; a < hosts; a++)
			for (size_t b = 0; b < a; b++)
				assert_int_equal(met[a][b], 1);
	}
}

static void assert_peers(const char *host, const char *fleet, size_t most, const char *expected)
{
	auto_names struct names hosts = { 0 }, peers = { 0 };
	auto_text struct text joined = { 0 };
	struct error error;

	assert_int_equal(hostlist_expand(fleet, &hosts, &error), 0);
	peers = peers_for(host, &hosts, most);
	for (size_t i = 0; i < peers.count; i++)
		text_addf(&joined, "%s ", peers.name[i]);
	assert_string_equal(text_string(&joined), expected);
}

TEST(a_host_s_peers_are_its_neighbours_and_a_far_one)
{
	assert_peers("n5", "n[1-12]", 3, "n4 n6 n11 ");
	assert_peers("n1", "n[1-12]", 3, "n12 n2 n7 ");
	assert_peers("n13", "n[1-12]", 5, "n12 n1 n7 n11 n2 ");
	assert_peers("N2", "n[1-3]", 8, "n3 n1 ");
	assert_peers("n1", "n1", 8, "");
}

/* In a cluster every host has the same card in the same slot. */
TEST(a_peer_s_port_arrives_whole_and_is_never_our_own)
{
	struct port own = { .device = "eth0",
			    .pci = "0000:01:00.0",
			    .speed = 100000000000,
			    .up = true,
			    .fec = FEC_RS,
			    .node = -1,
			    .pcie = { 16, 8 } },
		    far;
	auto_json json_object *sent = NULL;
	auto_struct(step_reply) heard = { 0 };

	counters_set(&own.counters, PORT_RX_BYTES, UINT64_MAX);
	counters_set(&own.counters, PORT_LANE_CORRECTIONS + 3, 0);
	sent = to_json(step_reply,
		       (&(struct step_reply){ .reading = &(struct port_reading){ own } }));
	from_json(step_reply, sent, &heard);
	far = port_from_peer(heard.reading, "node2", 1);
	assert_memory_equal(&far.counters, &own.counters, sizeof(own.counters));
	assert_true(far.speed == own.speed && far.up && far.fec == FEC_RS && far.node == -1);
	assert_near(pcie_capacity(far.pcie), pcie_capacity(own.pcie), 0);
	assert_false(port_is_same(&own, &far));
	assert_string_equal(port_title(&far).text, "eth0 at node2");
}
