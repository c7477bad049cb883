/* The cells of a stored sweep, which has that @number. These give -EIO if the store fails them. */
#pragma once

#include "daemon/store/store.h"

/* Returns 1 if it has filled in @cell, and 0 beyond the last. */
int cells_read(struct store *store, int64_t number, size_t position, struct cell *cell,
	       struct error *error);

/* Appends the JSON of the cells from @position on, until it has @bytes. None beyond the last. */
int cells_read_json(struct store *store, int64_t number, size_t position, size_t bytes,
		    struct names *cells, struct error *error);

/* Within a transaction, once the cell's verdict and all its @trials are saved. */
void cells_save_summary(struct store *store, int64_t number, size_t position,
			const struct trials *trials);
