#include "config/config.h"

#include <string.h>

#include "common/file.h"
#include "common/spelling.h"
#include "config/devices.h"
#include "config/dpdk.h"
#include "config/fleet.h"
#include "config/ini.h"
#include "config/keys.h"

static const char built_in[] = "[path loop-tcp]\ntransport = tcp\n"
			       "[path loop-udp]\ntransport = udp\n";

/* What the keys of one section are read into. */
struct target {
	const struct key *keys;
	void *object;
	struct path_config *path; /* if the section takes settings */
};

static int refuse_key(const struct target *target, const char *name, struct error *error)
{
	struct spelling spelling = { .word = name };

	if (key_find(daemon_keys, name))
		return error_set(error, EINVAL, "belongs in [daemon]");
	if (!target->path && key_find(fleet_keys, name))
		return error_set(error, EINVAL, "belongs in [fleet]");
	if (key_find(schedule_keys, name))
		return error_set(error, EINVAL, "belongs in a [sweep NAME] section");
	if (!target->path && (key_find(path_keys, name) || setting_find(name)))
		return error_set(error, EINVAL, "belongs in a [path NAME] section");
	for (const struct key *key = target->keys; key->name; key++)
		spelling_offer(&spelling, key->name);
	for (size_t i = 0; target->path && i < SETTING_COUNT; i++)
		spelling_offer(&spelling, setting_table[i].name);
	return spelling_refuse(&spelling, "unknown key", error);
}

static int read_setting(struct path_config *path, const struct setting *setting, const char *text,
			struct error *error)
{
	uint64_t value = 0;

	if (setting_parse(setting, text, &value, error) < 0)
		return -EINVAL;
	if (!setting_applies(setting, path->transport) && value != setting->initial)
		return error_set(error, EINVAL, "does not apply to %s",
				 transports[path->transport].name);
	setting_set(setting, &path->settings, value);
	return 0;
}

static int read_entry(const struct target *target, const struct ini_entry *entry,
		      struct error *error)
{
	const struct key *key = key_find(target->keys, entry->key);
	const struct setting *setting = target->path ? setting_find(entry->key) : NULL;

	if (!key && !setting)
		return refuse_key(target, entry->key, error);
	if (!*entry->value)
		return error_set(error, EINVAL, "has no value; leave the line out for the default");
	return key ? key_parse(key, entry->value, target->object, error)
		   : read_setting(target->path, setting, entry->value, error);
}

static int read_entries(const struct ini *ini, const struct ini_section *section,
			const struct target *target, struct error *error)
{
	for (size_t i = 0; i < section->count; i++) {
		const struct ini_entry *entry = &section->entries[i];

		if (read_entry(target, entry, error) < 0) {
			error_blame(error, -EINVAL, entry->key);
			return ini_blame(ini, entry->line, error);
		}
	}
	return 0;
}

static int family_of(const struct end_config *end)
{
	if (!*end->address)
		return AF_UNSPEC;
	return strchr(end->address, ':') ? AF_INET6 : AF_INET;
}

static int settle_addresses(struct path_config *path, struct error *error)
{
	struct end_config *tx = &path->end[ROLE_TX], *rx = &path->end[ROLE_RX];
	union address sender = { 0 };

	if (*tx->address)
		address_parse(tx->address, &sender, NULL, error);
	/* A peer that is told neither receives where it was called. */
	if (!*rx->address && !*rx->device && (!*path->peer || *rx->netns)) {
		if (*path->peer || strcmp(tx->netns, rx->netns) != 0 ||
		    (*tx->device && strcmp(tx->device, "lo") != 0) ||
		    (*tx->address && !address_is_loopback(&sender)))
			return error_in(error, EINVAL, "rx_address",
					"missing; only a loopback path can do without it or "
					"rx_device");
		text_copy(rx->address, sizeof(rx->address),
			  family_of(tx) == AF_INET6 ? "::1" : "127.0.0.1");
	}
	if (family_of(tx) && family_of(rx) && family_of(tx) != family_of(rx))
		return error_in(error, EINVAL, "rx_address",
				"one end has an IPv4 address and the other an IPv6 address");
	return 0;
}

/* Paths that are not warm take turns, and only while warm traffic rests. */
static int check_port_is_free(const struct config *config, const struct path_config *path,
			      struct error *error)
{
	const struct end_config *rx = &path->end[ROLE_RX];

	for (const struct path_config *other = config->paths; other < path; other++) {
		const struct end_config *its = &other->end[ROLE_RX];

		if (!path->rx_port || other->rx_port != path->rx_port || !other->warm ||
		    !path->warm || other->transport != path->transport ||
		    strcmp(its->netns, rx->netns) != 0 || strcmp(its->address, rx->address) != 0 ||
		    strcmp(its->device, rx->device) != 0)
			continue;
		return error_in(error, EADDRINUSE, "rx_port", "[path %s] has that port already",
				other->name);
	}
	return 0;
}

