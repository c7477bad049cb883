/* When "warmwire check" blames this host, and so may have it drained. */
#include "cli/health.h"
#include "cli/incident_text.h"
#include "common/clock.h"
#include "tests/unit/unit.h"
#include "watch/finding.h"

#define NOW (1772332800 * SECOND) /* 2026-03-01 02:40:00 UTC */

static const struct open_regressions no_regressions;

static enum health_level level_of(const struct daemon_status *status,
				  const struct open_regressions *regressions)
{
	struct health health = { .now = NOW };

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

/* One that has gone on for ten minutes. */
static struct incident lasting(enum incident_kind kind, enum blame blame, double value)
{
	return (struct incident){ .kind = kind,
				  .subject.device = (char *)"eth0",
				  .began = NOW - 10 * MINUTE,
				  .last_seen = NOW,
				  .seconds = 600,
				  .value = value,
				  .blame = blame,
				  .summary = (char *)"bad" };
}

static enum health_level level_with(struct incident incident)
{
	return level_of(&(struct daemon_status){ .incidents = { 1, &incident } }, &no_regressions);
}

TEST(every_incident_warns_and_few_are_critical_however_large)
{
	for (enum incident_kind kind = 0; kind <= INCIDENT_KINDS; kind++)
		for (enum blame blame = 0; blame < BLAME_COUNT; blame++) {
			bool damage = kind == INCIDENT_LINK_ERRORS || kind == INCIDENT_LINK_FLAP;
			bool ours = (damage && blame == BLAME_LINK) ||
				    (kind == INCIDENT_REGRESSED && blame == BLAME_HOST);

			assert_int_equal(level_with(lasting(kind, blame, 1e9)),
					 ours ? HEALTH_CRITICAL : HEALTH_WARNING);
		}
}

TEST(a_port_is_critical_only_for_a_fault_that_is_heavy_has_lasted_and_goes_on)
{
	struct incident burst = lasting(INCIDENT_LINK_ERRORS, BLAME_LINK, 1e9), over = burst;
	struct incident imported = lasting(INCIDENT_REGRESSED, BLAME_UNKNOWN, 1);

	burst.seconds = 5;
	over.last_seen = NOW - 3 * MINUTE;
	imported.imported = true;
	assert_int_equal(level_with(burst), HEALTH_WARNING);
	assert_int_equal(level_with(over), HEALTH_WARNING);
	assert_int_equal(level_with(imported), HEALTH_OK);
	assert_int_equal(level_with(lasting(INCIDENT_LINK_ERRORS, BLAME_LINK, 50)), HEALTH_WARNING);
	assert_int_equal(level_with(lasting(INCIDENT_LINK_FLAP, BLAME_LINK, 2)), HEALTH_WARNING);
	assert_int_equal(level_with(lasting(INCIDENT_LINK_FLAP, BLAME_LINK, 3)), HEALTH_CRITICAL);
}

TEST(an_outage_is_told_once_with_its_start_and_its_path_decides_the_level)
{
	char b[] = "b";
	struct path_status path = failed_to(NULL, ROLE_TX);
	struct incident down = lasting(INCIDENT_DOWN, BLAME_HOST, 600);
	struct daemon_status status = { .paths = { 1, &path }, .incidents = { 1, &down } };
	struct health health = { .now = NOW };

	down.subject.path = path.name;
	health_judge(&health, &status, &no_regressions);
	assert_int_equal(health.level, HEALTH_CRITICAL);
	assert_int_equal(health.findings.count, 1);
	assert_string_equal(
		health.findings.item[0].message,
		"ring: down since 2026-03-01 02:30:00 UTC (10 min ago): bad; blame: host");
	free(health.findings.item);
	path.peer = down.subject.peer = b;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	/* A pause leaves it open, and the path without an error. */
	path.peer = down.subject.peer = path.error = NULL;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
}

TEST(a_span_is_given_in_the_units_that_suit_it)
{
	assert_string_equal(span_text(NOW, NOW + 100 * SECOND).text, "100 s");
	assert_string_equal(span_text(NOW, NOW + 119 * MINUTE).text, "119 min");
	assert_string_equal(span_text(NOW, NOW + 312 * MINUTE).text, "5 h 12 min");
	assert_string_equal(span_text(NOW, NOW + 76 * HOUR).text, "3 d 4 h");
	assert_string_equal(span_text(NOW, NOW - MINUTE).text, "0 s");
}

TEST(trouble_that_has_come_back_is_expected_for_longer)
{
	struct incident down = lasting(INCIDENT_DOWN, BLAME_UNKNOWN, 600);

	down.ended = NOW;
	down.outcome = OUTCOME_RECOVERED;
	down.episodes = 1;
	assert_true(incident_may_return(&down, NOW + 29 * SECOND));
	assert_false(incident_may_return(&down, NOW + 31 * SECOND));
	down.episodes = 11;
	down.seconds = 200;
	assert_true(incident_may_return(&down, NOW + 119 * SECOND));
	assert_false(incident_may_return(&down, NOW + 121 * SECOND));
	down.episodes = 2;
	assert_false(incident_may_return(&down, NOW + REJOIN_WITHIN));
	down.outcome = OUTCOME_ACCEPTED;
	assert_false(incident_may_return(&down, NOW));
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

TEST(a_host_whose_paths_are_all_cut_by_the_fabric_is_not_blamed)
{
	char b[] = "b", c[] = "c";
	struct path_status paths[] = { failed_to(b, ROLE_TX), failed_to(c, ROLE_TX) };
	struct fault_place leaf = { .kind = FAULT_SWITCH };
	struct fault fault = { .place.kind = FAULT_CABLE };
	struct incident down = { .subject = { paths[0].name, b }, .faults = { 1, &fault } };
	struct daemon_status status = { .paths = { 2, paths }, .incidents = { 1, &down } };

	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
	fault.alternatives = (typeof(fault.alternatives)){ 1, &leaf };
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	fault = (struct fault){ .place.kind = FAULT_LINK };
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	fault.ended = NOW;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
}

TEST(stalled_paths_are_not_critical_before_the_fleet_can_have_said_why)
{
	char b[] = "b", c[] = "c";
	struct path_status paths[] = { failed_to(b, ROLE_COUNT), failed_to(c, ROLE_COUNT) };
	struct incident down[] = { { .subject = { paths[0].name, b }, .detected = NOW - SECOND },
				   { .subject = { paths[0].name, c }, .detected = NOW - SECOND } };
	struct daemon_status status = { .paths = { 2, paths }, .incidents = { 2, down } };

	paths[0].failure.kind = paths[1].failure.kind = FAILURE_STALL;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_WARNING);
	down[0].detected = NOW - MINUTE;
	assert_int_equal(level_of(&status, &no_regressions), HEALTH_CRITICAL);
}
