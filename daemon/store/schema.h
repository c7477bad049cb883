/* The tables of the store's format. */
#pragma once

#include "daemon/store/store.h"

/* Each takes a file from the format of its index to the next. An empty file has format 0. */
extern const char *const store_migrations[STORE_FORMAT];
