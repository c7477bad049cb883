/* How a result of "pairs" or "accept" is spelt in JSON. */
#include "results/mesh.h"

/* clang-format off */
const char *const mesh_kind_names[MESH_KINDS] = { "pairs", "accept" };
const char *const mesh_outcome_names[MESH_OUTCOMES] = { "not_judged", "fail", "pass", "not_counted" };
const char *const direction_of_role[ROLE_COUNT] = { [ROLE_TX] = "out", [ROLE_RX] = "in" };

const char *const check_names[CHECK_COUNT] = {
	"delivery", "rate", "loss", "round_trip", "full_frames", "link_errors", "mtu", "link_speed" };

const char *const doubt_names[DOUBT_COUNT] = {
	NULL, "no_figure", "no_limit", "few_packets", "disturbed", "few_peers", "some_flows",
	"unconfirmed", "intermittent", "other_settings", "wrong_bytes" };

static const char *const grade_names[GRADE_COUNT] = { NULL, "good", "thin", "doubtful", "bad" },
	*const extent_names[EXTENT_COUNT] = { NULL, "unclear", "some_flows", "all_flows" },
	*const pair_blame_names[PAIR_BLAMES] = { "unknown", "host", "fabric" },
	*const bound_basis_names[BOUND_BASES] = { "given", "peers", "asked_rate", "line_rate", "default" };

SHAPE(mesh_heading,
	FIELD_ENUM(mesh_heading, kind, mesh_kind_names),
	FIELD_ENUM(mesh_heading, outcome, mesh_outcome_names), FIELD(mesh_heading, host));

static SHAPE(losses, FIELD(losses, packets), FIELD(losses, lost, AS("lost_packets")));

static SHAPE(pair_grade,
	FIELD_ENUM(pair_grade, check, check_names), FIELD_ENUM(pair_grade, grade, grade_names),
	FIELD(pair_grade, value), FIELD(pair_grade, limit), FIELD(pair_grade, repeated, ALWAYS),
	FIELD_ENUM(pair_grade, extent, extent_names), FIELD_ENUM(pair_grade, blame, pair_blame_names),
	FIELD_STRUCT(pair_grade, losses, losses, MERGED), FIELD(pair_grade, flows),
	FIELD(pair_grade, flows_hurt), FIELD(pair_grade, other_settings));

static SHAPE(pair_verdict,
	FIELD(pair_verdict, slow, ALWAYS), FIELD_LIST(pair_verdict, findings, pair_grade),
	FIELD_LIST(pair_verdict, recovered, pair_grade));

SHAPE(mesh_pair,
	FIELD(mesh_pair, from), FIELD(mesh_pair, to), FIELD(mesh_pair, variant),
	FIELD(mesh_pair, throughput_bps),
	FIELD(mesh_pair, sweep), FIELD_POINTER(mesh_pair, verdict, pair_verdict, MERGED),
	FIELD_STRUCT(mesh_pair, cell, cell, MERGED),
	FIELD_LIST(mesh_pair, light, trial, AS("light_trials")),
	FIELD_LIST(mesh_pair, one_flow, trial, AS("one_flow_trials")));

static SHAPE(mesh_rail,
	FIELD(mesh_rail, path), FIELD(mesh_rail, transport), FIELD(mesh_rail, variant));

static SHAPE(counter_rise, FIELD(counter_rise, name), FIELD(counter_rise, rise));

static SHAPE(mesh_port,
	FIELD(mesh_port, host), FIELD(mesh_port, path), FIELD(mesh_port, device),
	FIELD(mesh_port, rx_device), FIELD(mesh_port, mtu), FIELD(mesh_port, speed_bps),
	FIELD(mesh_port, physical), FIELD(mesh_port, link_errors),
	FIELD_LIST(mesh_port, counters, counter_rise));

