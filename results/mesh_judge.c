#include "results/mesh_judge.h"

#include "common/statistics.h"

/* With four hosts of which two are bad, only one pair in six is healthy. */
#define REFERENCE_QUANTILE 0.9

#define SHARE_OF_BAD_PAIRS 0.75

/* Loss that is in order, beyond a multiple of the others'. Senders at full rate cause their own. */
#define LOSS_FACTOR 3
#define LOSS_PACED 0.001
#define LOSS_UNPACED 0.005

/* How many times as long as a pair with unexplained loss a host's sound pairs must be measured. */
#define BURST_FACTOR 3

/* Threads that sleep wake late by varying amounts, and routes differ in length. */
#define RTT_FACTOR 2

#define NO_BOUND ((struct bound){ NAN, NAN, BOUND_BASES })

/* The pairs that were measured alike. A setting that is no option comes from a config file. */
struct like_pairs {
	const struct mesh_pair *first;
	size_t of_peers;           /* how many are without the host to accept */
	bool reached[PAIR_CHECKS]; /* one has shown that these settings can meet the limit */
};

typedef LIST_OF(struct like_pairs) like_pairs_list;

static bool are_alike(const struct mesh_pair *one, const struct mesh_pair *other)
{
	return identity_settings_match(&one->cell.identity, &other->cell.identity);
}

static struct like_pairs *provide_like(like_pairs_list *groups, const struct mesh_pair *pair)
{
	list_for_each(group, groups)
		if (are_alike(group->first, pair))
			return group;
	*list_append(groups) = (struct like_pairs){ .first = pair };
	return &groups->item[groups->count - 1];
}

static void find_usual_settings(struct judged_rail *rail, like_pairs_list *groups)
{
	size_t most = 0;

	list_for_each(pair, &rail->pairs)
		provide_like(groups, pair)->of_peers += !pair_has_host(pair, rail->terms->subject);
	list_for_each(group, groups) {
		if (group->of_peers > most)
			rail->usual = group->first;
		most = MAX(most, group->of_peers);
	}
}

/* What the best pairs reach with the usual settings, leaving out the host to accept. */
static double reference_of(const struct judged_rail *rail, enum check_id id, bool disturbed)
{
	auto_free double *values = must_calloc(rail->pairs.count, sizeof(double));
	size_t count = 0, place;

	list_for_each(pair, &rail->pairs)
		if (!pair_has_host(pair, rail->terms->subject) && !isnan(pair->grade[id].value) &&
		    are_alike(pair, rail->usual) && (disturbed || !pair->grade[id].disturbed))
			values[count++] = pair->grade[id].value;
	if (!count)
		return NAN;
	sort_numbers(values, count);
	place = (size_t)ceil(REFERENCE_QUANTILE * (double)(count - 1));
	return values[id == CHECK_RATE ? place : count - 1 - place];
}

/* The lower median of the other hosts' ports; NAN if none is known. */
static double usual_of_ports(const struct judged_rail *rail, size_t host, enum check_id id)
{
	auto_free double *values = must_calloc(rail->result->hosts.count, sizeof(double));
	size_t count = 0;

	for (size_t other = 0; other < rail->result->hosts.count; other++) {
		const struct mesh_port *port = mesh_port_of(rail->result, rail->index, other);

		values[count] = (double)(id == CHECK_MTU ? port->mtu : port->speed_bps);
		count += other != host && values[count] > 0;
	}
	sort_numbers(values, count);
	return count ? values[(count - 1) / 2] : NAN;
}

static double asked_rate(const struct judged_rail *rail)
{
	return rail->pairs.count ? pair_asked_rate(rail->pairs.item) : 0;
}

/* A virtual device reports a speed too, and does not keep to it. */
static double line_rate(const struct judged_rail *rail)
{
	const struct mesh_port *port =
		mesh_port_of(rail->result, rail->index, rail->terms->subject);

	return port->physical && port->speed_bps ? (double)port->speed_bps : NAN;
}

static struct bound rate_bound(const struct judged_rail *rail)
{
	double share = 1 - rail->terms->tolerance, peers = reference_of(rail, CHECK_RATE, false);
	double given = limits_get(&rail->terms->limits, LIMIT_THROUGHPUT), asked = asked_rate(rail);

