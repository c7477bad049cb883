#include "results/mesh_retests.h"

/* Each is twice as long as the one before, until the counts of the flows tell. */
#define MOST_RETESTS 3

/* Of a rail on which no pair is sound, more are not measured twice. */
#define FEW_PAIRS 12

#define NO_RETEST ((struct retest){ .kind = TRIAL_KINDS })

/* How many of a host's pairs have been chosen so far. */
struct chosen {
	unsigned int pairs[ROLE_COUNT][PAIR_CHECKS];
};

struct planner {
	const struct judged_rail *rail;
	struct chosen *hosts;
	bool any_sound[PAIR_CHECKS];
};

static struct retest up_to(const struct mesh_pair *pair, enum trial_kind kind, unsigned int most,
			   bool longer)
{
	unsigned int done = pair->retests[kind];

	return done < most ? (struct retest){ .kind = kind, .stretch = longer ? 2U << done : 1 }
			   : NO_RETEST;
}

/* Of a pair that is beyond a limit. It is @pressing if a host's outcome depends on it. */
static struct retest to_confirm(const struct judged_rail *rail, const struct mesh_pair *pair,
				enum check_id id, bool pressing)
{
	const struct pair_grade *grade = &pair->grade[id];
	bool unclear = grade->extent == EXTENT_UNCLEAR;
	/* A host that is busy now will be so at a third try. */
	unsigned int most = grade->disturbed ? 1 : 2;

	if (grade->other_settings)
		return NO_RETEST;
	if (id == CHECK_DELIVERY && unclear)
		return up_to(pair, TRIAL_ONE_FLOW, 1, false);
	if (id == CHECK_LOSS && pressing && !grade->disturbed && (unclear || !grade->repeated))
		return up_to(pair, TRIAL_LOAD, MOST_RETESTS, true);
	/* A flow on a bad route may lose nothing in a first trial, and then blurs the second. */
	if (id == CHECK_LOSS && unclear && pair_has_host(pair, rail->terms->subject))
		return up_to(pair, TRIAL_LOAD, most, true);
	if (grade->grade == GRADE_BAD && grade->repeated)
		return NO_RETEST;
	if (id == CHECK_RTT && rail_bound(rail, id)->basis != BOUND_GIVEN)
		return up_to(pair, TRIAL_LIGHT, 2, false);
	return up_to(pair, TRIAL_LOAD, most, id == CHECK_LOSS);
}

/* As many of a suspect's pairs as it takes to convict it, and one more if they have not. */
static unsigned int pairs_to_retest(const struct side *side)
{
	return FEWEST_WITNESSES + (side->confirmed || side->uneven);
}

/* A bad host of a thousand has a thousand bad pairs, of which a few will do. */
static struct retest among_all(struct planner *planner, const struct mesh_pair *pair,
			       enum check_id id)
{
	const struct judged_rail *rail = planner->rail;
	bool suspect = false, chosen = false;

	for_each_role(role) {
		if (!side_is_open(side_of(rail, pair, role, id)) ||
		    !side_of(rail, pair, role_opposite(role), id)->sound)
			continue;
		suspect = true;
		chosen |= planner->hosts[pair->host[role]].pairs[role][id]++ <
			  pairs_to_retest(side_of(rail, pair, role, id));
	}
	if (suspect ? !chosen : !planner->any_sound[id] && rail->pairs.count > FEW_PAIRS)
		return NO_RETEST;
	return to_confirm(rail, pair, id, suspect);
}

/* Of the host to accept: its sound pairs must show that, and that they still are. */
static struct retest to_clear(struct planner *planner, const struct mesh_pair *pair, enum role role,
			      enum check_id id)
{
	const struct side *side = side_of(planner->rail, pair, role, id);
	const struct pair_grade *grade = &pair->grade[id];

	if (!side_is_open(side) || id >= CHECK_RTT ||
	    !(grade_is_sound(grade->best.grade) || grade->extent == EXTENT_SOME))
		return NO_RETEST;
	if (!side->good || side->too_brief)
		return up_to(pair, TRIAL_LOAD, MOST_RETESTS, true);
	if (grade->best.grade != GRADE_GOOD || planner->hosts[pair->host[role]].pairs[role][id]++)
		return NO_RETEST;
	return up_to(pair, TRIAL_LOAD, 2, false);
}

static bool needs_light_trials(const struct judged_rail *rail, enum role role)
{
	const struct side *side = rail->hosts[rail->terms->subject].side[role];

	return (side_is_open(&side[CHECK_FULL_FRAMES]) &&
		!isnan(rail_bound(rail, CHECK_FULL_FRAMES)->limit)) ||
	       (side_is_open(&side[CHECK_RTT]) &&
		side[CHECK_RTT].graded < MAX(side[CHECK_RTT].measured, 1) &&
		rail_bound(rail, CHECK_RTT)->basis != BOUND_GIVEN);
}

