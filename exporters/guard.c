#include "exporters/guard.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"

/* Any other name may be one that a hostile site has pointed at 127.0.0.1. */
static bool names_this_host(const char *host)
{
	auto_free char *name = must_strdup(host);
	char own[HOST_NAME_MAX + 1] = "", *port = strrchr(name, ':');
	union address address;
	struct error ignored;

	if (port && !strchr(port, ']'))
		*port = '\0';
	gethostname(own, sizeof(own) - 1);
	return !address_parse(name, &address, NULL, &ignored) || !strcasecmp(name, own);
}

static bool same_origin(const char *origin, const char *host)
{
	const char *authority = strstr(origin, "://");

	return host && authority && !strcasecmp(authority + strlen("://"), host);
}

static int check_place(const struct credentials *credentials, struct error *error)
{
	const char *site = credentials->fetch_site;

	if (!address_is_loopback(credentials->client))
		return error_set(error, EPERM,
				 "without a token_file, requests that change something are taken "
				 "only from loopback");
	if (credentials->host && !names_this_host(credentials->host))
		return error_in(error, EPERM, "Host",
				"'%.64s' is not this host; use localhost or an IP address",
				credentials->host);
	if ((credentials->origin && !same_origin(credentials->origin, credentials->host)) ||
	    (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0))
		return error_in(error, EPERM, "Origin",
				"another site's page may not change anything");
	return 0;
}

int guard_check(const struct credentials *credentials, const struct secrets *secrets,
		bool for_peers, struct error *error)
{
	auto_free char *header =
		must_strdup(credentials->authorization ? credentials->authorization : "");
	char *token = header;
	const char *scheme = strsep(&token, " \t");

	if (!secrets->tokens.count && !(for_peers && secrets->fleet_tokens.count))
		return check_place(credentials, error);
	if (!token || strcasecmp(scheme, "Bearer") != 0)
		return error_set(error, EACCES,
				 "this needs a token, as 'Authorization: Bearer TOKEN'");
	token = text_trim(token);
	if (tokens_include(&secrets->tokens, token) ||
	    (for_peers && tokens_include(&secrets->fleet_tokens, token)))
		return 0;
	return error_set(error, EACCES, "the token is not one of the daemon's");
}
