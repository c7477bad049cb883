/* A result of "accept" as a case for each check, and one of "pairs" as a case for each pair. */
#include "report/mesh.h"
#include "results/mesh_grade.h"

static const enum junit_result results[MESH_OUTCOMES] = { [MESH_NOT_JUDGED] = JUNIT_ERROR,
							  [MESH_FAIL] = JUNIT_FAILURE,
							  [MESH_PASS] = JUNIT_PASSED,
							  [MESH_NOT_COUNTED] = JUNIT_SKIPPED };

static void add_case(struct junit_suite *suite, const char *group, const char *name,
		     enum mesh_outcome outcome, const char *text)
{
	junit_case(suite, &(struct junit_case){ .group = group,
						.name = name,
						.result = results[outcome],
						.type = mesh_outcome_names[outcome],
						.message = text,
						.output = text });
}

static void add_check(struct junit_suite *suite, const struct host_check *check)
{
	auto_text struct text group = { 0 }, name = { 0 };

	text_addf(&group, "%s.%s", or_empty(check->host),
		  rail_title(check->path, check->variant).text);
	text_addf(&name, "%s%s%s", check_title(check), *check_direction(check) ? " " : "",
		  check_direction(check));
	add_case(suite, group.data, name.data, check->outcome, check->summary);
}

static enum mesh_outcome outcome_of(const struct mesh_pair *pair)
{
	if (!pair->verdict)
		return pair->throughput_bps > 0 ? MESH_PASS : MESH_FAIL;
	list_for_each(finding, &pair->verdict->findings)
		if (finding_stands(finding) || finding->blame == PAIR_BLAME_HOST)
			return MESH_FAIL;
	if (pair->verdict->findings.count)
		return MESH_NOT_JUDGED;
	return pair->verdict->slow ? MESH_FAIL : MESH_PASS;
}

static void add_pair(struct junit_suite *suite, const struct mesh_pair *pair)
{
	auto_text struct text name = { 0 }, text = { 0 };

	text_addf(&name, "%s to %s", or_empty(pair->from), or_empty(pair->to));
	if (outcome_of(pair) == MESH_PASS)
		text_add(&text, check_figure(CHECK_RATE, pair->throughput_bps).text);
	else
		pair_describe(pair, &text);
	if (pair_has_recovered(pair)) {
		text_add(&text, "\n");
		pair_describe_recovery(pair, &text);
	}
	add_case(suite, pair_rail_title(pair).text, name.data, outcome_of(pair), text.data);
}

static void add_pairs(struct junit_suite *suite, const struct mesh_result *result)
{
	list_for_each(fault, &result->faults)
		list_for_each(check, &fault->checks)
			add_check(suite, check);
	list_for_each(absent, &result->absent)
		add_case(suite, absent->host, "takes part", MESH_NOT_JUDGED, absent->error);
	list_for_each(pair, &result->omitted) {
		auto_text struct text name = { 0 };

		text_addf(&name, "%s to %s", or_empty(pair->from), pair->to ? pair->to : "all");
		add_case(suite, "declined", name.data, MESH_NOT_JUDGED, pair->error);
	}
	list_for_each(pair, &result->pairs)
		add_pair(suite, pair);
}

static void add_property(struct junit_suite *suite, const char *owner, const char *what,
			 const char *value)
{
	auto_text struct text name = { 0 };

	text_addf(&name, "%s.%s", owner, what);
	junit_property(suite, name.data, value);
}

static void add_hardware(struct junit_suite *suite, const struct mesh_result *result)
{
	auto_text struct text owner = { 0 };

	list_for_each(host, &result->facts) {
		list_for_each(port, &host->ports) {
			text_clear(&owner);
			text_addf(&owner, "%s.%s", or_empty(host->peer),
				  or_empty(port->name.device));
			add_property(suite, owner.data, "driver", port->driver);
			add_property(suite, owner.data, "firmware", port->firmware);
			text_add(&owner, ".module");
			list_for_each(fact, &port->module)
				add_property(suite, owner.data, fact->name, fact->value);
		}
	}
	list_for_each(port, &result->ports) {
		text_clear(&owner);
		text_addf(&owner, "%s.%s.rose", or_empty(port->host), or_empty(port->device));
		list_for_each(counter, &port->counters)
			add_property(suite, owner.data, or_empty(counter->name),
				     check_figure(CHECK_LINK_ERRORS, (double)counter->rise).text);
	}
}

void report_mesh_junit(struct text *document, const struct mesh_result *result)
{
	const struct mesh_heading *heading = &result->heading;
	struct junit_suite suite = { .name = result->name ? result->name
							  : mesh_kind_names[heading->kind],
				     .host = heading->host,
				     .started = result->started };

	junit_property(&suite, "id", result->id);
	list_for_each(label, &result->labels)
		add_property(&suite, "label", label->name, label->value);
	if (result->summary)
		add_case(&suite, heading->host ?: mesh_kind_names[heading->kind], "outcome",
			 heading->outcome, result->summary);
	list_for_each(check, &result->checks)
		add_check(&suite, check);
	list_for_each(skipped, &result->skipped)
		add_case(&suite, "skipped", rail_title(skipped->path, skipped->variant).text,
			 MESH_NOT_COUNTED, skipped->reason);
	if (heading->kind == MESH_ACCEPT)
		add_hardware(&suite, result);
	else
		add_pairs(&suite, result);
	junit_add_suite(document, &suite);
}
