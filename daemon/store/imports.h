/* Judges an import's cells against their histories, and saves them, in one transaction. */
#pragma once

#include "daemon/store/store.h"

struct new_import {
	struct sweep sweep; /* its heading and details get the verdicts and the cliffs */
	struct criteria criteria;
	struct names local_paths, sections; /* of the config file */
	struct text cell_lines;             /* gets the cells, as from cells_read_json() */
};

/* -EIO if the store fails it. It may then be tried again. */
int imports_save(struct store *store, struct new_import *import, struct error *error);

void new_import_free(struct new_import *import);