/* What no single key can tell. Blames a key. */
static int check_path(const struct config *config, struct path_config *path,
		      const struct ini_section *section, struct error *error)
{
	if (!ini_find(section, "transport"))
		return error_in(error, EINVAL, "transport", "missing from [path %s]", path->name);
	if (settings_check(&path->settings, path->transport, error) < 0 ||
	    fleet_check_path(config, path, error) < 0)
		return -EINVAL;
	if (path->rx_port && transports[path->transport].has_providers)
		return error_in(error, EINVAL, "rx_port",
				"does not apply to %s, whose provider chooses its ports",
				transports[path->transport].name);
	if (*path->devices)
		return devices_check_section(path, error);
	if (transports[path->transport].uses_eal)
		return dpdk_check_path(config, path, error);
	if (settle_addresses(path, error) < 0)
		return -EINVAL;
	return check_port_is_free(config, path, error);
}

static int read_path(struct config *config, const struct ini *ini,
		     const struct ini_section *section, struct error *error)
{
	const struct ini_entry *entry = ini_find(section, "transport");
	struct path_config *path;

	config->paths = array_grow(config->paths, config->path_count, sizeof(*path));
	path = memset(&config->paths[config->path_count++], 0, sizeof(*path));
	text_copy(path->name, sizeof(path->name), section->name);
	keys_set_initial(path_keys, path);
	/* The defaults depend on it, and so does what a device is. */
	if (entry && read_entry(&(struct target){ path_keys, path, path }, entry, error) < 0) {
		error_blame(error, -EINVAL, entry->key);
		return ini_blame(ini, entry->line, error);
	}
	settings_init(&path->settings, path->transport);

	if (read_entries(ini, section, &(struct target){ path_keys, path, path }, error) < 0)
		return -EINVAL;
	if (check_path(config, path, section, error) < 0)
		return ini_blame_key(ini, section, error);
	memcpy(list_append(&config->sections), path, sizeof(*path));
	return 0;
}

static int read_daemon(struct config *config, const struct ini *ini,
		       const struct ini_section *section, struct error *error)
{
	if (read_entries(ini, section, &(struct target){ daemon_keys, config, NULL }, error) < 0)
		return -EINVAL;
	if (!*config->tls_cert == !*config->tls_key)
		return 0;
	error_format(error, "missing; tls_cert and tls_key go together");
	error_blame(error, -EINVAL, *config->tls_cert ? "tls_key" : "tls_cert");
	return ini_blame_key(ini, section, error);
}

static int read_fleet(struct config *config, const struct ini *ini,
		      const struct ini_section *section, struct error *error)
{
	struct fleet_config *fleet = &config->fleet;

	if (read_entries(ini, section, &(struct target){ fleet_keys, fleet, NULL }, error) < 0)
		return -EINVAL;
	fleet->self_given = *fleet->self;
	return fleet_check(fleet, error) < 0 ? ini_blame_key(ini, section, error) : 0;
}

/* In the order in which they are read: each may refer to those before it. */
static const struct section_kind {
	const char *name;
	bool named;
	section_reader *read; /* NULL for the caller's */
} section_kinds[] = {
	{ "daemon", false, read_daemon },
	{ "fleet", false, read_fleet },
	{ "path", true, read_path },
	{ "sweep", true, NULL },
};

static const struct section_kind *kind_of(const struct ini_section *section, struct error *error)
{
	struct spelling spelling = { .word = section->kind };

	for (size_t i = 0; i < ARRAY_SIZE(section_kinds); i++) {
		if (!strcasecmp(section->kind, section_kinds[i].name))
			return &section_kinds[i];
		spelling_offer(&spelling, section_kinds[i].name);
	}
	spelling_refuse(&spelling, "unknown section", error);
	error_prefix(error, "[%.40s]: ", section->kind);
	return NULL;
}

static int check_heading(const struct ini *ini, const struct ini_section *section,
			 const struct section_kind *kind, struct error *error)
{
	size_t siblings = 0;

	if (kind->named && !*section->name)
		return error_set(error, EINVAL, "[%s] needs a name: [%s NAME]", kind->name,
				 kind->name);
	if (!kind->named && *section->name)
		return error_set(error, EINVAL, "[%s] takes no name", kind->name);
	if (kind->named && name_check(section->name, error) < 0)
		return -EINVAL;
	for (const struct ini_section *earlier = ini->sections; earlier < section; earlier++) {
		if (strcasecmp(earlier->kind, kind->name) != 0)
			continue;
		if (!strcasecmp(earlier->name, section->name))
			return error_set(error, EINVAL, "[%s%s%s] is already on line %u",
					 kind->name, kind->named ? " " : "", section->name,
					 earlier->line);
		if (++siblings == MAX_PATHS)
			return error_set(error, E2BIG, "more than the limit of %d %ss", MAX_PATHS,
					 kind->name);
	}
	return 0;
}

