#include "watch/regressed.h"

#include <math.h>

#include "common/text.h"

SHAPE(standing_regression, FIELD(standing_regression, path), FIELD(standing_regression, transport),
      FIELD(standing_regression, cell), FIELD(standing_regression, peer),
      FIELD(standing_regression, summary), FIELD(standing_regression, json));

static double excess_of(const struct comparison *comparison)
{
	double excess = 1;

	list_for_each(each, &comparison->findings)
		if (each->verdict == VERDICT_REGRESSED)
			excess = fmax(excess,
				      fmax(each->value / each->limit, each->limit / each->value));
	return excess;
}

struct standing_regression standing_regression_of(const struct regressed_cell *cell)
{
	const struct regression_report *report = &cell->report;

	return (struct standing_regression){
		.path = must_strdup(cell->identity.key.path),
		.transport = must_strdup(cell->identity.key.transport),
		.cell = must_strdup(cell->identity.key.name),
		.peer = string_copy(cell->identity.peer),
		.imported = report->imported,
		.lasted = !string_equal(report->sweep, report->first_sweep),
		.since = report->since,
		.excess = excess_of(&report->outcome.comparison),
		.summary = string_copy(report->outcome.comparison.summary),
	};
}

static struct regressed_path *provide(regressed_paths *paths,
				      const struct standing_regression *cell)
{
	struct regressed_path *added;

	for (size_t i = paths->count; i--;)
		if (string_equal(paths->item[i].worst->path, cell->path) &&
		    string_equal(paths->item[i].worst->peer, cell->peer))
			return &paths->item[i];
	added = list_append(paths);
	*added = (struct regressed_path){ .worst = cell, .since = cell->since };
	return added;
}

static bool is_worse(const struct standing_regression *a, const struct standing_regression *b)
{
	return a->imported != b->imported ? b->imported : a->excess > b->excess;
}

void regressed_paths_add(regressed_paths *paths, const struct standing_regression *cell)
{
	struct regressed_path *path = provide(paths, cell);

	path->cells++;
	path->since = MIN(path->since, cell->since);
	path->lasted |= cell->lasted;
	path->own_lasted |= cell->lasted && !cell->imported;
	if (is_worse(cell, path->worst))
		path->worst = cell;
}

static bool shows_at_another_peer(const regressed_paths *all, const struct regressed_path *path)
{
	list_for_each(other, all)
		if (other != path && other->lasted &&
		    string_equal(other->worst->path, path->worst->path))
			return true;
	return false;
}

/* One sweep is one piece of evidence, a peer may be the cause, and an import may be of any hosts.
 */
enum blame regressed_path_blame(const regressed_paths *all, const struct regressed_path *path)
{
	return path->own_lasted && (!path->worst->peer || shows_at_another_peer(all, path))
		       ? BLAME_HOST
		       : BLAME_UNKNOWN;
}

char *regressed_path_cause(const struct regressed_path *path)
{
	const struct standing_regression *worst = path->worst;
	struct text cause = { 0 };

	text_addf(&cause, "%s has regressed", *worst->cell ? worst->cell : "the default cell");
	if (worst->summary)
		text_addf(&cause, ": %s", worst->summary);
	if (path->cells > 1)
		text_addf(&cause, " (and %zu more)", path->cells - 1);
	return cause.data;
}
