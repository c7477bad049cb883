/* Turns judged rails into a result's checks, faults and outcome. */
#include "common/statistics.h"
#include "results/mesh_judge.h"

#define MOST_NOTES 8

static enum measure_id measure_of(const struct judged_rail *rail, enum check_id id)
{
	if (id == CHECK_RATE)
		return MEASURE_THROUGHPUT;
	if (id == CHECK_LOSS)
		return mesh_is_reliable(rail->result->rails.item[rail->index].transport)
			       ? MEASURE_RETRANSMITS
			       : MEASURE_LOSS;
	return id == CHECK_RTT && rail_bound(rail, id)->basis == BOUND_GIVEN ? MEASURE_RTT
									     : MEASURE_NONE;
}

static enum doubt doubt_of(const struct side *side, enum check_id id)
{
	if (!side->measured)
		return DOUBT_NO_FIGURE;
	if (!side->graded)
		return DOUBT_NO_LIMIT;
	if (side->wrong_bytes)
		return DOUBT_WRONG_BYTES;
	if (side->was_bad || side_has_lapsed(side) || (side->too_brief && side->good))
		return DOUBT_INTERMITTENT;
	if (side->disturbed && !side->bad)
		return DOUBT_DISTURBED;
	if (side->bad && !side->sound && side->witnesses < FEWEST_WITNESSES && !side->disturbed)
		return DOUBT_FEW_PEERS;
	if (side->uneven)
		return DOUBT_SOME_FLOWS;
	if (side->disturbed)
		return DOUBT_DISTURBED;
	return id == CHECK_LOSS && !side->bad && !side->good ? DOUBT_FEW_PACKETS
							     : DOUBT_UNCONFIRMED;
}

/* Some transports and devices have no such figure, however well they work. */
static bool is_uncounted(const struct judged_rail *rail, const struct side *sides, enum check_id id)
{
	if (id == CHECK_FULL_FRAMES)
		return isnan(rail_bound(rail, id)->limit);
	return (id == CHECK_LOSS || id == CHECK_RTT) && sides[CHECK_RATE].measured &&
	       !sides[id].measured && rail_bound(rail, id)->basis != BOUND_GIVEN;
}

/* The counts that clear a host, or else all of them. */
static struct losses losses_shown(const struct side *side, double limit)
{
	if (!side->cleared)
		return side->all;
	return losses_grade(side->pool, limit) == GRADE_GOOD ? side->pool : side->best.losses;
}

static bool is_incomparable(const struct judged_rail *rail, size_t host, const struct side *side)
{
	return side->measured && side->other_settings == side->measured &&
	       (host == rail->terms->subject || side_is_open(side));
}

static char *settings_of(const struct mesh_pair *pair)
{
	auto_text struct text name = { 0 };

	identity_name_settings(&pair->cell.identity, &name);
	return must_strdup(text_string(&name));
}

static void name_settings(const struct judged_rail *rail, size_t host, struct host_check *check)
{
	check->usual_settings = settings_of(rail->usual);
	list_for_each(pair, &rail->pairs)
		if (pair->host[check->role] == host && pair->grade[check->check].other_settings &&
		    !check->settings)
			check->settings = settings_of(pair);
}

static struct host_check side_check(const struct judged_rail *rail, size_t host, enum role role,
				    enum check_id id)
{
	const struct side *sides = rail->hosts[host].side[role], *side = &sides[id];
	struct host_check check = { .check = id,
				    .measure = measure_of(rail, id),
				    .variant = rail->result->rails.item[rail->index].variant,
				    .value = side->best.value,
				    .bound = *rail_bound(rail, id),
				    .losses = NO_LOSSES,
				    .peers = side->measured,
				    .peers_bad = side->beyond,
				    .peers_recovered = side->recovered };

	if (id == CHECK_LOSS && side->measured) {
		check.losses = losses_shown(side, check.bound.limit);
		check.value = losses_ratio(check.losses);
	}
	if (is_incomparable(rail, host, side))
		check.doubt = DOUBT_OTHER_SETTINGS;
	else if (side->convicted || side->cleared)
		check.outcome = side->convicted ? MESH_FAIL : MESH_PASS;
	else if (is_uncounted(rail, sides, id))
		check.outcome = MESH_NOT_COUNTED;
	else
		check.doubt = doubt_of(side, id);
	return check;
}

static void add_check(struct host_checks *checks, const struct mesh_port *port, enum role role,
		      struct host_check check)
{
	check.host = port->host;
	check.path = port->path;
	check.device = role == ROLE_RX && port->rx_device ? port->rx_device : port->device;
	check.role = role;
	if (check.check >= PAIR_CHECKS)
		check.losses = NO_LOSSES;
	struct_copy(host_check, list_append(checks), &check);
}