	if (rail->terms->subject == NO_HOST && isnan(peers))
		peers = reference_of(rail, CHECK_RATE, true);
	if (!isnan(given))
		return (struct bound){ given, peers, BOUND_GIVEN };
	if (rail->terms->subject == NO_HOST)
		return (struct bound){ share * peers, peers, BOUND_PEERS };
	if (asked > 0 && !(asked > line_rate(rail)))
		return (struct bound){ share * asked, peers, BOUND_ASKED };
	if (!isnan(peers))
		return (struct bound){ share * peers, peers, BOUND_PEERS };
	return isnan(line_rate(rail))
		       ? NO_BOUND
		       : (struct bound){ share * line_rate(rail), NAN, BOUND_LINE_RATE };
}

static struct bound loss_bound(const struct judged_rail *rail)
{
	const struct limits *limits = &rail->terms->limits;
	double given = limits_get(limits, LIMIT_LOSS), peers = reference_of(rail, CHECK_LOSS, true);
	double limit = LOSS_FACTOR * fmax(peers, 0);

	if (mesh_is_reliable(rail->result->rails.item[rail->index].transport))
		given = fmin(given, limits_get(limits, LIMIT_RETRANSMITS));
	if (!isnan(given))
		return (struct bound){ given, peers, BOUND_GIVEN };
	/* Loss at a rate that the links can carry is not in order, even if all have it. */
	limit = asked_rate(rail) > 0 ? fmin(limit + LOSS_PACED, LOSS_UNPACED)
				     : fmin(limit + LOSS_UNPACED, 1);
	return (struct bound){ limit, peers, isnan(peers) ? BOUND_DEFAULT : BOUND_PEERS };
}

static struct bound rtt_bound(const struct judged_rail *rail)
{
	double given = limits_get(&rail->terms->limits, LIMIT_RTT),
	       peers = reference_of(rail, CHECK_RTT, true);

	if (!isnan(given))
		return (struct bound){ given, peers, BOUND_GIVEN };
	return isnan(peers) ? NO_BOUND
			    : (struct bound){ RTT_FACTOR * peers +
						      measure_table[MEASURE_RTT].cushion_asleep,
					      peers, BOUND_PEERS };
}

/* RDMA cuts its messages to an MTU of its own, which both ends agree on. */
static struct bound frame_bound(const struct judged_rail *rail)
{
	const struct transport_facts *transport =
		mesh_transport(rail->result->rails.item[rail->index].transport);
	double mtu = usual_of_ports(rail, rail->terms->subject, CHECK_MTU);

	return rail->terms->subject == NO_HOST || !transport || transport->uses_rdma || isnan(mtu)
		       ? NO_BOUND
		       : (struct bound){ mtu, mtu, BOUND_PEERS };
}

/* The size or the streams decide the rate, and at full rate what the sender itself loses. */
static bool depends_on_settings(const struct judged_rail *rail, enum check_id id)
{
	return rail_bound(rail, id)->basis == BOUND_PEERS &&
	       (id == CHECK_RATE || (id == CHECK_LOSS && !(asked_rate(rail) > 0)));
}

/* Settings that no peer has may also hide a fault, so they pass no host that is to be accepted. */
static void doubt_other_settings(struct judged_rail *rail, like_pairs_list *groups,
				 enum check_id id)
{
	list_for_each(pair, &rail->pairs)
		provide_like(groups, pair)->reached[id] |= grade_is_sound(pair->grade[id].grade);
	list_for_each(pair, &rail->pairs) {
		const struct like_pairs *group = provide_like(groups, pair);
		struct pair_grade *grade = &pair->grade[id];
		bool beyond = grade_is_beyond(grade->grade);

		grade->other_settings = !isnan(grade->value) && !are_alike(pair, rail->usual) &&
					(!group->of_peers || (beyond && !group->reached[id]));
		if (!grade->other_settings || !beyond || grade->extent == EXTENT_SOME)
			continue;
		grade->grade = grade->best.grade = GRADE_DOUBTFUL;
		grade->repeated = false;
	}
}

/* The limits follow from the pairs' values, so those are graded twice. */
static void grade_pairs(struct judged_rail *rail, like_pairs_list *groups)
{
	struct bound *bound = rail->result->rails.item[rail->index].bound;

	for_each_pair_check(id)
		bound[id] = NO_BOUND;
	if (!isnan(limits_get(&rail->terms->limits, LIMIT_RTT)))
		bound[CHECK_RTT].basis = BOUND_GIVEN;
	list_for_each(pair, &rail->pairs)
		pair_grade_all(pair, bound);
	if (rail->result->all_at_once)
		return;
	bound[CHECK_RATE] = rate_bound(rail);
	bound[CHECK_LOSS] = loss_bound(rail);
	bound[CHECK_RTT] = rtt_bound(rail);
	bound[CHECK_FULL_FRAMES] = frame_bound(rail);
	list_for_each(pair, &rail->pairs)
		pair_grade_all(pair, bound);
	for_each_pair_check(id)
		if (rail->usual && depends_on_settings(rail, id))
			doubt_other_settings(rail, groups, id);
}

