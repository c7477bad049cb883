#include "results/old/cliffs.h"

#include <math.h>
#include <string.h>

#include "results/old/sample.h"

/* Published tables of healthy links have dips of up to 4%. */
#define CLIFF 0.10
#define PLATEAU 0.05

/* No message takes this many times as long as a larger one, but by chance. */
#define OUTLIER 2

struct old_rung {
	char *path, *others; /* the cell's name without its size */
	uint64_t size;
	double value, low, high; /* rates */
	double lone_latency;     /* of one sample, or else 0 */
};

/* A latency counts as the rate that it comes to. */
static void turn_into_rate(struct old_rung *rung, json_object *sample)
{
	double size = (double)rung->size, shortest = rung->low;

	rung->lone_latency = json_get_u64(sample, "repeats") == 1 ? rung->value : 0;
	rung->value = size / rung->value;
	rung->low = size / rung->high;
	rung->high = size / shortest;
}

void ladders_add(struct ladders *ladders, json_object *cell, json_object *sample)
{
	const char *others = strchrnul(json_get_string(cell, "cell"), ' ');
	const struct measure *measure = old_sample_main_measure(sample);
	struct old_rung rung = {
		.size = json_get_u64(json_get(cell, "settings"), "size"),
		.value = old_sample_value(sample, measure),
		.low = json_get_double(sample, "low"),
		.high = json_get_double(sample, "high"),
	};

	if (measure->lower_is_better)
		turn_into_rate(&rung, sample);
	if (!isfinite(rung.value) || !rung.size)
		return;
	rung.path = must_strdup(json_get_string(cell, "path"));
	rung.others = must_strdup(others + (*others != '\0'));
	ladders->rungs = array_grow(ladders->rungs, ladders->count, sizeof(struct old_rung));
	ladders->rungs[ladders->count++] = rung;
}

static int compare_ladders(const struct old_rung *a, const struct old_rung *b)
{
	int order = strcmp(a->path, b->path);

	return order ? order : strcmp(a->others, b->others);
}

static int compare_rungs(const void *first, const void *second)
{
	const struct old_rung *a = first, *b = second;
	int order = compare_ladders(a, b);

	return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* Even its good trials are well below the other's bad ones. */
static bool has_fallen(const struct old_rung *rung, const struct old_rung *from)
{
	return rung->high < (1 - CLIFF) * from->low;
}

static json_object *describe(const struct old_rung *from, const struct old_rung *to,
			     const struct old_rung *end)
{
	json_object *cliff = json_new_object();

	json_put_string(cliff, "path", from->path);
	json_put_string(cliff, "cell", from->others);
	json_put_u64(cliff, "from_size", from->size);
	json_put_u64(cliff, "to_size", to->size);
	json_put_double(cliff, "drop_ratio", 1 - to->value / from->value);
	while (to < end && to->value < (1 - PLATEAU) * from->value)
		to++;
	if (to < end)
		json_put_u64(cliff, "recovered_size", to->size);
	return cliff;
}

/* A fall over several rungs is one cliff, from the end of the plateau to its foot. */
static void climb(const struct old_rung *rung, const struct old_rung *end, json_object *cliffs)
{
	const struct old_rung *best = rung, *edge = rung;

	for (; rung < end; rung++) {
		if (rung + 1 < end && rung[1].lone_latency > 0 &&
		    rung->lone_latency > OUTLIER * rung[1].lone_latency)
			continue;
		if (has_fallen(rung, best)) {
			while (rung + 1 < end && has_fallen(rung + 1, rung))
				rung++;
			json_append(cliffs, describe(edge, rung, end));
			best = rung;
		}
		if (rung->low > best->low)
			best = rung;
		if (rung->value >= (1 - PLATEAU) * best->value)
			edge = rung;
	}
}

json_object *ladders_find_cliffs(struct ladders *ladders)
{
	json_object *cliffs = json_new_array();
	struct old_rung *rungs = ladders->rungs;

	if (rungs)
		qsort(rungs, ladders->count, sizeof(*rungs), compare_rungs);
	for (size_t first = 0, end = 0; rungs && first < ladders->count; first = end) {
		while (end < ladders->count && !compare_ladders(&rungs[first], &rungs[end]))
			end++;
		climb(&rungs[first], &rungs[end], cliffs);
	}
	return cliffs;
}

void ladders_free(struct ladders *ladders)
{
	for (size_t i = 0; i < ladders->count; i++) {
		free(ladders->rungs[i].path);
		free(ladders->rungs[i].others);
	}
	free(ladders->rungs);
	*ladders = (struct ladders){ 0 };
}