/* Ports may differ in a fleet. A limit on the rate takes the place of that on the speed. */
static struct host_checks checks_of(const struct judged_rail *rail, size_t host)
{
	const struct mesh_port *port = mesh_port_of(rail->result, rail->index, host);
	bool subject = host == rail->terms->subject;
	struct host_checks checks = { 0 };

	for_each_pair_check(id)
		for_each_role(role)
			if (!subject || !rail->terms->spared[role])
				add_check(&checks, port, role, side_check(rail, host, role, id));
	if (!rail->result->rails.item[rail->index].leads)
		return checks;
	add_check(&checks, port, ROLE_COUNT, port_check(rail, host, CHECK_LINK_ERRORS));
	if (subject)
		add_check(&checks, port, ROLE_COUNT, port_check(rail, host, CHECK_MTU));
	if (subject && rail_bound(rail, CHECK_RATE)->basis != BOUND_GIVEN)
		add_check(&checks, port, ROLE_COUNT, port_check(rail, host, CHECK_SPEED));
	return checks;
}

static double median_rate(const struct judged_rail *rail, size_t host, enum role role)
{
	const struct side *side = rail->hosts[host].side[role];
	auto_free double *rates = must_calloc(rail->pairs.count, sizeof(double));
	size_t count = 0;

	list_for_each(pair, &rail->pairs)
		if (pair->host[role] == host)
			rates[count++] = fmax(pair->grade[CHECK_RATE].value, 0);
	return side[CHECK_RATE].convicted || side[CHECK_DELIVERY].convicted
		       ? median_of(rates, count)
		       : NAN;
}

/* The cause may be in the host, and not the link. Each is told by the first pair that has it. */
static void take_evidence(struct faulty_host *fault, const struct cell *cell, uint64_t *told)
{
	if (cell->error)
		string_set(&fault->error, cell->error);
	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if (cell->flags & 1U << flag)
			names_add_once(&fault->flags, flag_table[flag].name);
	list_for_each(note, &cell->notes) {
		if (!(*told >> note->cause & 1) && fault->notes.count < MOST_NOTES)
			names_add_once(&fault->notes, note->text);
		*told |= UINT64_C(1) << note->cause;
	}
}

/* Takes over @failed. */
static void add_fault(const struct judged_rail *rail, size_t host, struct host_checks failed)
{
	struct faulty_host *fault = list_append(&rail->result->faults);
	uint64_t told = 0;

	*fault = (struct faulty_host){
		.host = string_copy(failed.item->host),
		.device = string_copy(failed.item->device),
		.path = string_copy(failed.item->path),
		.variant = string_copy(failed.item->variant),
		.sends_bps = median_rate(rail, host, ROLE_TX),
		.receives_bps = median_rate(rail, host, ROLE_RX),
		.reference_bps = rail_bound(rail, CHECK_RATE)->reference,
		.checks = failed,
	};
	list_for_each(pair, &rail->pairs)
		if (pair_has_host(pair, host) && pair->verdict->findings.count)
			take_evidence(fault, &pair->cell, &told);
}

/* Among all hosts, a doubt is listed with its pairs, unless none of them shows it. */
static bool is_listed(const struct host_check *check)
{
	if (check->doubt == DOUBT_OTHER_SETTINGS || check->doubt == DOUBT_INTERMITTENT)
		return true;
	return check->bound.basis == BOUND_GIVEN &&
	       (check->doubt == DOUBT_NO_FIGURE || check->doubt == DOUBT_FEW_PACKETS);
}

static bool has_pairs(const struct judged_rail *rail, size_t host)
{
	return rail->hosts[host].side[ROLE_TX][CHECK_DELIVERY].measured ||
	       rail->hosts[host].side[ROLE_RX][CHECK_DELIVERY].measured;
}

static void conclude_host(const struct judged_rail *rail, size_t host)
{
	struct host_checks checks = checks_of(rail, host), failed = { 0 };
	size_t subject = rail->terms->subject;

	list_for_each(check, &checks) {
		if (check->doubt == DOUBT_OTHER_SETTINGS)
			name_settings(rail, host, check);
		if (check->outcome == MESH_FAIL)
			struct_copy(host_check, list_append(&failed), check);
		if (host == subject || (subject == NO_HOST && is_listed(check)))
			struct_copy(host_check, list_append(&rail->result->checks), check);
	}
	list_release(&checks, host_check_free);
	if (failed.count)
		add_fault(rail, host, failed);
}

static void give_verdict(struct mesh_pair *pair)
{
	pair->verdict = must_calloc(1, sizeof(*pair->verdict));
	pair->verdict->slow = grade_is_beyond(pair->grade[CHECK_DELIVERY].grade) ||
			      grade_is_beyond(pair->grade[CHECK_RATE].grade);
	for_each_pair_check(id) {
		struct pair_grade finding = pair->grade[id];

		if (id != CHECK_LOSS)
			finding.losses = NO_LOSSES;
		if (grade_is_beyond(finding.grade))
			*list_append(&pair->verdict->findings) = finding;
		if (grade_has_recovered(&finding))
			*list_append(&pair->verdict->recovered) =
				(struct pair_grade){ .check = id,
						     .value = finding.worst.value,
						     .limit = finding.limit,
						     .losses = finding.worst.losses };
	}
}

