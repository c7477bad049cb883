/* When the configured certificates are valid. GnuTLS loads an expired one without complaint. */
#pragma once

#include <time.h>

#include "common/error.h"
#include "common/text.h"

/* Wall clock. Both are 0 if there is no certificate. */
struct validity {
	time_t from, until;
};

/* While all certificates of the chain are valid. */
struct validity certificates_of_chain(const struct text *chain);

/*
 * While any of the authorities that signed @chain is valid, or without such any at all: a bundle
 * may well hold some that have expired.
 */
struct validity certificates_of_authorities(const struct text *authorities,
					    const struct text *chain);

/* Fails unless it is valid now, and blames @key, which names @file. */
int validity_check(struct validity validity, const char *key, const char *file,
		   struct error *error);
