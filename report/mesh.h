/* A result of "pairs" or "accept" for people, and for CI servers. */
#pragma once

#include "report/cell_text.h"
#include "report/junit.h"
#include "report/report.h"
#include "results/mesh.h"

/* Writes the summaries of a result that has been concluded, and of its checks. */
void mesh_describe(struct mesh_result *result);

void report_mesh(struct page *page, const struct mesh_result *result);

/* Adds one suite to a JUnit document. */
void report_mesh_junit(struct text *document, const struct mesh_result *result);

/* In any format but JSON, as the @first or the @last of several results, or as both. */
void report_mesh_as(struct page *page, const struct mesh_result *result, enum format format,
		    bool first, bool last);

/* "accept node8: FAIL" */
struct spelt mesh_heading_text(const struct mesh_heading *heading);

/* "PASS", "FAIL" or "COULD NOT JUDGE" */
const char *mesh_outcome_text(enum mesh_outcome outcome);

/* For the files of this folder. */

void report_pairs(struct page *page, const struct mesh_result *result);
void report_accept(struct page *page, const struct mesh_result *result);

/* A line for each host and pair that was not measured, and each fault but the accepted host's. */
void report_mesh_findings(struct page *page, const struct mesh_result *result);

/* Its name, labels and id. */
void report_mesh_identity(struct page *page, const struct mesh_result *result);

/* "rail0", or "rail0 (size=1K)" */
struct spelt rail_title(const char *path, const char *variant);

static inline struct spelt pair_rail_title(const struct mesh_pair *pair)
{
	return rail_title(pair->cell.identity.key.path, pair->variant);
}

/* "loss", "retransmits", "round trip" */
const char *check_title(const struct host_check *check);

/* "outbound", "inbound", or "" for a port's check. */
const char *check_direction(const struct host_check *check);
bool check_had_no_trial(const struct host_check *check);

/* In the unit of that check; empty for NAN. */
struct quantity check_figure(enum check_id id, double value);

/* Where its limit comes from: "given", "peers reach 95 Mbit/s". */
struct spelt check_basis(const struct host_check *check);

static inline bool pair_has_recovered(const struct mesh_pair *pair)
{
	return pair->verdict && pair->verdict->recovered.count;
}

size_t mesh_count_recovered(const struct mesh_result *result);

/* Append whole sentences. */
void fault_describe(const struct faulty_host *fault, struct text *text);
void pair_describe_recovery(const struct mesh_pair *pair, struct text *text);
void pair_describe(const struct mesh_pair *pair, struct text *text);
