/*
 * Takes the suspect that gains most, again and again while one gains more than its penalty. Then
 * tries to do without each, which also finds its rivals.
 */
#include "fabric/explain.h"

#include <math.h>

#define MOST_FAULTS 48
#define MOST_RIVALS 8

/* Beside the logarithm of the number of suspects. */
#define PENALTY 10

/* One account of the counts rules out another if it is this much likelier. */
#define DECISIVE 6

/* A link that is this many times as bad as the rest of its switch has a fault of its own. */
#define FAR_WORSE 8

/* Faults that begin within so many seconds may have one cause. */
#define AT_ONCE 4

/* Cables that lose more may all be dead, and differ only in how far their counts lag. */
#define HEAVY_RATE 0.1

/* Flows looked at: about a second's work, after which what has been found is the answer. */
#define MOST_WORK 2e6

struct standing {
	double bound;        /* on its gain */
	double fitted_at;    /* the bound when it was last fitted... */
	double gain;         /* ...and what it gained then, less its penalty */
	bool tested, barred; /* for hurting its flows alike; from being taken */
};

struct choice {
	size_t suspect;
	struct trouble trouble;
};

struct choices {
	size_t count;
	struct choice item[MOST_FAULTS];
};

struct search {
	const struct survey *survey;
	const struct suspects *suspects;
	struct flow_counts *counts;
	struct standing *standings;
	double *costs; /* of each flow */
	struct choices chosen;
	flow_set witnesses;
	double work;
};

/* Of suspects with the same flows, the narrowest is named and the others are its alternatives. */
static double penalty_of(const struct search *search, size_t number)
{
	const struct suspect *suspect = &search->suspects->item[number];
	double penalty = PENALTY + log((double)search->suspects->count);

	if (suspect->kind == FAULT_CABLE)
		return penalty + (suspect->detail == PATH_SIDES ? 0.6 : 0.5);
	return penalty + (suspect->kind == FAULT_SWITCH);
}

static struct trouble fit(struct search *search, size_t suspect)
{
	const flow_set *flows = &search->suspects->item[suspect].flows;

	search->work += (double)flows->count;
	return trouble_fit(search->counts, flows, &search->witnesses);
}

static void account_for(struct search *search, const struct choice *choice, double sign)
{
	list_for_each(number, &search->suspects->item[choice->suspect].flows) {
		struct flow_count *count = &search->counts->item[*number];

		count->explained +=
			sign * choice->trouble.rate * trials_during(count, &choice->trouble);
		if (count->explained < 1e-9 * count->trials)
			count->explained = 0;
	}
}

static void take(struct search *search, struct choice choice)
{
	search->chosen.item[search->chosen.count++] = choice;
	search->standings[choice.suspect].barred = true;
	account_for(search, &choice, 1);
}

/* The first becomes the last when it is taken again, so that each gets its turn. */
static struct choice release(struct search *search, size_t index)
{
	struct choice *item = search->chosen.item, choice = item[index];

	memmove(item + index, item + index + 1, (--search->chosen.count - index) * sizeof(*item));
	search->standings[choice.suspect].barred = false;
	account_for(search, &choice, -1);
	return choice;
}

static bool routes_are_known(const struct search *search)
{
	double balance = 0;

	list_for_each(number, &search->witnesses)
		if (search->counts->item[*number].hits > 0)
			balance += search->survey->flows.item[*number].complete ? 1 : -1;
	return balance > 0;
}

/*
 * A fault hurts every flow that crosses it. If only some of the witnesses of the last fit suffer,
 * it lies elsewhere on their routes. Where those are unknown, the suspect must rule that out.
 */
static bool hurts_alike(struct search *search, struct trouble trouble)
{
	double limit = trouble.witnessed + (routes_are_known(search) ? DECISIVE : -DECISIVE);

	for (int step = 0; step < 6 && (!step || trouble.rate < 2); step++) {
		double share = 0.5;

		search->work += (double)search->witnesses.count;
		if (gain_if_some(search->counts, &search->witnesses, &trouble, &share) > limit)
			return false;
		trouble.rate *= step < 2 ? 2 : 4;
	}
	return true;
}

