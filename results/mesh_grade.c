#include "results/mesh_grade.h"

#include "common/statistics.h"

/* Of the normal distribution, for 95% and 99.9% on one side. */
#define LIKELY 1.645
#define CERTAIN 3.09

#define BEST_SHARE 0.25 /* of the flows */
#define NEARLY_ALL 0.75
#define PLAIN_LOSS 10 /* packets: steady loss does not give so many, and then none */

/* Threads that wait so much for a CPU may hold an echo for several of the scheduler's slices. */
#define BUSY_WAIT 0.05
#define SCHEDULING_DELAY 10e-3

#define FLAGS_OF_NO_LINK (1U << FLAG_NOT_CROSSED | 1U << FLAG_OVER_LINE_RATE)

/* Of the mean of a Poisson count, after Wilson and Hilferty. A negative @z gives the lower one. */
static double confidence_bound(double count, double z)
{
	double shape = z > 0 ? count + 1 : count;

	return shape > 0 ? shape * pow(fmax(1 - 1 / (9 * shape) + z / (3 * sqrt(shape)), 0), 3) : 0;
}

enum grade losses_grade(struct losses losses, double limit)
{
	double allowed = limit * losses.packets;

	if (!(losses.packets > 0) || isnan(limit))
		return GRADE_NONE;
	if (limit == 0)
		return losses.lost > 0 ? GRADE_BAD : GRADE_GOOD;
	if (losses.lost <= allowed)
		return confidence_bound(losses.lost, LIKELY) <= allowed ? GRADE_GOOD : GRADE_THIN;
	return confidence_bound(losses.lost, -CERTAIN) > allowed ? GRADE_BAD : GRADE_DOUBTFUL;
}

double packets_to_show(double limit)
{
	return ceil(confidence_bound(0, LIKELY) / limit);
}

static bool is_broken(const struct trial *trial)
{
	return trial->error || trial_has(trial, FLAG_CORRUPT) ||
	       trial_has(trial, FLAG_WRONG_LINK_SPEED) ||
	       !(trial_measure(trial, MEASURE_THROUGHPUT) > 0);
}

static bool has_figures(const struct trial *trial)
{
	return !is_broken(trial) && !(trial->flags & FLAGS_OF_NO_LINK);
}

/* Whether it may count against a link. Few messages blur only a rate. */
static bool is_valid(const struct trial *trial, enum check_id id)
{
	unsigned int excused = id == CHECK_RATE ? 0 : 1U << FLAG_FEW_MESSAGES;

	return has_figures(trial) && !(trial->flags & FLAGS_OF_HOST & ~excused);
}

static const struct trial *last_of(const struct trials *trials)
{
	return &trials->item[trials->count - 1];
}

static bool is_reliable(const struct mesh_pair *pair)
{
	return mesh_is_reliable(pair->cell.identity.key.transport);
}

static unsigned int flows_of(const struct mesh_pair *pair)
{
	return (unsigned int)MIN(identity_number(&pair->cell.identity, "flows"), MAX_FLOWS);
}

static size_t count_broken(const struct trials *trials)
{
	size_t count = 0;

	list_for_each(trial, trials)
		count += is_broken(trial);
	return count;
}

static void note_bad_trial(struct pair_grade *grade, double value, struct losses losses)
{
	if (!grade->worst.seen ||
	    (grade->check == CHECK_RATE ? value < grade->worst.value : value > grade->worst.value))
		grade->worst = (struct bad_trial){ true, value, losses };
}

/* The last trial decides, but for wrong bytes, which no retest excuses. */
static void grade_delivery(const struct mesh_pair *pair, struct pair_grade *grade)
{
	const struct trials *trials = &pair->cell.trials;

	grade->wrong_bytes = pair_had_wrong_bytes(pair);
	if (!grade->wrong_bytes && !is_broken(last_of(trials))) {
		grade->grade = has_figures(last_of(trials)) ? GRADE_GOOD : GRADE_DOUBTFUL;
		grade->rechecked = trials->count > 1;
		grade->lapsed = count_broken(trials) > 0;
		if (grade->lapsed)
			note_bad_trial(grade, NAN, NO_LOSSES);
		return;
	}
	grade->grade = GRADE_BAD;
	grade->repeated = count_broken(trials) + count_broken(&pair->one_flow) > 1;
	if (grade->wrong_bytes || !is_reliable(pair) || flows_of(pair) < 2)
		return;
	if (!pair->one_flow.count) {
		grade->extent = EXTENT_UNCLEAR;
	} else if (is_broken(last_of(&pair->one_flow))) {
		grade->extent = EXTENT_ALL;
	} else {
		grade->extent = EXTENT_SOME;
		grade->best.grade = GRADE_GOOD;
		grade->rechecked = true;
	}
}

