/* Groups the hosts that are worse by the changes that no unharmed host shares. */
#include "common/statistics.h"
#include "results/mesh_comparison.h"

/* One host's part in a change of the fleet. */
struct occurrence {
	const struct host_change *change;
	size_t host;
	size_t kind; /* the place of that change in the rail's list */
};

struct grouping {
	struct compared_rail *rail;
	LIST_OF(struct occurrence) occurrences; /* by fact, value and host */
	bool *waiting;                          /* each host that is worse, and in no group yet */
	bool *chosen;                           /* for the next group */
};

void worsenings_add_median(struct worsenings *worse, const struct worsenings *parts)
{
	auto_free double *before = must_calloc(parts->count, sizeof(double));
	auto_free double *after = must_calloc(parts->count, sizeof(double));
	struct worsening sum;

	if (!parts->count)
		return;
	sum = (struct worsening){ parts->item->aspect, parts->item->role, NAN, NAN, 0 };
	for (size_t i = 0; i < parts->count; i++) {
		before[i] = parts->item[i].before;
		after[i] = parts->item[i].after;
		sum.pairs += parts->item[i].pairs;
		sum.role = parts->item[i].role == sum.role ? sum.role : ROLE_COUNT;
	}
	if (aspect_measure(sum.aspect)) {
		sum.before = median_of(before, parts->count);
		sum.after = median_of(after, parts->count);
	}
	*list_append(worse) = sum;
}

static int compare_changes(const struct host_change *a, const struct host_change *b)
{
	return strcmp(or_empty(a->what), or_empty(b->what))
		       ?: strcmp(or_empty(a->after), or_empty(b->after));
}

static int by_change(const void *one, const void *other)
{
	const struct occurrence *a = one, *b = other;

	return compare_changes(a->change, b->change) ?: (a->host > b->host) - (a->host < b->host);
}

static void count_occurrence(struct fleet_change *kind, const struct occurrence *occurrence,
			     enum host_outcome outcome)
{
	if (!kind->hosts++)
		struct_copy(host_change, &kind->change, occurrence->change);
	kind->had_several |= !string_equal(kind->change.before, occurrence->change->before);
	if (kind->had_several)
		string_set(&kind->change.before, NULL);
	kind->worse += outcome == HOST_WORSE;
	kind->unharmed += outcome == HOST_UNHARMED;
}

static void list_changes(struct grouping *grouping)
{
	struct compared_rail *rail = grouping->rail;
	struct fleet_change *kind = NULL;

	for (size_t i = 0; i < rail->hosts.count; i++)
		list_for_each(change, &rail->hosts.item[i].changes)
			*list_append(&grouping->occurrences) =
				(struct occurrence){ .change = change, .host = i };
	if (grouping->occurrences.count)
		qsort(grouping->occurrences.item, grouping->occurrences.count,
		      sizeof(struct occurrence), by_change);
	list_for_each(each, &grouping->occurrences) {
		if (!kind || compare_changes(&kind->change, each->change))
			kind = list_append(&rail->changes);
		each->kind = rail->changes.count - 1;
		count_occurrence(kind, each, rail->hosts.item[each->host].outcome);
	}
}

static const struct fleet_change *kind_of(const struct grouping *grouping,
					  const struct occurrence *occurrence)
{
	return &grouping->rail->changes.item[occurrence->kind];
}

/* Chooses the waiting hosts with the unshared change that most of them have. False for none. */
static bool choose_by_change(struct grouping *grouping)
{
	auto_free size_t *waiting = must_calloc(grouping->rail->changes.count, sizeof(size_t));
	size_t best = 0, most = 0;

	list_for_each(each, &grouping->occurrences) {
		waiting[each->kind] +=
			grouping->waiting[each->host] && !kind_of(grouping, each)->unharmed;
		if (waiting[each->kind] > most)
			most = waiting[best = each->kind];
	}
	list_for_each(each, &grouping->occurrences)
		if (most && each->kind == best)
			grouping->chosen[each->host] = grouping->waiting[each->host];
	return most;
}

static size_t count_chosen(const struct grouping *grouping)
{
	size_t count = 0;

	for (size_t i = 0; i < grouping->rail->hosts.count; i++)
		count += grouping->chosen[i];
	return count;
}

