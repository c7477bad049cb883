/* Cells in words. */
#pragma once

#include "common/units.h"
#include "report/table.h"
#include "results/sweep.h"

struct spelt {
	char text[256];
};

/* "rail0 to node2", "rail0 from node2", or the path alone if it has no peer. */
struct spelt route_name(const struct identity *identity);

/* As it is written in a request. */
struct spelt setting_text(const struct cell_setting *setting);

/* "9.41 ± 0.12 Gbit/s": mean and deviation. Empty if the cell has no such measure. */
struct spelt cell_mean(const struct cell *cell, const struct measure *measure);

/* "suspect: contended, unstable" and "regressed -15.0% (throughput)" */
struct spelt cell_status(const struct cell *cell);
struct spelt cell_verdict(const struct cell *cell);

/* "2 ok, 1 regressed" */
struct spelt verdict_counts(const struct sweep_heading *heading);