/* What the receiving host dropped is not the link's. */
static struct losses losses_of(const struct trial *trial, bool reliable)
{
	const struct trial_counts *counts = trial->counts;
	double resent = trial_measure(trial, MEASURE_RETRANSMITS);
	uint64_t in_host;

	if (!counts || (reliable && isnan(resent)))
		return (struct losses){ 0 };
	if (reliable)
		return (struct losses){ (double)counts->sent_packets,
					round(resent * (double)counts->sent_packets) };
	in_host = counts->drops[DROP_SOCKET] + counts->drops[DROP_RING];
	return (struct losses){ (double)counts->sent_messages,
				(double)(counts->lost_messages -
					 MIN(in_host, counts->lost_messages)) };
}

/*
 * Adds a trial's losses to those of its flows, and returns whether they are known. The flows' own
 * counts only say how the loss is shared, for they include what losses_of() leaves out.
 */
static bool share_out(const struct trial *trial, struct losses total, struct losses *flow,
		      unsigned int flows)
{
	const struct flow_loss *counted = trial->counts && trial->counts->flows.count == flows
						  ? trial->counts->flows.item
						  : NULL;
	double lost = 0;

	for (unsigned int i = 0; counted && i < flows; i++)
		lost += (double)counted[i].lost;
	for (unsigned int i = 0; i < flows; i++) {
		const struct flow_loss *own = counted && lost > 0 ? &counted[i] : NULL;

		flow[i].packets += own ? (double)own->sent : total.packets / flows;
		flow[i].lost += own ? total.lost * (double)own->lost / lost : 0;
	}
	return lost > 0 || !(total.lost > 0);
}

static double worst_of_the_best(const struct losses *flow, unsigned int flows)
{
	auto_free double *ratios = must_calloc(flows, sizeof(double));

	for (unsigned int i = 0; i < flows; i++)
		ratios[i] = fmin(losses_ratio(flow[i]), 1);
	sort_numbers(ratios, flows);
	return ratios[(size_t)(BEST_SHARE * (flows - 1))];
}

/* Whether @best has lost less than its share of what it and @rest have lost. */
static bool loses_less(struct losses best, struct losses rest)
{
	double lost = best.lost + rest.lost, share = best.packets / (best.packets + rest.packets);

	return lost * share - best.lost > CERTAIN * sqrt(lost * share * (1 - share));
}

/* A bad route goes on losing. A burst takes whichever flows are sending. */
static bool has_healed(struct losses before, struct losses last)
{
	return !(last.lost > 0) && before.lost >= PLAIN_LOSS &&
	       losses_ratio(before) * last.packets >= PLAIN_LOSS;
}

/*
 * The best flows are chosen by the trials before the last, and judged by the last, which took the
 * same routes. So neither luck nor a burst can make a flow pass for one that avoids the fault.
 */
static void weigh_flows(struct pair_grade *grade, const struct losses *before,
			const struct losses *last)
{
	double threshold = worst_of_the_best(before, grade->flows);
	struct losses best = { 0 }, rest = { 0 };
	enum grade of_best;

	for (unsigned int i = 0; i < grade->flows; i++) {
		losses_add(losses_ratio(before[i]) <= threshold ? &best : &rest, last[i]);
		grade->flows_hurt += before[i].lost + last[i].lost > 0;
		grade->lapsed |= has_healed(before[i], last[i]);
	}
	of_best = losses_grade(best, grade->limit);
	if (of_best == GRADE_BAD && grade->flows_hurt >= NEARLY_ALL * grade->flows) {
		grade->extent = EXTENT_ALL;
	} else if (of_best != GRADE_BAD && !grade->lapsed && loses_less(best, rest)) {
		grade->extent = EXTENT_SOME;
		grade->best = (struct best_flows){ of_best, losses_ratio(best), best };
		grade->rechecked = true;
	}
}