static void update_bounds(struct search *search)
{
	for (size_t i = 0; i < search->counts->count; i++) {
		const struct flow_count *count = &search->counts->item[i];

		search->costs[i] = count->hits > 0 ? unexplained_cost(search->counts, count) : 0;
	}
	for (size_t i = 0; i < search->suspects->count; i++) {
		const flow_set *flows = &search->suspects->item[i].flows;
		double bound = 0;

		list_for_each(number, flows)
			bound += search->costs[*number];
		search->standings[i].bound = bound;
		search->work += (double)flows->count / 100;
	}
}

/* Its gain less its penalty, or something no more than @wanted if it cannot exceed that. */
static double net_gain(struct search *search, size_t suspect, double wanted)
{
	struct standing *standing = &search->standings[suspect];
	struct trouble trouble;

	if (standing->barred || standing->bound - PENALTY <= wanted)
		return -INFINITY;
	if (fabs(standing->bound - standing->fitted_at) < 1e-6 &&
	    (standing->tested || standing->gain <= wanted))
		return standing->gain;
	if (search->work > MOST_WORK)
		return -INFINITY;
	trouble = fit(search, suspect);
	standing->fitted_at = standing->bound;
	standing->gain = trouble.gain - penalty_of(search, suspect);
	standing->tested = standing->gain > wanted;
	if (standing->tested && !hurts_alike(search, trouble))
		standing->gain = -INFINITY;
	return standing->gain;
}

static int by_falling_bound(const void *a, const void *b, void *standings)
{
	double first = ((struct standing *)standings)[*(const size_t *)a].bound;
	double second = ((struct standing *)standings)[*(const size_t *)b].bound;

	return (first < second) - (first > second);
}

/* Returns what it has gained, which is 0 if no suspect is worth its penalty. */
static double take_best(struct search *search)
{
	LIST_OF(size_t) order = { 0 };
	size_t best = 0;
	double most = 0;

	if (search->chosen.count == MOST_FAULTS || search->work > MOST_WORK)
		return 0;
	update_bounds(search);
	for (size_t i = 0; i < search->suspects->count; i++)
		if (search->standings[i].bound > PENALTY)
			*list_append(&order) = i;
	if (order.count)
		qsort_r(order.item, order.count, sizeof(size_t), by_falling_bound,
			search->standings);
	list_for_each(suspect, &order) {
		double gain = net_gain(search, *suspect, most);

		if (gain > most) {
			most = gain;
			best = *suspect;
		}
	}
	free(order.item);
	if (most > 0)
		take(search, (struct choice){ best, fit(search, best) });
	return most;
}

static void take_all(struct search *search)
{
	double background;

	do {
		background = search->counts->background;
		while (take_best(search) > 0)
			;
		flow_counts_fit_background(search->counts);
	} while (search->counts->background < 0.8 * background);
}

/* Drops the first choice if the others make it needless, or if a few new ones do better. */
static void reconsider_first(struct search *search)
{
	struct choice choice = release(search, 0);
	size_t others = search->chosen.count;
	double kept, replaced = 0, gain = 1;

	choice.trouble = fit(search, choice.suspect);
	kept = choice.trouble.gain - penalty_of(search, choice.suspect);
	search->standings[choice.suspect].barred = true;
	for (int tries = 0; tries < 4 && gain > 0; tries++) {
		gain = take_best(search);
		replaced += gain;
	}
	search->standings[choice.suspect].barred = false;
	if (replaced > kept)
		return;
	while (search->chosen.count > others)
		release(search, others);
	take(search, choice);
}

/* Whether @cable leads to @leaf, which hurts the flows of other ports too. */
static bool shares_leaf(const struct search *search, const struct suspect *cable,
			const struct suspect *leaf)
{
	const struct surveyed_path *path = path_of(search->survey, cable->flows.item[0]);

	if (path->leaf[side_at(path, cable->subject)] != leaf->subject)
		return false;
	list_for_each(number, &leaf->flows)
		if (search->counts->item[*number].hits > 0 &&
		    side_at(path_of(search->survey, *number), cable->subject) == PATH_SIDES)
			return true;
	return false;
}