static int read_sections(struct config *config, const struct ini *ini,
			 const struct section_kind *wanted, section_reader *read,
			 struct error *error)
{
	for (size_t i = 0; i < ini->count; i++) {
		const struct ini_section *section = &ini->sections[i];
		const struct section_kind *kind = kind_of(section, error);

		if (!kind || (kind == wanted && check_heading(ini, section, kind, error) < 0))
			return ini_blame(ini, section->line, error);
		if (kind == wanted && read(config, ini, section, error) < 0)
			return -EINVAL;
	}
	return 0;
}

int config_parse(struct config *config, const char *file, const struct text *content,
		 section_reader *read_sweep, struct error *error)
{
	struct ini ini = { .file = file };
	int rc;

	memset(config, 0, sizeof(*config));
	keys_set_initial(daemon_keys, config);
	text_add_bytes(&ini.content, text_string(content), content->length);
	rc = ini_parse(&ini, error);
	config->empty = !ini.count;
	for (size_t i = 0; i < ARRAY_SIZE(section_kinds) && !rc; i++)
		rc = read_sections(config, &ini, &section_kinds[i],
				   section_kinds[i].read ? section_kinds[i].read : read_sweep,
				   error);
	ini_free(&ini);
	if (rc < 0)
		config_free(config);
	else
		fleet_find_self(config);
	return rc;
}

int config_load(struct config *config, const char *file, section_reader *read_sweep,
		struct error *error)
{
	auto_text struct text content = { 0 };

	if (!file)
		text_add(&content, built_in);
	else if (file_read(file, MAX_CONFIG_SIZE, &content, error) < 0)
		return -EINVAL;
	return config_parse(config, file ? file : "built-in", &content, read_sweep, error);
}

void config_free(struct config *config)
{
	names_free(&config->fleet.hosts);
	names_free(&config->fleet.former);
	names_free(&config->fleet.guests);
	free(config->fleet.host_list);
	config->fleet.host_list = NULL;
	names_free(&config->netdevs);
	names_free(&config->rdma_devices);
	free(config->sections.item);
	config->sections.item = NULL;
	config->sections.count = 0;
	free(config->paths);
	config->paths = NULL;
	config->path_count = 0;
	while (config->schedule_count)
		free(config->schedules[--config->schedule_count].request);
	free(config->schedules);
	config->schedules = NULL;
}

const struct path_config *config_find_path(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->path_count; i++)
		if (!strcmp(config->paths[i].name, name))
			return &config->paths[i];
	return NULL;
}

bool path_config_equal(const struct path_config *a, const struct path_config *b)
{
	return !memcmp((const char *)a, (const char *)b, sizeof(*a));
}

bool end_config_is_loopback(const struct end_config *end)
{
	union address address;
	struct error ignored;

	return !strcmp(end->device, "lo") ||
	       (!address_parse(end->address, &address, NULL, &ignored) &&
		address_is_loopback(&address));
}

int path_config_reverse(const struct path_config *path, struct path_config *reversed,
			struct error *error)
{
	const struct end_config *tx = &path->end[ROLE_TX], *rx = &path->end[ROLE_RX];

	memcpy(reversed, path, sizeof(*path));
	memcpy(&reversed->end[ROLE_TX], rx, sizeof(*rx));
	memcpy(&reversed->end[ROLE_RX], tx, sizeof(*tx));
	/* Both ways at once would need the one port twice. */
	if (end_config_is_loopback(rx))
		reversed->rx_port = 0;
	if (end_config_is_placed(tx))
		return 0;
	if (!end_config_is_loopback(rx) || strcmp(tx->netns, rx->netns) != 0)
		return error_set(error, EINVAL,
				 "[path %s] has no tx_address or tx_device to receive on",
				 path->name);
	memcpy(reversed->end[ROLE_RX].address, rx->address, sizeof(rx->address));
	memcpy(reversed->end[ROLE_RX].device, rx->device, sizeof(rx->device));
	return 0;
}

void config_list_sweeps(const struct config *config, struct names *names)
{
	for (size_t i = 0; i < config->schedule_count; i++)
		names_add(names, config->schedules[i].name);
}

const struct schedule_config *config_find_schedule(const struct config *config, const char *name,
						   struct error *error)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < config->schedule_count; i++) {
		if (!strcasecmp(config->schedules[i].name, name))
			return &config->schedules[i];
		spelling_offer(&spelling, config->schedules[i].name);
	}
	spelling_refuse(&spelling, "is not a [sweep NAME] of the config file", error);
	error_prefix(error, "'%.64s' ", name);
	return NULL;
}
