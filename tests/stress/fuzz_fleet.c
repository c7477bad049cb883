/* What other hosts tell of their flows, results of a whole fleet, and stored blocks of series. */
#include "daemon/fleet/host_report.h"
#include "fabric/localise.h"
#include "report/mesh.h"
#include "report/mesh_comparison_report.h"
#include "tests/stress/fuzz.h"
#include "watch/timeseries.h"

/* Each line is one host's report. */
void fuzz_fleet(struct text *input)
{
	fleet_evidence hosts = { 0 };
	auto_struct(fabric_map) map = { 0 };
	fault_list faults = { 0 };
	struct error error;

	for (char *rest = input->data, *line; (line = strsep(&rest, "\n"));) {
		auto_json json_object *message = NULL;
		auto_struct(host_report) report = { 0 };

		if (json_parse(line, strlen(line), &message, &error) < 0)
			continue;
		from_json(host_report, message, &report);
		struct_copy(host_evidence, list_append(&hosts), &report.evidence);
	}
	localise(&hosts, 20000 * DAY, &faults, &map);
	list_for_each(fault, &faults)
		assert(fault->summary &&
		       (fault->symptom != SYMPTOM_LOSS || !(fault->value < 0 || fault->value > 1)));
	list_release(&faults, fault_free);
	list_release(&hosts, host_evidence_free);
}

void fuzz_pairs(struct text *input)
{
	struct sweep stored = { .details.mesh_json = input->data };
	auto_struct(mesh_result) result = mesh_of_sweep(&stored);
	auto_struct(mesh_comparison) comparison = { 0 };
	struct page page = { 0 };
	struct error error;

	report_mesh_as(&page, &result, FORMAT_CSV, true, true);
	report_mesh_as(&page, &result, FORMAT_JUNIT, true, true);
	report_mesh_as(&page, &result, FORMAT_MARKDOWN, true, true);
	if (!mesh_compare(&result, &result, 0, &comparison, &error)) {
		report_mesh_comparison(&page, &comparison);
		report_mesh_comparison_as_junit(&page.text, &comparison);
	}
	text_free(&page.text);
}

void fuzz_block(struct text *input)
{
	auto_text struct text bytes = { 0 };
	struct block block = { 0 }, merged = { 0 };

	if (block_decode(&block, (const uint8_t *)input->data, input->length)) {
		for (size_t measure = 0; measure < MAX_MEASURES; measure++) {
			for (size_t step = 0; step < BLOCK_STEPS; step++) {
				struct observation seen = block_get(&block, measure, step);

				block_add(&merged, measure, 0, &seen);
			}
		}
		block_encode(&block, &bytes);
		assert(bytes.length <= input->length);
	}
	block_free(&block);
	block_free(&merged);
}