struct host_check port_check(const struct judged_rail *rail, size_t host, enum check_id id)
{
	const struct mesh_port *port = mesh_port_of(rail->result, rail->index, host);
	struct host_check check = { .check = id, .measure = MEASURE_NONE, .bound = NO_BOUND };
	double given = limits_get(&rail->terms->limits, LIMIT_LINK_ERRORS), usual;
	uint64_t own = id == CHECK_MTU ? port->mtu : port->speed_bps;

	if (id == CHECK_LINK_ERRORS) {
		check.measure = MEASURE_LINK_ERRORS;
		check.value = port->link_errors;
		check.bound = (struct bound){ fmax(given, 0), NAN,
					      isnan(given) ? BOUND_DEFAULT : BOUND_GIVEN };
		check.outcome = check.value > check.bound.limit ? MESH_FAIL : MESH_PASS;
	} else {
		usual = usual_of_ports(rail, host, id);
		check.value = own ? (double)own : NAN;
		check.bound = isnan(usual) ? NO_BOUND : (struct bound){ usual, usual, BOUND_PEERS };
		check.outcome = check.value < usual ? MESH_FAIL : MESH_PASS;
	}
	if (isnan(check.value) || isnan(check.bound.limit))
		check.outcome =
			check.bound.basis == BOUND_GIVEN ? MESH_NOT_JUDGED : MESH_NOT_COUNTED;
	check.doubt = check.outcome == MESH_NOT_JUDGED ? DOUBT_NO_FIGURE : DOUBT_NONE;
	return check;
}

static bool is_better(const struct best_flows *one, const struct best_flows *other,
		      enum check_id id)
{
	if (one->grade != other->grade && (one->grade == GRADE_GOOD || other->grade == GRADE_GOOD))
		return one->grade == GRADE_GOOD;
	return isnan(other->value) ||
	       (id == CHECK_RATE ? one->value > other->value : one->value < other->value);
}

static void count_pair(struct side *side, const struct pair_grade *grade, const struct bound *bound)
{
	const struct best_flows *best = &grade->best;

	side->measured += !isnan(grade->value) || grade->grade != GRADE_NONE;
	side->graded += grade->grade != GRADE_NONE;
	side->sound += grade_is_sound(best->grade);
	side->good += best->grade == GRADE_GOOD;
	side->marginal += grade->check == CHECK_RATE && best->grade == GRADE_GOOD &&
			  best->value < (bound->limit + bound->reference) / 2;
	side->beyond += grade_is_beyond(grade->grade);
	side->bad += grade->grade == GRADE_BAD;
	side->disturbed += grade_is_beyond(grade->grade) && grade->disturbed;
	side->uneven += grade->extent == EXTENT_SOME ||
			(grade->extent == EXTENT_UNCLEAR && grade->repeated);
	side->recovered += grade_has_recovered(grade);
	side->other_settings += grade->other_settings;
	side->has_bad_routes |= grade->extent == EXTENT_SOME;
	side->rechecked |= grade_is_sound(best->grade) && grade->rechecked;
	if (is_better(best, &side->best, grade->check))
		side->best = *best;
	losses_add(&side->all, grade->losses);
	side->sound_packets += grade_is_sound(best->grade) ? best->losses.packets : 0;
	if (best->grade != GRADE_BAD)
		losses_add(&side->pool, best->losses);
}

/* It came and went, or came again on any flows. Near the limit, chance does that too. */
static bool may_be_bursts(const struct pair_grade *grade)
{
	return grade->check == CHECK_LOSS &&
	       losses_grade(grade->losses, 2 * grade->limit) == GRADE_BAD && !grade->disturbed &&
	       grade->extent != EXTENT_SOME && (grade->rechecked || grade->repeated);
}

static void count_witness(struct side *side, const struct pair_grade *grade)
{
	bool against = grade->grade == GRADE_BAD && grade->extent != EXTENT_SOME;

	side->witnesses +=
		against || grade_is_sound(grade->best.grade) || grade->extent == EXTENT_SOME;
	side->against += against;
	side->lapses += grade->lapsed;
	side->wrong_bytes |= grade->wrong_bytes;
	side->confirmed += against && grade->repeated && grade->extent != EXTENT_UNCLEAR;
	if (may_be_bursts(grade) &&
	    (!side->unexplained_packets || grade->losses.packets < side->unexplained_packets))
		side->unexplained_packets = grade->losses.packets;
}

