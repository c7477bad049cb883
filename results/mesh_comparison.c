#include "results/mesh_comparison.h"

#include "results/environment.h"
#include "results/worse_hosts.h"

/* More single pairs than this are not worse by chance. */
#define CHANCE_PAIRS 3
#define CHANCE_SHARE 0.1

/* clang-format off */
const char *const aspect_names[ASPECTS] = { "delivery", "throughput", "loss", "retransmits", "round_trip" };
const char *const host_outcome_names[HOST_OUTCOMES] = { "not_compared", "unharmed", "worse", "missing" };
const char *const group_cause_names[GROUP_CAUSES] = {
	"not_recorded", "nothing_changed", "shared_changes", "undecided", "change" };

static SHAPE(worsening,
	FIELD_ENUM(worsening, aspect, aspect_names, AS("in")),
	FIELD_ENUM(worsening, role, direction_of_role, AS("direction"), OTHERWISE(ROLE_COUNT)),
	FIELD(worsening, before), FIELD(worsening, after), FIELD(worsening, pairs));

static SHAPE(compared_host,
	FIELD(compared_host, host), FIELD_ENUM(compared_host, outcome, host_outcome_names),
	FIELD(compared_host, error), FIELD_LIST(compared_host, changes, host_change),
	FIELD_LIST(compared_host, worse, worsening));

SHAPE(fleet_change,
	FIELD_STRUCT(fleet_change, change, host_change, MERGED), FIELD(fleet_change, had_several),
	FIELD(fleet_change, hosts), FIELD(fleet_change, worse, ALWAYS),
	FIELD(fleet_change, unharmed, ALWAYS));

static SHAPE(worse_group,
	FIELD_ENUM(worse_group, cause, group_cause_names), FIELD(worse_group, hosts),
	FIELD_LIST(worse_group, changes, fleet_change, ALWAYS),
	FIELD_LIST(worse_group, worse, worsening));

static SHAPE(worse_pair,
	FIELD(worse_pair, from), FIELD(worse_pair, to), FIELD(worse_pair, confirmed, ALWAYS),
	FIELD_LIST(worse_pair, worse, worsening));

static SHAPE(compared_rail,
	FIELD(compared_rail, path), FIELD(compared_rail, variant),
	FIELD(compared_rail, pairs_compared, ALWAYS),
	FIELD(compared_rail, pairs_not_compared, ALWAYS), FIELD(compared_rail, hosts_unharmed, ALWAYS),
	FIELD_LIST(compared_rail, groups, worse_group, ALWAYS),
	FIELD_LIST(compared_rail, pairs, worse_pair, ALWAYS),
	FIELD_LIST(compared_rail, changes, fleet_change, ALWAYS),
	FIELD_LIST(compared_rail, hosts, compared_host, ALWAYS));

SHAPE(mesh_comparison,
	FIELD(mesh_comparison, before), FIELD(mesh_comparison, after),
	FIELD(mesh_comparison, worse, ALWAYS), FIELD(mesh_comparison, judged, ALWAYS),
	FIELD_LIST(mesh_comparison, labels, host_change),
	FIELD_LIST(mesh_comparison, rails, compared_rail, ALWAYS));
/* clang-format on */

/* A pair of either result. */
struct entry {
	const struct mesh_pair *pair;
	bool after;
};

struct entries {
	size_t count;
	struct entry *item;
};

struct comparing {
	const struct mesh_result *before, *after;
	double tolerance;
	size_t matched;
	struct entry unlike[2]; /* a pair that was measured with other settings */
};

static const char *path_of(const struct entry *entry)
{
	return or_empty(entry->pair->cell.identity.key.path);
}

static int compare_rails_of(const struct entry *a, const struct entry *b)
{
	return strverscmp(path_of(a), path_of(b))
		       ?: strverscmp(or_empty(a->pair->variant), or_empty(b->pair->variant));
}

static int compare_ends(const struct entry *a, const struct entry *b)
{
	return compare_rails_of(a, b)
		       ?: strverscmp(a->pair->from, b->pair->from)
				  ?: strverscmp(a->pair->to, b->pair->to);
}

static int by_ends(const void *a, const void *b)
{
	return compare_ends(a, b)
		       ?: ((const struct entry *)a)->after - ((const struct entry *)b)->after;
}