static void find_extent_of_loss(const struct mesh_pair *pair, struct pair_grade *grade)
{
	unsigned int flows = flows_of(pair);
	auto_free struct losses *before = must_calloc(flows, sizeof(*before)),
				*last = must_calloc(flows, sizeof(*last));
	size_t trials = 0;

	list_for_each(trial, &pair->cell.trials) {
		if (!is_valid(trial, CHECK_LOSS))
			continue;
		for (unsigned int i = 0; i < flows; i++) {
			losses_add(&before[i], last[i]);
			last[i] = (struct losses){ 0 };
		}
		if (!share_out(trial, losses_of(trial, is_reliable(pair)), last, flows))
			return;
		trials++;
	}
	grade->extent = EXTENT_UNCLEAR;
	if (trials < 2)
		return;
	grade->flows = flows;
	weigh_flows(grade, before, last);
}

/* Counts add up, so a retest does not undo what was lost. */
static void grade_loss(const struct mesh_pair *pair, struct pair_grade *grade)
{
	struct losses valid = { 0 }, disturbed = { 0 };
	size_t trials = 0, beyond = 0;

	list_for_each(trial, &pair->cell.trials) {
		struct losses own = losses_of(trial, is_reliable(pair));
		bool over = losses_ratio(own) > grade->limit;

		grade->rechecked = trial != pair->cell.trials.item && has_figures(trial) && !over;
		if (is_valid(trial, CHECK_LOSS)) {
			losses_add(&valid, own);
			trials++;
			beyond += over;
			if (losses_grade(own, grade->limit) == GRADE_BAD)
				note_bad_trial(grade, losses_ratio(own), own);
		} else if (has_figures(trial)) {
			losses_add(&disturbed, own);
		}
	}
	grade->disturbed = !trials;
	grade->repeated = beyond > 1;
	grade->losses = trials ? valid : disturbed;
	grade->value = losses_ratio(grade->losses);
	grade->grade = losses_grade(grade->losses, grade->limit);
	if (grade->grade == GRADE_BAD && (!trials || (trials > 1 && !grade->repeated)))
		grade->grade = GRADE_DOUBTFUL;
	if (grade_is_beyond(grade->grade) && trials && flows_of(pair) >= FEWEST_FLOWS)
		find_extent_of_loss(pair, grade);
}

/* Of the time. Unlike the flag for contention, this is known of threads that are not pinned. */
static double cpu_wait(const struct trial *trial)
{
	return fmax(trial_measure(trial, MEASURE_CPU_WAIT), 0);
}

/* A rate that is low by what the fabric loses is the fabric's too. */
static void follow_loss(const struct mesh_pair *pair, struct pair_grade *grade)
{
	const struct pair_grade *loss = &pair->grade[CHECK_LOSS];
	double without_loss = grade->value / (1 - loss->value);

	if (loss->extent == EXTENT_ALL || !(is_reliable(pair) || without_loss >= grade->limit))
		return;
	grade->extent = loss->extent;
	if (loss->extent != EXTENT_SOME || is_reliable(pair))
		return;
	grade->best = (struct best_flows){ .grade = GRADE_GOOD, .value = without_loss };
	grade->rechecked = true;
}

/* The best trial counts: a busy host only ever lowers a rate. */
static void grade_rate(const struct mesh_pair *pair, struct pair_grade *grade)
{
	size_t against = 0;

	grade->disturbed = true;
	list_for_each(trial, &pair->cell.trials) {
		double rate = has_figures(trial) ? trial_measure(trial, MEASURE_THROUGHPUT) : NAN;

		grade->value = fmax(grade->value, rate);
		grade->rechecked = trial != pair->cell.trials.item && rate >= grade->limit;
		grade->disturbed &= !is_valid(trial, CHECK_RATE);
		if (is_valid(trial, CHECK_RATE) && rate < grade->limit * (1 - cpu_wait(trial))) {
			note_bad_trial(grade, rate, NO_LOSSES);
			against++;
		}
	}
	if (grade->value >= grade->limit)
		grade->grade = GRADE_GOOD;
	if (!(grade->value < grade->limit))
		return;
	grade->grade = against ? GRADE_BAD : GRADE_DOUBTFUL;
	grade->disturbed = !against;
	grade->repeated = against > 1;
	follow_loss(pair, grade);
}