/* Of the occurrences from @first to @end, which are of one fact. Returns on how many hosts. */
static size_t add_changes(const struct grouping *grouping, const struct occurrence *first,
			  const struct occurrence *end, bool shared, struct fleet_changes *changes)
{
	const struct fleet_change *last = NULL;
	size_t hosts = 0;

	for (const struct occurrence *each = first; each < end; each++) {
		const struct fleet_change *kind = kind_of(grouping, each);

		if (!grouping->chosen[each->host] || (kind->unharmed && !shared))
			continue;
		hosts++;
		if (changes && kind != last)
			struct_copy(fleet_change, list_append(changes), kind);
		last = kind;
	}
	return hosts;
}

/*
 * A fact may be the cause if it has changed on all the chosen hosts, if to several values. Adds the
 * changes of those facts, or all that are @shared, and returns the number of facts.
 */
static size_t add_causes(const struct grouping *grouping, bool shared,
			 struct fleet_changes *changes)
{
	const struct occurrence *all = grouping->occurrences.item;
	size_t facts = 0, needed = shared ? 1 : count_chosen(grouping);

	for (size_t first = 0, end = 0; first < grouping->occurrences.count; first = end) {
		while (end < grouping->occurrences.count &&
		       string_equal(all[end].change->what, all[first].change->what))
			end++;
		if (add_changes(grouping, all + first, all + end, shared, NULL) < needed)
			continue;
		add_changes(grouping, all + first, all + end, shared, changes);
		facts++;
	}
	return facts;
}

static void add_worsening(const struct grouping *grouping, enum aspect aspect,
			  struct worse_group *group)
{
	struct worsenings parts = { 0 };

	for (size_t i = 0; i < grouping->rail->hosts.count; i++)
		list_for_each(part, &grouping->rail->hosts.item[i].worse)
			if (grouping->chosen[i] && part->aspect == aspect)
				*list_append(&parts) = *part;
	worsenings_add_median(&group->worse, &parts);
	free(parts.item);
}

static void add_group(struct grouping *grouping, enum group_cause cause)
{
	struct compared_rail *rail = grouping->rail;
	struct worse_group *group = list_append(&rail->groups);
	size_t facts = add_causes(grouping, cause == GROUP_SHARED, &group->changes);

	group->cause = cause == GROUP_BLAMED && facts > 1 ? GROUP_UNDECIDED : cause;
	for_each_aspect(aspect)
		add_worsening(grouping, aspect, group);
	for (size_t i = 0; i < rail->hosts.count; i++) {
		if (grouping->chosen[i])
			names_add(&group->hosts, rail->hosts.item[i].host);
		grouping->waiting[i] &= !grouping->chosen[i];
		grouping->chosen[i] = false;
	}
}

static enum group_cause cause_without_blame(const struct compared_host *host)
{
	if (host->changes.count)
		return GROUP_SHARED;
	return host->recorded ? GROUP_UNCHANGED : GROUP_NOT_RECORDED;
}

static void add_rest(struct grouping *grouping, enum group_cause cause)
{
	const struct compared_hosts *hosts = &grouping->rail->hosts;

	for (size_t i = 0; i < hosts->count; i++)
		grouping->chosen[i] =
			grouping->waiting[i] && cause_without_blame(&hosts->item[i]) == cause;
	if (count_chosen(grouping))
		add_group(grouping, cause);
}

static int by_weight(const void *one, const void *other)
{
	const struct fleet_change *a = one, *b = other;

	if (a->worse != b->worse)
		return a->worse > b->worse ? -1 : 1;
	if (a->hosts != b->hosts)
		return a->hosts > b->hosts ? -1 : 1;
	return compare_changes(&a->change, &b->change);
}

void group_by_change(struct compared_rail *rail)
{
	auto_free bool *waiting = must_calloc(rail->hosts.count, sizeof(bool));
	auto_free bool *chosen = must_calloc(rail->hosts.count, sizeof(bool));
	struct grouping grouping = { .rail = rail, .waiting = waiting, .chosen = chosen };

	for (size_t i = 0; i < rail->hosts.count; i++)
		waiting[i] = rail->hosts.item[i].outcome == HOST_WORSE;
	list_changes(&grouping);
	while (choose_by_change(&grouping))
		add_group(&grouping, GROUP_BLAMED);
	add_rest(&grouping, GROUP_SHARED);
	add_rest(&grouping, GROUP_UNCHANGED);
	add_rest(&grouping, GROUP_NOT_RECORDED);
	free(grouping.occurrences.item);
	if (rail->changes.count)
		qsort(rail->changes.item, rail->changes.count, sizeof(struct fleet_change),
		      by_weight);
}