static bool has_tried_light(const struct judged_rail *rail, enum role role)
{
	list_for_each(pair, &rail->pairs)
		if (pair->host[role] == rail->terms->subject && pair->retests[TRIAL_LIGHT])
			return true;
	return false;
}

/* One pair each way is enough if full frames pass. If not, the peers must show that theirs do. */
static struct retest for_frames(struct planner *planner, const struct mesh_pair *pair)
{
	const struct judged_rail *rail = planner->rail;
	size_t subject = rail->terms->subject;

	if (pair->grade[CHECK_DELIVERY].grade != GRADE_GOOD ||
	    port_check(rail, subject, CHECK_MTU).outcome == MESH_FAIL)
		return NO_RETEST;
	for_each_role(role) {
		if (!needs_light_trials(rail, role) || pair->host[role_opposite(role)] == subject)
			continue;
		if (has_tried_light(rail, role) ||
		    (pair->host[role] == subject &&
		     !planner->hosts[subject].pairs[role][CHECK_FULL_FRAMES]++)) {
			struct retest light = up_to(pair, TRIAL_LIGHT, 1, false);

			light.urgency = URGENCY_NEEDED;
			return light;
		}
	}
	return NO_RETEST;
}

static bool has_failed(const struct mesh_pair *pair)
{
	const struct trials *trials = &pair->cell.trials;

	return trials->count && trials->item[trials->count - 1].error;
}

static bool is_cut_off(const struct judged_rail *rail)
{
	const struct host_sides *host = &rail->hosts[rail->terms->subject];

	return host->side[ROLE_TX][CHECK_DELIVERY].convicted ||
	       host->side[ROLE_RX][CHECK_DELIVERY].convicted;
}

/* The peers' own pairs are only retested on the side, unless the outcome needs them. */
static struct retest for_subject(struct planner *planner, const struct mesh_pair *pair,
				 enum check_id id)
{
	const struct judged_rail *rail = planner->rail;
	enum role role = pair->host[ROLE_TX] == rail->terms->subject ? ROLE_TX : ROLE_RX;
	bool own = pair_has_host(pair, rail->terms->subject);
	const struct side *side = side_of(rail, pair, role, id);
	bool pressing = own && side_is_open(side) && !side->good;
	struct retest retest = NO_RETEST;

	if (id == CHECK_FULL_FRAMES)
		return for_frames(planner, pair);
	/* A trial that fails takes as long as its timeouts. */
	if (has_failed(pair) && (!pressing || is_cut_off(rail)))
		return NO_RETEST;
	if (grade_is_beyond(pair->grade[id].grade) && pair->grade[id].blame != PAIR_BLAME_HOST)
		retest = to_confirm(rail, pair, id, pressing);
	if (own && retest.kind == TRIAL_KINDS) {
		retest = to_clear(planner, pair, role, id);
		pressing = true;
	}
	if (own)
		retest.urgency = pressing ? URGENCY_NEEDED : URGENCY_WANTED;
	return retest;
}

/* A round trip that is long at full rate is only followed up for a host that has no short one. */
static bool may_be_delayed(const struct judged_rail *rail, const struct mesh_pair *pair)
{
	const struct pair_grade *grade = &pair->grade[CHECK_RTT];

	return grade->value > grade->limit &&
	       (side_is_open(side_of(rail, pair, ROLE_TX, CHECK_RTT)) ||
		side_is_open(side_of(rail, pair, ROLE_RX, CHECK_RTT)));
}

static struct retest for_check(struct planner *planner, const struct mesh_pair *pair,
			       enum check_id id)
{
	struct retest retest;

	if (planner->rail->terms->subject != NO_HOST)
		return for_subject(planner, pair, id);
	if (grade_is_beyond(pair->grade[id].grade)
		    ? pair->grade[id].blame == PAIR_BLAME_HOST
		    : id != CHECK_RTT || !may_be_delayed(planner->rail, pair))
		return NO_RETEST;
	retest = among_all(planner, pair, id);
	retest.urgency = URGENCY_NEEDED;
	return retest;
}

void rail_plan_retests(const struct judged_rail *rail, retest_list *retests)
{
	auto_free struct chosen *hosts = must_calloc(rail->result->hosts.count, sizeof(*hosts));
	struct planner planner = { .rail = rail, .hosts = hosts };

	list_for_each(pair, &rail->pairs)
		for_each_pair_check(id)
			planner.any_sound[id] |= grade_is_sound(pair->grade[id].best.grade);
	list_for_each(pair, &rail->pairs) {
		struct retest first = NO_RETEST;

		for_each_pair_check(id) {
			struct retest retest = for_check(&planner, pair, id);

			if (retest.kind == TRIAL_KINDS)
				continue;
			if (first.kind == TRIAL_KINDS || retest.urgency > first.urgency ||
			    (retest.urgency == first.urgency && retest.kind == first.kind &&
			     retest.stretch > first.stretch))
				first = retest;
		}
		first.pair = (size_t)(pair - rail->result->pairs.item);
		if (first.kind != TRIAL_KINDS)
			*list_append(retests) = first;
	}
}