/* One pair that only just reaches its rate does not outweigh many that do not. */
static void settle(const struct judged_rail *rail, size_t host, struct side *side, enum check_id id)
{
	bool subject = host == rail->terms->subject;
	bool good = side->good > (subject ? 0 : side->marginal) ||
		    side->good > (1 - SHARE_OF_BAD_PAIRS) * side->graded ||
		    losses_grade(side->pool, rail_bound(rail, id)->limit) == GRADE_GOOD;
	/* Too few packets to show the limit may still show that the others' loss is not the host's.
	 */
	bool spared = side->bad && side->best.grade == GRADE_THIN &&
		      losses_grade(side->best.losses, losses_ratio(side->all) / 2) == GRADE_GOOD;

	good |= spared && !subject;
	side->too_brief = subject && (side->lapses || !side->has_bad_routes) &&
			  side->sound_packets < BURST_FACTOR * side->unexplained_packets;
	/* A host that stalls lengthens its round trips, and no flag need show that. */
	side->was_bad = id != CHECK_RTT && side->recovered >= FEWEST_WITNESSES &&
			side->recovered >= SHARE_OF_BAD_PAIRS * side->graded;
	/* Its fault may have begun after its good pair was measured. */
	side->cleared =
		good && !side->was_bad &&
		!(subject && (side->too_brief || side_has_lapsed(side) || side->wrong_bytes)) &&
		(!subject || !side->bad || side->rechecked || id >= CHECK_RTT);
	side->convicted = !good && !spared && side->confirmed >= FEWEST_WITNESSES &&
			  side->against >= SHARE_OF_BAD_PAIRS * side->witnesses;
}

static void judge_hosts(struct judged_rail *rail, enum check_id id)
{
	for (size_t host = 0; host < rail->result->hosts.count; host++)
		for_each_role(role)
			rail->hosts[host].side[role][id].best.value = NAN;
	list_for_each(pair, &rail->pairs)
		for_each_role(role)
			count_pair(side_of(rail, pair, role, id), &pair->grade[id],
				   rail_bound(rail, id));
	list_for_each(pair, &rail->pairs)
		for_each_role(role)
			if (side_of(rail, pair, role_opposite(role), id)->sound)
				count_witness(side_of(rail, pair, role, id), &pair->grade[id]);
	for (size_t host = 0; host < rail->result->hosts.count; host++)
		for_each_role(role)
			settle(rail, host, &rail->hosts[host].side[role][id], id);
}

/* One fault has many symptoms: loss lowers the rate, and a low rate fills queues. */
static bool has_faulty_end(const struct judged_rail *rail, const struct mesh_pair *pair)
{
	for_each_role(role) {
		for_each_pair_check(id)
			if (side_of(rail, pair, role, id)->convicted)
				return true;
		if (port_check(rail, pair->host[role], CHECK_LINK_ERRORS).outcome == MESH_FAIL)
			return true;
	}
	return false;
}

static void blame_pair(const struct judged_rail *rail, struct mesh_pair *pair)
{
	for_each_pair_check(id) {
		struct pair_grade *grade = &pair->grade[id];
		bool between = side_of(rail, pair, ROLE_TX, id)->cleared &&
			       side_of(rail, pair, ROLE_RX, id)->cleared;

		if (!grade_is_beyond(grade->grade))
			continue;
		if (grade->extent != EXTENT_SOME && has_faulty_end(rail, pair))
			grade->blame = PAIR_BLAME_HOST;
		else if (grade->extent == EXTENT_SOME || (between && grade->repeated))
			grade->blame = PAIR_BLAME_FABRIC;
	}
}

struct judged_rail rail_judge(struct mesh_result *result, const struct mesh_terms *terms,
			      size_t index)
{
	struct judged_rail rail = { result, terms, index,
				    .hosts = must_calloc(result->hosts.count,
							 sizeof(struct host_sides)) };
	like_pairs_list groups = { 0 };

	list_for_each(pair, &result->pairs)
		if (pair->rail == index && !rail.pairs.count++)
			rail.pairs.item = pair;
	find_usual_settings(&rail, &groups);
	grade_pairs(&rail, &groups);
	free(groups.item);
	if (result->all_at_once)
		return rail;
	for_each_pair_check(id)
		judge_hosts(&rail, id);
	list_for_each(pair, &rail.pairs)
		blame_pair(&rail, pair);
	return rail;
}

void judged_rail_free(struct judged_rail *rail)
{
	free(rail->hosts);
}