static void add_entries(struct entries *entries, const struct mesh_result *result, bool after)
{
	list_for_each(pair, &result->pairs)
		if (pair->from && pair->to)
			*list_append(entries) = (struct entry){ pair, after };
}

/* The hosts of a rail's pairs, in natural order. */
static void list_hosts(const struct entries *entries, struct compared_hosts *hosts)
{
	auto_names struct names names = { 0 };

	list_for_each(entry, entries) {
		names_add(&names, entry->pair->from);
		names_add(&names, entry->pair->to);
	}
	names_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		if (!i || strcmp(names.name[i], names.name[i - 1]) != 0)
			string_set(&list_append(hosts)->host, names.name[i]);
}

static int by_host(const void *name, const void *host)
{
	return strverscmp(name, ((const struct compared_host *)host)->host);
}

static size_t place_of(const struct compared_hosts *hosts, const char *name)
{
	const struct compared_host *host =
		bsearch(name, hosts->item, hosts->count, sizeof(*host), by_host);

	return (size_t)(host - hosts->item);
}

/* Release 89a8047 did not say what it had measured with. */
static bool are_alike(const struct cell_key *a, const struct cell_key *b)
{
	return !*or_empty(a->name) || !*or_empty(b->name) ||
	       (!strcmp(a->name, b->name) && string_equal(a->transport, b->transport));
}

static void match_pairs(struct comparing *comparing, const struct entries *entries,
			struct compared_rail *rail, struct pair_changes *pairs)
{
	list_for_each(entry, entries) {
		const struct mesh_pair *pair = entry->pair;

		if (entry == entries->item || compare_ends(entry - 1, entry)) {
			rail->pairs_not_compared++;
		} else if (!entry->after || entry[-1].after) {
			continue;
		} else if (are_alike(&entry[-1].pair->cell.identity.key,
				     &pair->cell.identity.key)) {
			*list_append(pairs) = (struct pair_change){
				.before = entry[-1].pair,
				.after = pair,
				.host = { [ROLE_TX] = place_of(&rail->hosts, pair->from),
					  [ROLE_RX] = place_of(&rail->hosts, pair->to) }
			};
		} else {
			memcpy(comparing->unlike, entry - 1, sizeof(comparing->unlike));
		}
	}
	comparing->matched += pairs->count;
}

static const struct host_facts *facts_of(const struct mesh_result *result, const char *host)
{
	list_for_each(facts, &result->facts)
		if (string_equal(facts->peer, host))
			return facts;
	return NULL;
}

static const struct port_facts *port_of(const struct mesh_result *result,
					const struct host_facts *facts, const char *path,
					enum role role)
{
	list_for_each(port, &result->ports)
		if (string_equal(port->host, facts->peer) && string_equal(port->path, path))
			return mesh_port_facts(result, (size_t)(facts - result->facts.item),
					       role == ROLE_RX ? port->rx_device : port->device);
	return NULL;
}

/* Frees both. */
static void add_differences(struct host_changes *changes, const char *suffix,
			    struct environment before, struct environment after)
{
	struct host_changes found = environment_changes(&before, &after);

	list_for_each(change, &found) {
		struct text what = { 0 };

		text_addf(&what, "%s%s", or_empty(change->what), suffix);
		free(change->what);
		change->what = what.data;
		*list_append(changes) = *change;
	}
	free(found.item);
	environment_free(&before);
	environment_free(&after);
}

static void find_changes(const struct comparing *comparing, const char *path,
			 struct compared_host *host)
{
	const struct host_facts *before = facts_of(comparing->before, host->host),
				*after = facts_of(comparing->after, host->host);

	if (!before || !after)
		return;
	host->recorded = before->facts.count && after->facts.count;
	add_differences(&host->changes, "", environment_of_host(before),
			environment_of_host(after));
	for_each_role(role) {
		const struct port_facts *old = port_of(comparing->before, before, path, role),
					*new = port_of(comparing->after, after, path, role);

		if (old && new)
			add_differences(&host->changes,
					role == ROLE_RX ? " of the receiving port" : "",
					environment_of_port(old), environment_of_port(new));
	}
}

static struct worsening worsening_of(const struct pair_change *pair, enum aspect aspect,
				     enum role role)
{
	return (struct worsening){ aspect, role, pair->aspect[aspect].before,
				   pair->aspect[aspect].after, 1 };
}

