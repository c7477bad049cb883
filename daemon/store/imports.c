#include "daemon/store/imports.h"

#include "daemon/store/archive.h"
#include "results/cliffs.h"

/* Lines for the answer, which a client may be slow to read. Any more are read back as it does. */
#define MOST_KEPT (8 * MIB)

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
	if (import->lines.length >= MOST_KEPT)
		return;
	text_add_bytes(&import->lines, saver->texts.line.data, saver->texts.line.length);
	import->cells_in_lines++;
}

static void save_sweep(struct store *store, struct new_import *import)
{
	struct sweep *sweep = &import->sweep;
	struct sweep_update update = { .source = { .id = sweep->heading.id,
						   .name = or_empty(sweep->heading.name),
						   .started = sweep->heading.started,
						   .imported = true,
						   .criteria = import->criteria,
						   .sections = import->sections },
				       .heading = sweep->heading,
				       .details = &sweep->details };
	struct result_saver saver = archive_begin(store, &update);
	struct size_curves curves = { 0 };

	import->number = update.saved.number;
	import->cells = sweep->cells.count;
	for (size_t i = 0; i < import->cells; i++) {
		if (!store->failed)
			save_cell(&saver, import, i, &curves);
		cell_free(&sweep->cells.item[i]);
	}
	sweep->cells.count = 0;
	size_curves_finish(&curves, &sweep->details.cliffs);
	update.heading = sweep->heading; /* now with its verdicts */
	archive_end(&saver);
}

int imports_save(struct store *store, struct new_import *import, struct error *error)
{
	store_begin_adding(store);
	if (store->failed) {
		store_conclude(store, 0, error);
		return store->busy ? -EBUSY : -EIO;
	}
	save_sweep(store, import);
	return store_conclude(store, 0, error);
}

void new_import_free(struct new_import *import)
{
	sweep_free(&import->sweep);
	names_free(&import->local_paths);
	names_free(&import->sections);
	text_free(&import->lines);
}
