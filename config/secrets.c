#include "config/secrets.h"

#include <gnutls/crypto.h>
#include <string.h>

#include "common/encoding.h"
#include "common/tokens.h"

#define SHA256_SIZE 32

static int load_tokens(const char *file, struct names *tokens, struct error *error)
{
	if (*file && tokens_read(file, tokens, error) < 0)
		return error_blame(error, -EINVAL, "token_file");
	return 0;
}

static int load_pem(const char *key, const char *file, struct text *pem, struct error *error)
{
	if (!*file)
		return 0;
	if (file_read(file, LARGEST_PEM, pem, error) < 0)
		return error_blame(error, -EINVAL, key);
	if (!encoding_normalise(pem, error) && strstr(text_string(pem), "-----BEGIN "))
		return 0;
	return error_in(error, EINVAL, key, "%.200s is not in PEM", file);
}

static gnutls_datum_t datum_of(const struct text *pem)
{
	return (gnutls_datum_t){ (unsigned char *)pem->data, (unsigned int)pem->length };
}

static int try_out(const struct secrets *secrets, const struct config *config,
		   gnutls_certificate_credentials_t credentials, struct error *error)
{
	gnutls_datum_t certificate = datum_of(&secrets->certificate), key = datum_of(&secrets->key),
		       authorities = datum_of(&secrets->authorities);
	int rc = key.size ? gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key,
								GNUTLS_X509_FMT_PEM)
			  : 0;

	if (rc < 0)
		return error_set(error, EINVAL, "tls_cert: %.200s cannot be used with %.200s: %s",
				 config->tls_cert, config->tls_key, gnutls_strerror(rc));
	if (authorities.size && gnutls_certificate_set_x509_trust_mem(credentials, &authorities,
								      GNUTLS_X509_FMT_PEM) <= 0)
		return error_set(error, EINVAL, "ca_file: %.200s holds no certificate",
				 config->fleet.ca_file);
	return 0;
}

static int check_certificates(const struct secrets *secrets, const struct config *config,
			      struct error *error)
{
	gnutls_certificate_credentials_t credentials = NULL;
	int rc;

	if (!secrets->key.length && !secrets->authorities.length)
		return 0;
	gnutls_certificate_allocate_credentials(&credentials);
	rc = try_out(secrets, config, must(credentials), error);
	gnutls_certificate_free_credentials(credentials);
	return rc;
}

int secrets_load(struct secrets *secrets, const struct config *config, struct error *error)
{
	*secrets = (struct secrets){ 0 };
	if (!load_tokens(config->token_file, &secrets->tokens, error) &&
	    !load_tokens(config->fleet.token_file, &secrets->fleet_tokens, error) &&
	    !load_pem("tls_cert", config->tls_cert, &secrets->certificate, error) &&
	    !load_pem("tls_key", config->tls_key, &secrets->key, error) &&
	    !load_pem("ca_file", config->fleet.ca_file, &secrets->authorities, error) &&
	    !check_certificates(secrets, config, error)) {
		secrets->certificate_validity = certificates_of_chain(&secrets->certificate);
		secrets->authority_validity =
			certificates_of_authorities(&secrets->authorities, &secrets->certificate);
		return 0;
	}
	secrets_free(secrets);
	return -EINVAL;
}

static int check_if_new(struct validity validity, struct validity loaded, const char *key,
			const char *file, struct error *error)
{
	if (validity.from == loaded.from && validity.until == loaded.until)
		return 0;
	return validity_check(validity, key, file, error);
}

int secrets_check_new_dates(const struct secrets *secrets, const struct secrets *loaded,
			    const struct config *config, struct error *error)
{
	if (check_if_new(secrets->certificate_validity, loaded->certificate_validity, "tls_cert",
			 config->tls_cert, error) < 0)
		return -EKEYEXPIRED;
	return check_if_new(secrets->authority_validity, loaded->authority_validity, "ca_file",
			    config->fleet.ca_file, error);
}

int secrets_check_dates(const struct secrets *secrets, const struct config *config,
			struct error *error)
{
	return secrets_check_new_dates(secrets, &(struct secrets){ 0 }, config, error);
}

void secrets_free(struct secrets *secrets)
{
	names_free(&secrets->tokens);
	names_free(&secrets->fleet_tokens);
	text_free(&secrets->certificate);
	text_free(&secrets->key);
	text_free(&secrets->authorities);
}

const char *secrets_fleet_token(const struct secrets *secrets)
{
	const struct names *tokens =
		secrets->fleet_tokens.count ? &secrets->fleet_tokens : &secrets->tokens;

	return tokens->count ? tokens->name[0] : NULL;
}

static bool digest(const char *token, uint8_t sum[SHA256_SIZE])
{
	return !gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), sum);
}

/* Digests are of one length, so not even a token's length shows. */
bool tokens_include(const struct names *tokens, const char *shown)
{
	uint8_t given[SHA256_SIZE], known[SHA256_SIZE];
	bool found = false;

	if (!digest(shown, given))
		return false;
	for (size_t i = 0; i < tokens->count; i++)
		found |=
			digest(tokens->name[i], known) && !gnutls_memcmp(given, known, SHA256_SIZE);
	return found;
}
