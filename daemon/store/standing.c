#include "daemon/store/standing.h"

#include "daemon/store/series.h"

struct standing_reader {
	standing_list *cells;
	size_t with_json;
};

static void add_cell(void *context, const struct regressed_cell *cell)
{
	const struct standing_reader *reader = context;
	struct standing_regression *added = list_append(reader->cells);
	auto_json json_object *object = NULL;

	*added = standing_regression_of(cell);
	if (reader->cells->count > reader->with_json)
		return;
	object = to_json(regressed_cell, cell);
	added->json = must_strdup(json_text(object));
}

int standing_read(struct store *store, size_t with_json, standing_list *cells, struct error *error)
{
	return series_for_each_regressed(store, add_cell,
					 &(struct standing_reader){ cells, with_json }, error);
}

void standing_refresh(struct store *store)
{
	struct standing read = { .known = true, .judged = !store->standing_is_stale };
	struct error ignored;

	if (!store->cells_were_judged && !store->standing_is_stale)
		return;
	if (standing_read(store, MOST_STANDING_SHOWN, &read.cells, &ignored) < 0) {
		standing_free(&read);
		return;
	}
	standing_free(&store->standing);
	store->standing = read;
	store->cells_were_judged = store->standing_is_stale = false;
}

void standing_free(struct standing *standing)
{
	list_release(&standing->cells, standing_regression_free);
	standing->known = false;
}