static bool began_with(const struct search *search, const struct choice *choice,
		       const struct suspect *whole)
{
	struct trouble trouble = { 0 };

	trouble_time(&trouble, search->counts, &whole->flows);
	return fabs(trouble.began_ago - choice->trouble.began_ago) < AT_ONCE;
}

static bool is_part_of(const struct search *search, const struct choice *choice,
		       const struct suspect *whole)
{
	const struct suspect *part = &search->suspects->item[choice->suspect];

	if (part->kind == FAULT_CABLE)
		return choice->trouble.rate > HEAVY_RATE && shares_leaf(search, part, whole) &&
		       began_with(search, choice, whole);
	if (part->kind != FAULT_LINK)
		return part == whole;
	return part->subject == whole->subject ||
	       search->survey->addresses.item[part->detail].node == whole->subject;
}

static bool nearly_all_are_hit(const struct search *search, const flow_set *flows)
{
	double balance = 0;

	list_for_each(number, flows) {
		const struct flow_count *count = &search->counts->item[*number];

		if (count->trials > 0)
			balance += count->hits > 0 ? 1 : -19.0 * count->flows;
	}
	return balance > 0;
}

/*
 * Some hosts' counts lag by seconds, so the links and cables of a dead switch can seem to lose at
 * different rates. They are one fault if the switch spares no flow, and none of them is far worse.
 */
static void unite_parts(struct search *search, size_t number)
{
	const struct suspect *whole = &search->suspects->item[number];
	struct choices parts = { 0 };
	bool is_part[MOST_FAULTS] = { 0 };
	struct trouble trouble;
	double worst = 0;

	for (size_t i = 0; i < search->chosen.count; i++)
		parts.count += is_part[i] = is_part_of(search, &search->chosen.item[i], whole);
	if (parts.count < 2 || !nearly_all_are_hit(search, &whole->flows))
		return;
	parts.count = 0;
	for (size_t i = search->chosen.count; i--;) {
		if (is_part[i]) {
			worst = fmax(worst, search->chosen.item[i].trouble.rate);
			parts.item[parts.count++] = release(search, i);
		}
	}
	trouble = fit(search, number);
	if (trouble.gain > penalty_of(search, number) && FAR_WORSE * trouble.rate > worst)
		take(search, (struct choice){ number, trouble });
	else
		while (parts.count)
			take(search, parts.item[--parts.count]);
}

static void find_rivals(struct search *search, struct explanation *explanation, double gain)
{
	double wanted = gain - DECISIVE;

	update_bounds(search);
	for (size_t i = 0; i < search->suspects->count; i++) {
		const struct suspect *rival = &search->suspects->item[i];
		bool known = suspects_coincide(rival, explanation->suspect);

		list_for_each(other, &explanation->rivals)
			known |= suspects_coincide(rival, other);
		if (!known && explanation->rivals.count <= MOST_RIVALS &&
		    net_gain(search, i, wanted) > wanted)
			*list_append(&explanation->rivals) = *rival;
	}
}

/* More counts will not tell apart suspects that have the same flows. */
static bool may_yet_be_told_apart(const struct explanation *explanation)
{
	list_for_each(rival, &explanation->rivals)
		if (rival->flows.count != explanation->suspect->flows.count)
			return true;
	return false;
}

