/* A file of bearer tokens, one a line. The first is shown to others, and all are accepted. */
#pragma once

#include "common/file.h"

/* For the keys and certificates that go with them. */
#define LARGEST_PEM (4 * MIB)

/* No error quotes what the file holds. */
int tokens_read(const char *file, struct names *tokens, struct error *error);
