/* What the files of tokens, keys and certificates held when the configuration was last loaded. */
#pragma once

#include "config/certificates.h"
#include "config/config.h"

/* What is not configured is empty. */
struct secrets {
	struct names tokens, fleet_tokens;
	struct text certificate, key, authorities;
	struct validity certificate_validity, authority_validity;
};

/* Checks them too, but for their dates. On failure nothing is left to free. */
int secrets_load(struct secrets *secrets, const struct config *config, struct error *error);
void secrets_free(struct secrets *secrets);

/* Fails if a certificate is not valid now. */
int secrets_check_dates(const struct secrets *secrets, const struct config *config,
			struct error *error);

/* Likewise for a reload. One that is @loaded already passes, or it would block other changes. */
int secrets_check_new_dates(const struct secrets *secrets, const struct secrets *loaded,
			    const struct config *config, struct error *error);

/* The one to show to peers, or NULL. */
const char *secrets_fleet_token(const struct secrets *secrets);

/* In a time that says nothing of how near @shown came to any of them. */
bool tokens_include(const struct names *tokens, const char *shown);