/* Gives each pair that is worse to the hosts that explain it, or else to its place in @single. */
static void share_out(const struct pair_changes *pairs, enum aspect aspect,
		      const struct host_sides *found, struct compared_hosts *hosts,
		      struct worse_pair *single)
{
	auto_free struct worsenings *parts = must_calloc(hosts->count, sizeof(*parts));

	for (size_t i = 0; i < pairs->count; i++) {
		const struct pair_change *pair = &pairs->item[i];
		bool explained = false;

		if (pair->aspect[aspect].trend != TREND_WORSE)
			continue;
		for_each_role(role) {
			if (!found[pair->host[role]].side[role].worse)
				continue;
			*list_append(&parts[pair->host[role]]) = worsening_of(pair, aspect, role);
			explained = true;
		}
		if (explained)
			continue;
		*list_append(&single[i].worse) = worsening_of(pair, aspect, ROLE_COUNT);
		single[i].confirmed |= pair->aspect[aspect].repeated;
	}
	for (size_t i = 0; i < hosts->count; i++) {
		worsenings_add_median(&hosts->item[i].worse, &parts[i]);
		free(parts[i].item);
	}
}

/* It clears its changes, so it takes evidence both ways, and no doubt in any aspect. */
static bool may_be_unharmed(const struct host_sides *host, enum aspect aspect)
{
	for_each_role(role)
		if (host->side[role].otherwise == TREND_UNCLEAR ||
		    (host->side[role].otherwise == TREND_UNKNOWN && aspect == ASPECT_THROUGHPUT))
			return false;
	return true;
}

static void judge_hosts(const struct pair_changes *pairs, struct compared_hosts *hosts,
			struct worse_pair *single)
{
	auto_free bool *changed = must_calloc(hosts->count, sizeof(bool));

	for (size_t i = 0; i < hosts->count; i++) {
		changed[i] = hosts->item[i].changes.count;
		hosts->item[i].outcome = HOST_UNHARMED;
	}
	for_each_aspect(aspect) {
		auto_free struct host_sides *found =
			worse_hosts(pairs, aspect, changed, hosts->count);

		share_out(pairs, aspect, found, hosts, single);
		for (size_t i = 0; i < hosts->count; i++)
			if (!may_be_unharmed(&found[i], aspect))
				hosts->item[i].outcome = HOST_NOT_COMPARED;
	}
	list_for_each(host, hosts)
		if (host->worse.count)
			host->outcome = HOST_WORSE;
}

static void note_absence(const struct mesh_result *after, struct compared_host *host)
{
	list_for_each(absent, &after->absent) {
		if (!string_equal(absent->host, host->host) || host->outcome == HOST_WORSE)
			continue;
		host->outcome = HOST_MISSING;
		string_set(&host->error, absent->error);
	}
}

static bool has_rail(const struct mesh_result *result, const struct compared_rail *wanted)
{
	list_for_each(rail, &result->rails)
		if (string_equal(rail->path, wanted->path) &&
		    string_equal(rail->variant, wanted->variant))
			return true;
	return false;
}

/* Of a host that took part afterwards, on other rails or none: it has lost its device or path. */
static void note_unmeasured(const struct mesh_result *after, const struct entries *entries,
			    struct compared_rail *rail)
{
	auto_free bool *measured = must_calloc(rail->hosts.count, sizeof(bool));

	list_for_each(entry, entries) {
		measured[place_of(&rail->hosts, entry->pair->from)] |= entry->after;
		measured[place_of(&rail->hosts, entry->pair->to)] |= entry->after;
	}
	list_for_each(host, &rail->hosts) {
		if (measured[host - rail->hosts.item] || !has_rail(after, rail) ||
		    names_find(&after->hosts, host->host) == after->hosts.count)
			continue;
		host->outcome = HOST_MISSING;
		string_set(&host->error, "no trial was run with it on this rail");
	}
}

