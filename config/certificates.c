#include "config/certificates.h"

#include <gnutls/x509.h>

struct bundle {
	gnutls_x509_crt_t *certificate;
	unsigned int count;
};

static struct bundle bundle_read(const struct text *pem)
{
	gnutls_datum_t datum = { (unsigned char *)pem->data, (unsigned int)pem->length };
	struct bundle bundle;

	if (!pem->length || gnutls_x509_crt_list_import2(&bundle.certificate, &bundle.count, &datum,
							 GNUTLS_X509_FMT_PEM, 0) < 0)
		return (struct bundle){ 0 };
	return bundle;
}

static void bundle_free(struct bundle *bundle)
{
	for (unsigned int i = 0; i < bundle->count; i++)
		gnutls_x509_crt_deinit(bundle->certificate[i]);
	gnutls_free(bundle->certificate);
}

#define auto_bundle __attribute__((cleanup(bundle_free)))

static struct validity validity_of(gnutls_x509_crt_t certificate)
{
	return (struct validity){ gnutls_x509_crt_get_activation_time(certificate),
				  gnutls_x509_crt_get_expiration_time(certificate) };
}

struct validity certificates_of_chain(const struct text *chain)
{
	auto_bundle struct bundle links = bundle_read(chain);
	struct validity all = { 0 };

	for (unsigned int i = 0; i < links.count; i++) {
		struct validity one = validity_of(links.certificate[i]);

		all.from = MAX(all.from, one.from);
		all.until = i ? MIN(all.until, one.until) : one.until;
	}
	return all;
}

static bool has_signed(gnutls_x509_crt_t authority, const struct bundle *chain)
{
	for (unsigned int i = 0; i < chain->count; i++)
		if (gnutls_x509_crt_check_issuer(chain->certificate[i], authority))
			return true;
	return false;
}

static void widen(struct validity *any, struct validity one)
{
	any->from = any->until ? MIN(any->from, one.from) : one.from;
	any->until = MAX(any->until, one.until);
}

struct validity certificates_of_authorities(const struct text *authorities,
					    const struct text *chain)
{
	auto_bundle struct bundle trusted = bundle_read(authorities), links = bundle_read(chain);
	struct validity any = { 0 }, signers = { 0 };

	for (unsigned int i = 0; i < trusted.count; i++) {
		struct validity one = validity_of(trusted.certificate[i]);

		widen(&any, one);
		if (has_signed(trusted.certificate[i], &links))
			widen(&signers, one);
	}
	return signers.until ? signers : any;
}

int validity_check(struct validity validity, const char *key, const char *file, struct error *error)
{
	time_t now = time(NULL);
	bool expired = now > validity.until;
	char date[32] = "";
	struct tm utc;

	if (!validity.until || (now >= validity.from && !expired))
		return 0;
	if (gmtime_r(expired ? &validity.until : &validity.from, &utc))
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &utc);
	return error_in(
		error, EKEYEXPIRED, key,
		expired ? "the certificate in %.200s expired at %s"
			: "the certificate in %.200s is not valid until %s; check the clock",
		file, date);
}