static void conclude_first(struct search *search, explanation_list *found)
{
	struct choice choice = release(search, 0);
	struct explanation it = { .suspect = &search->suspects->item[choice.suspect],
				  .trouble = fit(search, choice.suspect) };
	double penalty = penalty_of(search, choice.suspect);

	list_for_each(number, &search->witnesses)
		*list_append(&it.witnesses) = *number;
	find_rivals(search, &it, it.trouble.gain - penalty);
	take(search, choice);
	if (it.trouble.gain < (may_yet_be_told_apart(&it) ? 2 * penalty : penalty) ||
	    !trouble_lasts(&it.trouble)) {
		explanation_free(&it);
		return;
	}
	/* Without the time to look for rivals, no place is sure. */
	if (it.rivals.count > MOST_RIVALS || search->work > MOST_WORK) {
		it.suspect = NULL;
		it.rivals.count = 0;
	}
	*list_append(found) = it;
}

/* Trouble that spares no flow clears no place. */
static bool is_everywhere(const struct search *search)
{
	size_t spared = 0, all = 0;

	list_for_each(count, search->counts) {
		all += count->trials > 0;
		spared += count->trials > 0 && !count->explained;
	}
	return search->chosen.count == MOST_FAULTS ||
	       (search->chosen.count > 2 && spared < all / 50 + 1);
}

static const struct surveyed_port *port_behind_silence(const struct search *search,
						       const struct choice *choice)
{
	const struct suspect *suspect = &search->suspects->item[choice->suspect];

	if (suspect->kind != FAULT_CABLE)
		return NULL;
	list_for_each(number, &suspect->flows)
		if (search->survey->flows.item[*number].complete)
			return NULL;
	return &search->survey->ports.item[suspect->subject];
}

static bool are_alike(const struct trouble *a, const struct trouble *b)
{
	double least = fmin(a->rate, b->rate);

	return fabs(a->began_ago - b->began_ago) < AT_ONCE &&
	       (least > HEAVY_RATE || fmax(a->rate, b->rate) < 2 * least);
}

/* Cables of several hosts that fail at once, and alike, more likely share a silent switch. */
static bool has_twin(const struct search *search, const struct choice *choice)
{
	const struct surveyed_port *port = port_behind_silence(search, choice);

	for (size_t i = 0; port && i < search->chosen.count; i++) {
		const struct choice *other = &search->chosen.item[i];
		const struct surveyed_port *its = port_behind_silence(search, other);

		if (its && its->host != port->host && are_alike(&choice->trouble, &other->trouble))
			return true;
	}
	return false;
}

/* Leaves to explain_the_rest() what is only a part of some wider trouble. */
static void release_parts(struct search *search)
{
	double prevailing = prevailing_rate(search->counts);
	bool everywhere = is_everywhere(search), part[MOST_FAULTS] = { 0 };

	for (size_t i = 0; i < search->chosen.count; i++) {
		const struct choice *choice = &search->chosen.item[i];

		part[i] = everywhere || has_twin(search, choice) ||
			  !exceeds(search->counts, &search->suspects->item[choice->suspect].flows,
				   LEAST_RATIO * prevailing);
	}
	for (size_t i = search->chosen.count; i--;)
		if (part[i])
			release(search, i);
}

void explain(const struct survey *survey, const struct suspects *suspects,
	     struct flow_counts *counts, explanation_list *found)
{
	auto_free struct standing *standings = must_calloc(suspects->count + 1, sizeof(*standings));
	auto_free double *costs = must_calloc(counts->count + 1, sizeof(*costs));
	auto_free unsigned int *witnesses = must_calloc(counts->count + 1, sizeof(*witnesses));
	struct search search = { .survey = survey,
				 .suspects = suspects,
				 .counts = counts,
				 .standings = standings,
				 .costs = costs,
				 .witnesses.item = witnesses };

	take_all(&search);
	for (size_t turns = search.chosen.count; turns && search.work < MOST_WORK / 2; turns--)
		reconsider_first(&search);
	take_all(&search);
	for (size_t i = 0; i < suspects->count; i++)
		if (suspects->item[i].kind == FAULT_SWITCH)
			unite_parts(&search, i);
	release_parts(&search);
	search.work = 0;
	for (size_t turns = search.chosen.count; turns; turns--)
		conclude_first(&search, found);
}

void explanation_free(struct explanation *explanation)
{
	free(explanation->witnesses.item);
	free(explanation->rivals.item);
}
