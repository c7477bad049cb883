/* Text files as editors and shells really save them. */
#pragma once

#include "common/json.h"
#include "common/text.h"

/*
 * Rewrites @content as UTF-8 with no byte-order mark and only '\n' between lines. What word
 * processors and web pages put in place of spaces, quotes and hyphens becomes ASCII again.
 * Fails on what is no text at all.
 */
int encoding_normalise(struct text *content, struct error *error);

/* As json_parse(), with the same leniency. What is right as it stands is never rewritten. */
int encoding_parse_json(const struct text *content, json_object **object, struct error *error);

/* Likewise, as json_parse_strictly(). */
int encoding_parse_request(const struct text *content, json_object **object, struct error *error);
