#include "daemon/fleet/fault_history.h"

#include "common/clock.h"
#include "fabric/evidence.h"
#include "fabric/summary.h"

/* Times are known to a second, and each host has its own clock. */
#define SLACK (3 * SECOND)

/* The counts cover at least this. */
#define COUNTED (EVIDENCE_SECONDS * SECOND * 5 / 6)

/* Between the last counts of daemons that restart, and their first. */
#define RESTART_GAP (2 * MINUTE)

void hurt_path_free(struct hurt_path *path)
{
	free(path->host);
	free(path->path);
	free(path->peer);
}

static bool same_measure(const struct fault *a, const struct fault *b)
{
	return (a->symptom == SYMPTOM_LATENCY) == (b->symptom == SYMPTOM_LATENCY);
}

bool fault_is_like(const struct fault *a, const struct fault *b)
{
	return same_measure(a, b) && fault_same_place(a, b);
}

static bool lasts_until(const struct fault *fault, uint64_t time)
{
	return !fault->ended || fault->ended + SLACK >= time;
}

static bool meet_in_time(const struct fault *a, const struct fault *b)
{
	return lasts_until(a, b->began) && lasts_until(b, a->began);
}

static struct fault *find_same(const fault_list *faults, const struct fault *fault)
{
	list_for_each(other, faults)
		if (meet_in_time(other, fault) && fault_is_like(other, fault))
			return other;
	return NULL;
}

static int compare_paths(const void *first, const void *second)
{
	const struct hurt_path *a = first, *b = second;
	int order = strcasecmp(or_empty(a->host), or_empty(b->host));

	order = order ? order : strcmp(or_empty(a->path), or_empty(b->path));
	return order ? order : strcasecmp(or_empty(a->peer), or_empty(b->peer));
}

static size_t count_shared_paths(const struct fault *a, const struct fault *b)
{
	size_t shared = 0;

	list_for_each(path, &a->paths)
		list_for_each(other, &b->paths)
			shared += !compare_paths(path, other);
	return shared;
}

static bool may_replace(const struct fault *other, const struct fault *fault)
{
	if (other->place.kind == FAULT_FABRIC && fault->place.kind != FAULT_FABRIC)
		return false;
	if (fault_is_absence(fault) &&
	    fault->last_seen >= fault->began + SURELY_ABSENT_SECONDS * SECOND)
		return fault_is_absence(other) && other->place.kind == FAULT_SWITCH;
	return same_measure(other, fault);
}

bool faults_supersede(const fault_list *faults, const struct fault *fault)
{
	list_for_each(other, faults)
		if (!other->ended && may_replace(other, fault) && count_shared_paths(other, fault))
			return true;
	return false;
}

static void drop_repeated_paths(struct fault *fault)
{
	struct hurt_path *paths = fault->paths.item;
	size_t kept = 0;

	if (!fault->paths.count)
		return;
	qsort(paths, fault->paths.count, sizeof(*paths), compare_paths);
	for (size_t i = 0; i < fault->paths.count; i++) {
		if (kept && !compare_paths(&paths[kept - 1], &paths[i]))
			hurt_path_free(&paths[i]);
		else
			paths[kept++] = paths[i];
	}
	fault->paths.count = kept;
}

/* Returns whether that is another address. */
static bool prefer_alias(char **address, struct names *aliases, const char *wanted)
{
	size_t alias = names_find(aliases, or_empty(wanted));

	if (!*address || !wanted || !strcmp(*address, wanted))
		return false;
	if (alias < aliases->count)
		string_set(&aliases->name[alias], *address);
	else
		names_add(aliases, *address);
	string_set(address, wanted);
	return true;
}

/* Of the names that the evidence allows, a fault keeps its first, and so does its alert. */
static void keep_name(struct fault *fault, const struct fault_place *earlier)
{
	struct fault_place *place = &fault->place;
	bool renamed = !fault_places_match(place, earlier);

	list_for_each(alternative, &fault->alternatives) {
		struct fault_place first = *place;

		if (fault_places_match(place, earlier) || !fault_places_match(alternative, earlier))
			continue;
		*place = *alternative;
		*alternative = first;
	}
	if (!fault_places_match(place, earlier))
		return;
	renamed |= prefer_alias(&place->from, &place->aliases, earlier->from);
	renamed |= prefer_alias(&place->address, &place->aliases, earlier->address);
	if (renamed)
		fault_summarise(fault);
}

/* The figures are those that were seen last. @later is left to be freed. */
static void absorb(struct fault *fault, struct fault *later)
{
	uint64_t ended = fault->ended && later->ended ? MAX(fault->ended, later->ended) : 0;

	if (later->last_seen > fault->last_seen) {
		struct fault earlier = *fault;

		*fault = *later;
		*later = earlier;
		fault->began = earlier.began;
		keep_name(fault, &earlier.place);
	}
	fault->ended = ended;
	for (size_t i = 0; i < later->paths.count; i++)
		*list_append(&fault->paths) = later->paths.item[i];
	later->paths.count = 0;
}

static int compare_starts(const void *first, const void *second)
{
	const struct fault *a = first, *b = second;

	return (a->began > b->began) - (a->began < b->began);
}

