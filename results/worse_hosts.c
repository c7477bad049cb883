#include "results/worse_hosts.h"

/* Of some of a side's pairs. */
struct tally {
	size_t compared, worse, no_worse;
};

struct side {
	bool changed, suspect;
	struct tally all;
	struct tally own; /* with sides that are not suspect */
	struct tally rest;
};

/* Sides are numbered by host, and then by role. */
struct inquiry {
	const struct pair_changes *pairs;
	enum aspect aspect;
	size_t count;
	struct side *item;
};

/* Whether a suspect, @other, is the better reason for a pair that it has with @side. */
typedef bool explains_fn(const struct side *other, const struct side *side);

static bool is_mostly_worse(const struct tally *tally)
{
	return 2 * tally->worse > tally->compared;
}

static bool never(const struct side *other, const struct side *side)
{
	return false;
}

static bool always(const struct side *other, const struct side *side)
{
	return true;
}

/* A host's trouble hurts all of its pairs. */
static bool hurts_a_greater_share(const struct side *other, const struct side *side)
{
	return other->all.worse > 1 &&
	       other->all.worse * side->all.compared > side->all.worse * other->all.compared;
}

static bool hurts_sound_partners_too(const struct side *other, const struct side *side)
{
	return is_mostly_worse(&other->own) && !is_mostly_worse(&side->own);
}

/* As the host to accept does, whose peers may have no other partner. */
static bool hurts_twice_as_many(const struct side *other, const struct side *side)
{
	return other->all.worse >= 2 * side->all.worse && !is_mostly_worse(&side->own);
}

static bool has_changed_alone(const struct side *other, const struct side *side)
{
	return other->changed && !side->changed && !is_mostly_worse(&side->own);
}

/* Sets each side's rest: the pairs that no suspect @explains. */
static void tally_rest(struct inquiry *inquiry, explains_fn *explains)
{
	list_for_each(side, inquiry)
		side->rest = (struct tally){ 0 };
	list_for_each(pair, inquiry->pairs) {
		enum trend trend = pair->aspect[inquiry->aspect].trend;
		struct side *ends[ROLE_COUNT];

		for_each_role(role)
			ends[role] = &inquiry->item[pair->host[role] * ROLE_COUNT + role];
		for_each_role(role) {
			struct side *side = ends[role], *other = ends[!role];

			if (trend == TREND_UNKNOWN || (other->suspect && explains(other, side)))
				continue;
			side->rest.compared++;
			side->rest.worse += trend == TREND_WORSE;
			side->rest.no_worse += trend == TREND_NO_WORSE;
		}
	}
}

static void tally_own(struct inquiry *inquiry)
{
	tally_rest(inquiry, always);
	list_for_each(side, inquiry)
		side->own = side->rest;
}

/* All at once, so that the order of the hosts decides nothing. */
static void clear_explained(struct inquiry *inquiry, explains_fn *explains)
{
	tally_rest(inquiry, explains);
	list_for_each(side, inquiry)
		side->suspect &= is_mostly_worse(&side->rest);
	tally_own(inquiry);
}

/* One pair alone may as well be hurt by its route, unless just this end of it has changed. */
static void clear_single_pairs(struct inquiry *inquiry)
{
	list_for_each(side, inquiry)
		side->suspect &= side->all.worse > 1 || (side->changed && side->own.worse);
	tally_own(inquiry);
}

static void find_suspects(struct inquiry *inquiry)
{
	static explains_fn *const reasons[] = { hurts_a_greater_share, hurts_sound_partners_too,
						hurts_twice_as_many, has_changed_alone };

	tally_rest(inquiry, never);
	list_for_each(side, inquiry) {
		side->all = side->rest;
		side->suspect = is_mostly_worse(&side->all);
	}
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		clear_explained(inquiry, reasons[i]);
	clear_single_pairs(inquiry);
}

static enum trend trend_by(const struct tally *tally)
{
	if (!tally->compared)
		return TREND_UNKNOWN;
	return 2 * tally->no_worse > tally->compared ? TREND_NO_WORSE : TREND_UNCLEAR;
}

struct host_sides *worse_hosts(const struct pair_changes *pairs, enum aspect aspect,
			       const bool *changed, size_t hosts)
{
	auto_free struct side *sides = must_calloc(hosts * ROLE_COUNT, sizeof(*sides));
	struct inquiry inquiry = { pairs, aspect, hosts * ROLE_COUNT, sides };
	struct host_sides *found = must_calloc(hosts, sizeof(*found));

	for (size_t i = 0; i < inquiry.count; i++)
		sides[i].changed = changed[i / ROLE_COUNT];
	find_suspects(&inquiry);
	for (size_t i = 0; i < inquiry.count; i++)
		found[i / ROLE_COUNT].side[i % ROLE_COUNT] =
			(struct host_side){ sides[i].suspect, trend_by(&sides[i].own) };
	return found;
}
