/* Runs the caller's own command, and keeps what it prints. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/*
 * Its standard output is copied to @shown as it comes, and all else is inherited. -ECHILD if it ran
 * and failed; -EFBIG if it printed more than @limit.
 */
int capture(char *const *words, int shown, size_t limit, struct text *output, struct error *error);
