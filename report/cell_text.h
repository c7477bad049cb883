/* Cells in words. These read a sweep's JSON, which may come from a file and lack anything. */
#pragma once

#include "common/json.h"
#include "common/units.h"
#include "report/table.h"

double cell_measure(json_object *cell, const char *measure, const char *statistic);

/* "lossfree_bps" for a search, "latency_seconds" if it has that, and else "throughput_bps". */
const char *cell_main_measure(json_object *cell);

/* Whether none of its cells is of Warmwire's own traffic. */
bool sweep_is_of_other_tools(json_object *sweep);

/* As it is written in a request; empty if the cell has no such setting. "path" is one too. */
struct spelt {
	char text[96];
};
struct spelt cell_setting(json_object *cell, const char *name);

/*
 * The settings worth showing, as the keys of an object: size, what varies, and what was @asked
 * for.
 */
json_object *sweep_telling_settings(json_object *sweep, bool asked);

/* "size=64K streams=2", of those among @settings that the cell has. */
void cell_name_settings(json_object *cell, json_object *settings, struct text *name);

/* "9.41 ± 0.12 Gbit/s": mean and deviation. The unit follows from the measure's name. */
struct spelt cell_mean(json_object *cell, const char *measure);

/* A column for each of @settings, and a cell's values in those. */
void table_setting_columns(struct table *table, json_object *settings);
void table_settings(struct table *table, json_object *cell, json_object *settings);

/* "suspect: contended, unstable" and "regressed -15.0% (throughput)" */
void table_status(struct table *table, json_object *cell);
void table_verdict(struct table *table, json_object *cell);

/* "2 ok, 1 regressed" */
void sweep_count_verdicts(json_object *sweep, struct text *text);

void join_strings(json_object *array, const char *separator, struct text *text);

/* A path, and the "peer" of @owner if it has one: "rail0 to node2". */
struct route_name {
	char text[256];
};

struct route_name route_name(const char *path, json_object *owner);

static inline struct route_name cell_route(json_object *cell)
{
	return route_name(json_get_string(cell, "path"), cell);
}