static int compare_urgency(const void *first, const void *second)
{
	const struct fault *a = first, *b = second;

	return !a->ended != !b->ended ? !b->ended - !a->ended : compare_starts(b, a);
}

void faults_merge(fault_list *faults)
{
	fault_list merged = { 0 };

	if (faults->count)
		qsort(faults->item, faults->count, sizeof(*faults->item), compare_starts);
	list_for_each(fault, faults) {
		struct fault *same = find_same(&merged, fault);

		if (same)
			absorb(same, fault);
		else
			struct_copy(fault, list_append(&merged), fault);
	}
	list_for_each(fault, &merged)
		drop_repeated_paths(fault);
	list_release(faults, fault_free);
	*faults = merged;
}

void faults_continue(fault_list *found, const fault_list *earlier)
{
	list_for_each(fault, found) {
		const struct fault *same = find_same(earlier, fault);

		if (!same)
			continue;
		/* A start from before the counts may be that of another fault on the same flows. */
		if (same->began <= fault->began + SLACK ||
		    fault->began + COUNTED < fault->last_seen)
			fault->began = same->began;
		keep_name(fault, &same->place);
	}
}

bool fault_lacks_witnesses(const struct fault *fault, const struct names *unheard, uint64_t now)
{
	size_t missing = 0;

	if (fault->ended || fault_is_absence(fault) || fault->last_seen + COUNTED < now)
		return false;
	list_for_each(path, &fault->paths)
		missing += names_find(unheard, or_empty(path->host)) < unheard->count;
	return 2 * missing > fault->paths.count;
}

/* Only a measurement ends a fault: that of a path which it hurt, and which carries traffic. */
static void keep_unmeasured(fault_list *found, const struct fault *fault)
{
	struct fault *same = find_same(found, fault);

	if (same && same->ended && count_shared_paths(same, fault) >= same->paths.count)
		same->ended = 0;
	else if (!same && !faults_supersede(found, fault))
		struct_copy(fault, list_append(found), fault);
}

/* A host learns only at its next poll that a fault is over, or that it is elsewhere. */
static void add_past(fault_list *found, struct fault *fault)
{
	if (find_same(found, fault) || (!fault->ended && faults_supersede(found, fault)))
		return;
	fault->ended = fault->ended ? fault->ended : MAX(fault->last_seen, fault->began);
	struct_copy(fault, list_append(found), fault);
}

static bool is_remembered_otherwise(const struct fault *fault, const fault_list *remembered)
{
	bool overlaps = false;

	list_for_each(other, remembered)
		overlaps |= other->place.kind != FAULT_FABRIC && same_measure(other, fault) &&
			    meet_in_time(other, fault) && count_shared_paths(other, fault);
	return overlaps && !find_same(remembered, fault);
}

static bool is_remembered_whole(const struct fault *fault, const fault_list *remembered)
{
	const struct fault *same = find_same(remembered, fault);

	return same && same->ended && same->ended + SLACK >= fault->ended;
}

/* As an ended fault leaves the counts, what is left of it may suggest other places and sizes. */
static void drop_remnants(fault_list *found, const fault_list *remembered)
{
	size_t kept = 0;

	list_for_each(fault, found) {
		if (fault->ended && (is_remembered_whole(fault, remembered) ||
				     is_remembered_otherwise(fault, remembered)))
			fault_free(fault);
		else
			found->item[kept++] = *fault;
	}
	found->count = kept;
}

static bool is_black_hole(const struct fault *fault)
{
	return !fault->ended && fault->symptom == SYMPTOM_DOWN && !fault_is_absence(fault);
}

static bool resumes(const struct fault *unplaced, const struct fault *known)
{
	return is_black_hole(known) &&
	       (known->place.kind == FAULT_LINK || known->place.kind == FAULT_SWITCH) &&
	       unplaced->began > known->began + SLACK &&
	       unplaced->began < known->last_seen + RESTART_GAP &&
	       2 * count_shared_paths(unplaced, known) > unplaced->paths.count;
}

/* A daemon that restarts loses its routes, and cannot trace those through a black hole again. */
static void place_as_before(struct fault *fault, const fault_list *found,
			    const fault_list *remembered)
{
	if (fault->place.kind != FAULT_FABRIC || !is_black_hole(fault))
		return;
	list_for_each(known, remembered) {
		struct fault unplaced = *fault;

		if (!resumes(fault, known) || find_same(found, known))
			continue;
		struct_copy(fault, fault, known);
		fault->last_seen = unplaced.last_seen;
		fault_free(&unplaced);
		return;
	}
}

void faults_recall(fault_list *found, fault_list *remembered, fault_list *unmeasured)
{
	faults_merge(remembered);
	faults_merge(unmeasured);
	drop_remnants(found, remembered);
	list_for_each(fault, found)
		place_as_before(fault, found, remembered);
	list_for_each(fault, unmeasured)
		keep_unmeasured(found, fault);
	faults_continue(found, remembered);
	list_for_each(fault, remembered)
		add_past(found, fault);
	if (found->count)
		qsort(found->item, found->count, sizeof(*found->item), compare_urgency);
}
