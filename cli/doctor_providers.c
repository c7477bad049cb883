/* The doctor's check of libfabric. The worker lists its providers, so that this needs no library.
 */
#include <string.h>

#include "cli/doctor.h"
#include "cli/tool.h"
#include "common/programs.h"

/* What "WORKER --list" prints: a version, and then each provider with its devices. */
struct listing {
	char version[32];
	struct names providers, devices;
	struct text described;
};

static void listing_free(struct listing *listing)
{
	names_free(&listing->providers);
	names_free(&listing->devices);
	text_free(&listing->described);
}

static void take_provider(struct listing *listing, char *line)
{
	const char *name = strsep(&line, " ");

	if (!*name)
		return;
	text_addf(&listing->described, "%s%s", listing->providers.count ? ", " : "", name);
	if (line)
		text_addf(&listing->described, " (%s)", line);
	names_add(&listing->providers, name);
	while (line)
		names_add(&listing->devices, strsep(&line, " "));
}

static int read_listing(const char *program, struct listing *listing, struct error *error)
{
	auto_text struct text command = { 0 }, printed = { 0 };
	char *rest;

	if (!programs_include(program) || programs_enter_folder() < 0)
		return error_set(error, ENOENT, "%s is not installed", program);
	text_addf(&command, "./%s", program);
	if (tool_read(WORDS(command.data, "--list"), &printed, error) < 0)
		return -EIO;
	rest = printed.data;
	text_copy(listing->version, sizeof(listing->version), or_empty(strsep(&rest, "\n")));
	while (rest)
		take_provider(listing, strsep(&rest, "\n"));
	return 0;
}

static void check_path(struct doctor *doctor, const struct path_config *path,
		       const struct listing *listing)
{
	auto_free char *provider = must_strdup(path->provider);

	*strchrnul(provider, ';') = '\0';
	if (*provider && names_find(&listing->providers, provider) == listing->providers.count) {
		report(doctor, LEVEL_WARNING, "path %s: there is no provider %s", path->name,
		       provider);
		remedy(doctor,
		       "check its driver, and that the vendor's libfabric is the one loaded");
		return;
	}
	for_each_role(role) {
		const struct end_config *end = &path->end[role];

		if (!*end->device || *end->netns ||
		    names_find(&listing->devices, end->device) < listing->devices.count ||
		    inventory_find(&doctor->inventory, "", end->device))
			continue;
		report(doctor, LEVEL_WARNING, "path %s: no provider has a device %s", path->name,
		       end->device);
		remedy(doctor, "compare %s_device with the list above, and with 'fi_info'",
		       role_name(role));
	}
}

static void check_transport(struct doctor *doctor, enum transport transport)
{
	__attribute__((cleanup(listing_free))) struct listing listing = { 0 };
	const struct config *config = doctor->config;
	struct error error;
	int rc = read_listing(transports[transport].program, &listing, &error);

	if (!rc)
		report(doctor, LEVEL_OK, "version %s has %s", listing.version,
		       text_string(&listing.described));
	for (const struct path_config *path = config->paths;
	     path < config->paths + config->path_count; path++) {
		if (path->transport == transport && !rc) {
			check_path(doctor, path, &listing);
		} else if (path->transport == transport) {
			report(doctor, LEVEL_WARNING, "path %s: %s", path->name, error.message);
			remedy(doctor, "install the package %s, and the libfabric that it needs",
			       transports[transport].program);
		}
	}
}

void check_providers(struct doctor *doctor)
{
	for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
		if (transports[transport].has_providers)
			check_transport(doctor, transport);
}