static SHAPE(bound,
	FIELD(bound, limit), FIELD_ENUM(bound, basis, bound_basis_names, OTHERWISE(BOUND_BASES)),
	FIELD(bound, reference));

SHAPE(host_check,
	FIELD_ENUM(host_check, check, check_names), FIELD_ENUM(host_check, outcome, mesh_outcome_names),
	FIELD_ENUM(host_check, doubt, doubt_names, AS("reason")), FIELD(host_check, host),
	FIELD(host_check, path), FIELD(host_check, variant), FIELD(host_check, device),
	FIELD_ENUM(host_check, role, direction_of_role, AS("direction"), OTHERWISE(ROLE_COUNT)),
	FIELD_ENUM(host_check, measure, measure_names, OTHERWISE(MEASURE_NONE)),
	FIELD(host_check, value), FIELD_STRUCT(host_check, bound, bound, MERGED),
	FIELD_STRUCT(host_check, losses, losses, MERGED), FIELD(host_check, peers),
	FIELD(host_check, peers_bad), FIELD(host_check, peers_recovered),
	FIELD(host_check, settings), FIELD(host_check, usual_settings), FIELD(host_check, summary));

static SHAPE(absent_host, FIELD(absent_host, host), FIELD(absent_host, error));

static SHAPE(omitted_pair,
	FIELD(omitted_pair, from), FIELD(omitted_pair, to), FIELD(omitted_pair, error));

static SHAPE(skipped_variant,
	FIELD(skipped_variant, path), FIELD(skipped_variant, variant), FIELD(skipped_variant, reason));

static SHAPE(faulty_host,
	FIELD(faulty_host, host), FIELD(faulty_host, device), FIELD(faulty_host, path),
	FIELD(faulty_host, variant), FIELD(faulty_host, sends_bps), FIELD(faulty_host, receives_bps),
	FIELD(faulty_host, reference_bps), FIELD(faulty_host, flags, ALWAYS),
	FIELD(faulty_host, error), FIELD(faulty_host, notes),
	FIELD_LIST(faulty_host, checks, host_check));

static SHAPE(host_rates,
	FIELD(host_rates, host), FIELD(host_rates, path), FIELD(host_rates, sends_bps),
	FIELD(host_rates, receives_bps), FIELD(host_rates, incomplete));

SHAPE(mesh_result,
	FIELD_STRUCT(mesh_result, heading, mesh_heading, MERGED), FIELD(mesh_result, summary),
	FIELD(mesh_result, id), FIELD(mesh_result, kept_at),
	FIELD(mesh_result, name), FIELD(mesh_result, labels, ALWAYS),
	FIELD_TIME(mesh_result, started), FIELD_TIME(mesh_result, finished),
	FIELD(mesh_result, all_at_once), FIELD(mesh_result, duplex), FIELD(mesh_result, rounds, ALWAYS),
	FIELD(mesh_result, retest_rounds, ALWAYS), FIELD(mesh_result, hosts, ALWAYS),
	FIELD_LIST(mesh_result, absent, absent_host, ALWAYS),
	FIELD_LIST(mesh_result, omitted, omitted_pair, ALWAYS),
	FIELD_LIST(mesh_result, skipped, skipped_variant),
	FIELD_LIST(mesh_result, checks, host_check, ALWAYS),
	FIELD_LIST(mesh_result, faults, faulty_host, ALWAYS),
	FIELD_LIST(mesh_result, unexplained, mesh_pair, ALWAYS),
	FIELD_LIST(mesh_result, doubtful, mesh_pair, ALWAYS),
	FIELD_LIST(mesh_result, pairs, mesh_pair, ALWAYS), FIELD_LIST(mesh_result, rates, host_rates),
	FIELD_LIST(mesh_result, rails, mesh_rail, ALWAYS),
	FIELD_LIST(mesh_result, ports, mesh_port, ALWAYS),
	FIELD_LIST(mesh_result, facts, host_facts, AS("host_facts"), KEYED));
/* clang-format on */