/* Takes over what is in @single. */
static void add_pairs(struct compared_rail *rail, const struct pair_changes *pairs,
		      struct worse_pair *single)
{
	for (size_t i = 0; i < pairs->count; i++) {
		const struct pair_change *pair = &pairs->item[i];

		rail->pairs_compared += pair->aspect[ASPECT_THROUGHPUT].trend != TREND_UNKNOWN ||
					pair->aspect[ASPECT_DELIVERY].trend == TREND_WORSE;
		if (!single[i].worse.count)
			continue;
		string_set(&single[i].from, pair->after->from);
		string_set(&single[i].to, pair->after->to);
		*list_append(&rail->pairs) = single[i];
	}
	rail->pairs_not_compared -= rail->pairs_compared;
	list_for_each(pair, &rail->pairs)
		pair->confirmed |= (double)rail->pairs.count >
				   fmax(CHANCE_PAIRS, CHANCE_SHARE * (double)rail->pairs_compared);
}

static void compare_rail(struct comparing *comparing, const struct entries *entries,
			 struct compared_rail *rail)
{
	auto_free struct worse_pair *single = must_calloc(entries->count, sizeof(*single));
	struct pair_changes pairs = { 0 };

	string_set(&rail->path, path_of(entries->item));
	string_set(&rail->variant, entries->item->pair->variant);
	list_hosts(entries, &rail->hosts);
	list_for_each(host, &rail->hosts)
		find_changes(comparing, rail->path, host);
	match_pairs(comparing, entries, rail, &pairs);
	pair_changes_judge(&pairs, comparing->tolerance);
	judge_hosts(&pairs, &rail->hosts, single);
	add_pairs(rail, &pairs, single);
	free(pairs.item);
	note_unmeasured(comparing->after, entries, rail);
	list_for_each(host, &rail->hosts) {
		note_absence(comparing->after, host);
		rail->hosts_unharmed += host->outcome == HOST_UNHARMED;
	}
	group_by_change(rail);
}

static void compare_rails(struct comparing *comparing, struct mesh_comparison *comparison)
{
	struct entries all = { 0 };

	add_entries(&all, comparing->before, false);
	add_entries(&all, comparing->after, true);
	if (all.count)
		qsort(all.item, all.count, sizeof(struct entry), by_ends);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count && !compare_rails_of(&all.item[end], &all.item[first]))
			end++;
		compare_rail(comparing, &(struct entries){ end - first, all.item + first },
			     list_append(&comparison->rails));
	}
	free(all.item);
}

/* @subject is the host that was to be accepted, if any. Its peers do not answer for it. */
static void conclude(struct mesh_comparison *comparison, const char *subject)
{
	list_for_each(rail, &comparison->rails) {
		list_for_each(host, &rail->hosts) {
			comparison->worse |= host->outcome >= HOST_WORSE;
			comparison->judged |= host->outcome == HOST_UNHARMED &&
					      (!subject || !strcmp(host->host, subject));
		}
		list_for_each(pair, &rail->pairs)
			comparison->worse |= pair->confirmed;
	}
	comparison->judged |= comparison->worse;
}

/* Release 89a8047 showed it only by its sums. */
static bool ran_all_at_once(const struct mesh_result *result)
{
	return result->all_at_once || result->rates.count;
}

static int refuse(const struct comparing *comparing, struct error *error)
{
	const struct entry *unlike = comparing->unlike;

	if (!unlike->pair)
		return error_set(error, EPERM,
				 "the two results have no pair of hosts on one path in common, "
				 "or list other settings");
	return error_set(error, EPERM,
			 "the two results were measured with other settings: one with '%s %.80s', "
			 "and the other with '%s %.80s'",
			 unlike[0].pair->cell.identity.key.transport,
			 unlike[0].pair->cell.identity.key.name,
			 unlike[1].pair->cell.identity.key.transport,
			 unlike[1].pair->cell.identity.key.name);
}

int mesh_compare(const struct mesh_result *before, const struct mesh_result *after,
		 double tolerance, struct mesh_comparison *comparison, struct error *error)
{
	struct comparing comparing = { .before = before, .after = after, .tolerance = tolerance };

	*comparison = (struct mesh_comparison){ 0 };
	if (ran_all_at_once(before) != ran_all_at_once(after))
		return error_set(error, EPERM,
				 "in only one of the two results did all pairs run at once");
	string_set(&comparison->before, before->id);
	string_set(&comparison->after, after->id);
	comparison->labels =
		environment_changes(&(struct environment){ .known = true, .facts = before->labels },
				    &(struct environment){ .known = true, .facts = after->labels });
	compare_rails(&comparing, comparison);
	conclude(comparison, after->heading.host);
	return comparing.matched ? 0 : refuse(&comparing, error);
}
