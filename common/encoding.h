/* Text files as editors and shells really save them. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/*
 * Rewrites @content as UTF-8 with no byte-order mark and only '\n' between lines. What word
 * processors and web pages put in place of spaces, quotes and hyphens becomes ASCII again.
 * Fails on what is no text at all.
 */
int encoding_normalise(struct text *content, struct error *error);
