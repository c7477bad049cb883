/* When "warmwire check" blames this host, and so may have it drained. */
#include "cli/health.h"
#include "tests/unit/unit.h"

static const struct open_regressions no_regressions;

static enum health_level level_of(const struct daemon_status *status,
				  const struct open_regressions *regressions)
{
	struct health health = { 0 };

	health_judge(&health, status, regressions);
	assert_int_equal(health.findings.item[0].level, health.level);
	free(health.findings.item);
	return health.level;
}

/* Its message misleads, since only the fields may count. */
static struct path_status failed_to(char *peer, enum role end)
{
	return (struct path_status){ .name = (char *)"ring",
				     .peer = peer,
				     .peer_up = TRISTATE_YES,
				     .error = (char *)(end == ROLE_RX ? "tx: broken"
								      : "rx at b: broken"),
				     .failure = { .kind = FAILURE_REPORTED, .end = end },
				     .tx.device = (char *)"eth0" };
}

TEST(a_host_is_blamed_only_if_it_fails_to_each_of_several_peers)
{
	char b[] = "b", c[] = "c";
	struct path_status paths[] = { failed_to(NULL, ROLE_RX), failed_to(c, ROLE_COUNT) };
	struct daemon_status status = { .paths = { 1, paths } };

	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
	paths[0] = failed_to(b, ROLE_TX);
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	status.paths.count = 2;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
	paths[1].peer_up = TRISTATE_NO;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	paths[1] = failed_to(c, ROLE_RX);
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	paths[1] = (struct path_status){ .name = paths[0].name, .peer = c };
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
}

TEST(warm_traffic_that_arrives_clears_a_host_and_a_link_that_is_down_does_not)
{
	char b[] = "b", c[] = "c";
	struct path_status paths[] = { failed_to(b, ROLE_TX), failed_to(c, ROLE_TX) };
	struct served_status served = { .path = paths[0].name, .use = SERVED_WARM };
	struct port_status port = { .port.device = "eth0", .netns = b };
	struct daemon_status status = { .paths = { 2, paths },
					.served = { 1, &served },
					.ports = { 1, &port } };

	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
	served.received_bytes = 1;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	port.netns = NULL;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
}

TEST(a_regression_is_critical_once_it_has_lasted_and_is_not_one_peers)
{
	char first[] = "1", second[] = "2", b[] = "b", c[] = "c";
	struct open_regression two[] = { { .sweep = first, .first_sweep = first },
					 { .peer = c, .sweep = second, .first_sweep = first } };
	struct open_regressions regressions = { .all = { 1, two } };
	const struct daemon_status status = { 0 };

	assert_int_equal(level_of(&status, &regressions), HEALTH_WARNING);
	two[0].sweep = second;
	assert_int_equal(level_of(&status, &regressions), HEALTH_CRITICAL);
	two[0].peer = b;
	assert_int_equal(level_of(&status, &regressions), HEALTH_WARNING);
	regressions.all.count = 2;
	assert_int_equal(level_of(&status, &regressions), HEALTH_CRITICAL);
	two[0].imported = two[1].imported = true;
	assert_int_equal(level_of(&status, &regressions), HEALTH_OK);
	regressions.error = "no store";
	assert_int_equal(level_of(&status, &regressions), HEALTH_WARNING);
}

TEST(findings_come_once_and_the_worst_first)
{
	struct health health = { 0 };

	health_add(&health, HEALTH_WARNING, NULL, "a");
	health_add(&health, HEALTH_WARNING, NULL, "b");
	health_add(&health, HEALTH_CRITICAL, "eth0", "c");
	health_add(&health, HEALTH_WARNING, NULL, "a");
	assert_int_equal(health.findings.count, 3);
	assert_string_equal(health.findings.item[0].message, "eth0: c");
	assert_string_equal(health.findings.item[2].message, "b");
	free(health.findings.item);
}
