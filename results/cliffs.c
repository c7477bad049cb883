#include "results/cliffs.h"

/* Published tables of healthy links have dips of up to 4%. */
#define CLIFF 0.10
#define PLATEAU 0.05

/* No message takes this many times as long as a larger one, but by chance. */
#define OUTLIER 2

struct size_point {
	char *path, *others; /* the cell's name without its size */
	uint64_t size;
	double value, low, high; /* rates */
	double lone_latency;     /* of one sample, or else 0 */
};

void size_curves_add(struct size_curves *curves, const struct identity *identity,
		     const struct sample *sample)
{
	const struct measure *measure = sample_main_measure(sample);
	struct size_point point = { .size = identity_number(identity, "size"),
				    .value = sample_value(sample, measure),
				    .low = sample->low,
				    .high = sample->high };

	/* A latency counts as the rate that it comes to. */
	if (measure->lower_is_better) {
		point.lone_latency = sample->repeats == 1 ? point.value : 0;
		point.value = (double)point.size / point.value;
		point.low = (double)point.size / sample->high;
		point.high = (double)point.size / sample->low;
	}
	if (!isfinite(point.value) || !point.size)
		return;
	point.path = must_strdup(identity->key.path);
	point.others = must_strdup(cell_key_beside_size(&identity->key));
	*list_append(curves) = point;
}

static int compare_curves(const struct size_point *a, const struct size_point *b)
{
	int order = strcmp(a->path, b->path);

	return order ? order : strcmp(a->others, b->others);
}

static int compare_points(const void *first, const void *second)
{
	const struct size_point *a = first, *b = second;
	int order = compare_curves(a, b);

	return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* Even its good trials are well below the other's bad ones. */
static bool has_fallen(const struct size_point *point, const struct size_point *from)
{
	return point->high < (1 - CLIFF) * from->low;
}

static struct cliff describe(const struct size_point *from, const struct size_point *to,
			     const struct size_point *end)
{
	struct cliff cliff = { .from_size = from->size,
			       .to_size = to->size,
			       .drop_ratio = 1 - to->value / from->value };

	string_set(&cliff.path, from->path);
	string_set(&cliff.cell, from->others);
	while (to < end && to->value < (1 - PLATEAU) * from->value)
		to++;
	cliff.recovered_size = to < end ? to->size : 0;
	return cliff;
}

/* A fall over several points is one cliff, from the end of the plateau to its foot. */
static void follow_curve(const struct size_point *point, const struct size_point *end,
			 struct cliffs *cliffs)
{
	const struct size_point *best = point, *edge = point;

	for (; point < end; point++) {
		if (point + 1 < end && point[1].lone_latency > 0 &&
		    point->lone_latency > OUTLIER * point[1].lone_latency)
			continue;
		if (has_fallen(point, best)) {
			while (point + 1 < end && has_fallen(point + 1, point))
				point++;
			*list_append(cliffs) = describe(edge, point, end);
			best = point;
		}
		if (point->low > best->low)
			best = point;
		if (point->value >= (1 - PLATEAU) * best->value)
			edge = point;
	}
}

void size_curves_finish(struct size_curves *curves, struct cliffs *cliffs)
{
	struct size_point *points = curves->item;

	list_release(cliffs, cliff_free);
	if (points)
		qsort(points, curves->count, sizeof(*points), compare_points);
	for (size_t first = 0, end = 0; points && first < curves->count; first = end) {
		while (end < curves->count && !compare_curves(&points[first], &points[end]))
			end++;
		follow_curve(&points[first], &points[end], cliffs);
	}
	size_curves_free(curves);
}

void size_curves_free(struct size_curves *curves)
{
	list_for_each(point, curves) {
		free(point->path);
		free(point->others);
	}
	free(curves->item);
	*curves = (struct size_curves){ 0 };
}
