/* Judges an import's cells against their histories, and saves them, in one transaction. */
#pragma once

#include "daemon/store/store.h"

struct new_import {
	struct sweep sweep; /* saving takes its cells, and adds the verdicts and the cliffs */
	struct criteria criteria;
	struct names local_paths, sections; /* of the config file */

	int64_t number;
	size_t cells;
	struct text lines; /* of the first so many, as from cells_read_json() */
	size_t cells_in_lines;
};

/* -EIO if the store fails it. -EBUSY if it is locked, and the import may be tried again. */
int imports_save(struct store *store, struct new_import *import, struct error *error);

void new_import_free(struct new_import *import);
