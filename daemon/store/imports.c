#include "daemon/store/imports.h"

#include "daemon/store/archive.h"
#include "results/cliffs.h"

/* What was measured elsewhere, or long ago, must raise no alarm about a path here. */
static bool is_foreign(const struct new_import *import, const struct identity *identity)
{
	return !identity_is_imported(identity) &&
	       names_find(&import->local_paths, identity->key.path) < import->local_paths.count;
}

/* One at a time, since the results of all would take more memory than their trials. */
static void save_cell(struct result_saver *saver, struct new_import *import, size_t position,
		      struct size_curves *curves)
{
	struct cell *cell = &import->sweep.cells.item[position];
	struct assessment assessment = assessment_begin(cell, &import->sweep, import->criteria);
	struct series_row series = history_load(saver->store, &cell->identity.key, true);
	bool own = !is_foreign(import, &cell->identity);
	struct cell_result result;

	history_inform(&series.history, &assessment);
	size_curves_add(curves, &cell->identity, &assessment.sample);
	result = assessment_end(&assessment, cell);
	import->sweep.heading.verdicts[result.outcome.verdict]++;
	archive_add_result(saver,
			   &(struct new_result){ .position = position,
						 .cell = cell,
						 .result = &result,
						 .in_history = own,
						 .in_metrics = own && *saver->update->source.name },
			   series);
	cell_result_free(&result);
	outcome_free(&cell->outcome);
}

int imports_save(struct store *store, struct new_import *import, struct error *error)
{
	struct sweep *sweep = &import->sweep;
	struct sweep_update update = { .source = { .id = sweep->heading.id,
						   .name = or_empty(sweep->heading.name),
						   .started = sweep->heading.started,
						   .imported = true,
						   .criteria = import->criteria,
						   .sections = import->sections },
				       .heading = sweep->heading,
				       .details = &sweep->details,
				       .cell_lines = &import->cell_lines };
	struct size_curves curves = { 0 };
	struct result_saver saver;

	memset(sweep->heading.verdicts, 0, sizeof(sweep->heading.verdicts));
	text_clear(&import->cell_lines);
	store_begin_adding(store);
	saver = archive_begin(store, &update);
	for (size_t i = 0; i < sweep->cells.count && !store->failed; i++)
		save_cell(&saver, import, i, &curves);
	size_curves_finish(&curves, &sweep->details.cliffs);
	update.heading = sweep->heading;
	archive_end(&saver);
	return store_conclude(store, 0, error);
}

void new_import_free(struct new_import *import)
{
	sweep_free(&import->sweep);
	names_free(&import->local_paths);
	names_free(&import->sections);
	text_free(&import->cell_lines);
}