/*
 * What delays every flow all the time. At full rate our own queues hide that, but for the first
 * echoes. Older releases have only the median.
 */
static double standing_delay(const struct trial *trial, bool paced)
{
	return paced ? fmin(trial_measure(trial, MEASURE_RTT_P10),
			    trial_measure(trial, MEASURE_RTT))
		     : trial_measure(trial, MEASURE_RTT_MIN);
}

struct round_trips {
	double least, worst; /* the second is of those against it */
	size_t against;
};

static void take_round_trip(struct round_trips *trips, const struct trial *trial, double value,
			    double limit)
{
	double excused = cpu_wait(trial) > BUSY_WAIT ? SCHEDULING_DELAY : 0;

	if (has_figures(trial))
		trips->least = fmin(trips->least, value);
	if (is_valid(trial, CHECK_RTT) && value > limit + excused) {
		trips->worst = fmax(trips->worst, value);
		trips->against++;
	}
}

/* A limit that was @given is on the median under load, as in a sweep. */
static void grade_rtt(const struct mesh_pair *pair, struct pair_grade *grade, bool given)
{
	struct round_trips median = { .least = NAN }, standing = { .least = NAN };
	const struct round_trips *judged = given ? &median : &standing;

	list_for_each(trial, &pair->cell.trials) {
		take_round_trip(&median, trial, trial_measure(trial, MEASURE_RTT), grade->limit);
		take_round_trip(&standing, trial,
				standing_delay(trial, given || pair_asked_rate(pair) > 0),
				grade->limit);
	}
	list_for_each(trial, &pair->light)
		if (!given)
			take_round_trip(&standing, trial, standing_delay(trial, true),
					grade->limit);
	grade->value = judged->least;
	if (judged->against && (given || pair_asked_rate(pair) > 0))
		note_bad_trial(grade, judged->worst, NO_LOSSES);
	if (grade->value <= grade->limit)
		grade->grade = GRADE_GOOD;
	/* At full rate even the first echoes may have queued, so only a light trial can tell. */
	if (!(grade->value > grade->limit) ||
	    !(given || pair_asked_rate(pair) > 0 || pair->light.count))
		return;
	grade->grade = judged->against ? GRADE_BAD : GRADE_DOUBTFUL;
	grade->disturbed = !judged->against;
	grade->repeated = judged->against > 1;
	if (flows_of(pair) >= FEWEST_FLOWS)
		grade->extent = standing.least > grade->limit ? EXTENT_ALL : EXTENT_UNCLEAR;
}

/* Light trials fill frames of the limit's size. Nothing at all arrives where those do not fit. */
static void grade_frames(const struct mesh_pair *pair, struct pair_grade *grade)
{
	if (!pair->light.count || isnan(grade->limit) ||
	    pair->grade[CHECK_DELIVERY].grade != GRADE_GOOD)
		return;
	grade->repeated = count_broken(&pair->light) == pair->light.count;
	grade->grade = grade->repeated ? GRADE_BAD : GRADE_GOOD;
	grade->value = grade->repeated ? NAN : grade->limit;
}

void pair_grade_all(struct mesh_pair *pair, const struct bound bound[PAIR_CHECKS])
{
	struct pair_grade *grade = pair->grade;

	for_each_pair_check(id)
		grade[id] = (struct pair_grade){
			.check = id, .value = NAN, .limit = bound[id].limit, .best.value = NAN
		};
	if (!pair->cell.trials.count)
		return;
	grade_delivery(pair, &grade[CHECK_DELIVERY]);
	grade_loss(pair, &grade[CHECK_LOSS]);
	grade_rate(pair, &grade[CHECK_RATE]);
	grade_rtt(pair, &grade[CHECK_RTT], bound[CHECK_RTT].basis == BOUND_GIVEN);
	grade_frames(pair, &grade[CHECK_FULL_FRAMES]);
	for_each_pair_check(id)
		if (grade[id].extent != EXTENT_SOME)
			grade[id].best = (struct best_flows){ grade[id].grade, grade[id].value,
							      grade[id].losses };
}
