/* [sweep NAME]: when it runs, and the fields of a request. */
#pragma once

#include "config/config.h"
#include "config/ini.h"

/* All paths must have been read. */
int schedule_read(struct config *config, const struct ini *ini, const struct ini_section *section,
		  struct error *error);