/* NULL for one that is sound, or that a host's fault explains. */
static struct mesh_pairs *list_for(struct mesh_result *result, const struct mesh_pair *pair)
{
	struct mesh_pairs *list = NULL;

	for_each_pair_check(id) {
		const struct pair_grade *grade = &pair->grade[id];

		if (!grade_is_beyond(grade->grade) || grade->blame == PAIR_BLAME_HOST)
			continue;
		if (finding_stands(grade))
			return &result->unexplained;
		list = &result->doubtful;
	}
	return list;
}

static void conclude_pair(struct mesh_result *result, struct mesh_pair *pair)
{
	struct mesh_pairs *list = list_for(result, pair);

	cell_summarise(&pair->cell);
	pair->throughput_bps = pair->grade[CHECK_RATE].value;
	if (isnan(pair->throughput_bps) && pair->cell.status < STATUS_INVALID && !pair->cell.error)
		pair->throughput_bps = 0;
	list_for_each(trial, &pair->cell.trials) {
		if (!trial->counts)
			continue;
		free(trial->counts->flows.item);
		trial->counts->flows = (struct flow_losses){ 0 };
	}
	if (!result->all_at_once)
		give_verdict(pair);
	if (list)
		struct_copy(mesh_pair, list_append(list), pair);
}

/* A sum that lacks a part would pass for a slow host, so it is marked. */
static void add_rates(const struct judged_rail *rail, size_t host)
{
	const struct mesh_port *port = mesh_port_of(rail->result, rail->index, host);
	struct host_rates rates = { string_copy(port->host), string_copy(port->path), NAN, NAN,
				    rail->result->omitted.count };

	list_for_each(pair, &rail->pairs) {
		double *sum = pair->host[ROLE_TX] == host ? &rates.sends_bps : &rates.receives_bps;

		if (!pair_has_host(pair, host))
			continue;
		if (pair->cell.error)
			rates.incomplete = true;
		else
			*sum = fmax(*sum, 0) + fmax(pair->throughput_bps, 0);
	}
	*list_append(&rail->result->rates) = rates;
}

static bool is_absent(const struct mesh_result *result, size_t host)
{
	list_for_each(absent, &result->absent)
		if (string_equal(absent->host, result->hosts.name[host]))
			return true;
	return false;
}

/* A host that leads its trials both ways, and lacks the rail, is asked for it by nobody. */
static void add_unmeasured(const struct judged_rail *rail, size_t host)
{
	for_each_role(role)
		add_check(&rail->result->checks, mesh_port_of(rail->result, rail->index, host),
			  role, side_check(rail, host, role, CHECK_DELIVERY));
}

static void conclude_rail(struct mesh_result *result, const struct mesh_terms *terms, size_t index)
{
	auto_judged_rail struct judged_rail rail = rail_judge(result, terms, index);

	list_for_each(pair, &rail.pairs)
		conclude_pair(result, pair);
	for (size_t host = 0; host < result->hosts.count; host++) {
		if (is_absent(result, host))
			continue;
		if (result->all_at_once)
			add_rates(&rail, host);
		else if (has_pairs(&rail, host) || host == terms->subject)
			conclude_host(&rail, host);
		else if (terms->subject == NO_HOST && rail.pairs.count && !result->omitted.count)
			add_unmeasured(&rail, host);
	}
}

static enum mesh_outcome outcome_of_subject(const struct mesh_result *result)
{
	enum mesh_outcome outcome = result->checks.count ? MESH_PASS : MESH_NOT_JUDGED;

	list_for_each(check, &result->checks) {
		if (check->outcome == MESH_FAIL)
			return MESH_FAIL;
		if (check->outcome == MESH_NOT_JUDGED)
			outcome = MESH_NOT_JUDGED;
	}
	return outcome;
}

static enum mesh_outcome outcome_of_all(const struct mesh_result *result)
{
	if (result->faults.count || result->unexplained.count)
		return MESH_FAIL;
	return result->absent.count || result->omitted.count || result->doubtful.count ||
			       result->checks.count || !result->pairs.count
		       ? MESH_NOT_JUDGED
		       : MESH_PASS;
}

void mesh_conclude(struct mesh_result *result, const struct mesh_terms *terms)
{
	mesh_gather(result);
	for (size_t rail = 0; rail < result->rails.count; rail++)
		conclude_rail(result, terms, rail);
	result->heading.outcome =
		terms->subject == NO_HOST ? outcome_of_all(result) : outcome_of_subject(result);
}
