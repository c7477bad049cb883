#include "config/devices.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/list.h"
#include "config/fleet.h"

/* The longest that leaves room in a path's name for a dot and the name of any netdev. */
#define LONGEST_SECTION (NAME_SIZE - 1 - IF_NAMESIZE)

static bool is_glob(const char *word)
{
	return strpbrk(word, "*?[");
}

/* As strsep() with a comma, a semicolon or a space, but for those within brackets. */
static char *take_word(char **rest)
{
	char *word = *rest, *at = word;

	for (; *at && !strchr(",; \t", *at); at++)
		if (*at == '[' && strchr(at, ']'))
			at = strchr(at, ']');
	*rest = *at ? at + 1 : NULL;
	*at = '\0';
	return text_unquote(word);
}

/* As a glob, Slurm's [0-11] would match only 0 and 1. */
static bool has_list_of_numbers(const char *word)
{
	for (const char *at = word; (at = strchr(at, '[')); at++) {
		size_t length = strcspn(at, "]");

		for (size_t i = 1; i < length && strcspn(at, "-,") < length; i++)
			if (isdigit((uint8_t)at[i]) && isdigit((uint8_t)at[i + 1]))
				return true;
	}
	return false;
}

static int check_word(const char *word, struct error *error)
{
	bool valid = !strchr(word, '[') == !strchr(word, ']');

	if (strchr(word, ':'))
		return error_set(error, EINVAL,
				 "in '%.40s', leave out the port: it is 1, and another needs a "
				 "section with tx_device and rx_device",
				 word);
	for (const char *at = word; *at; at++)
		valid &= isalnum((uint8_t)*at) || strchr("_-.*?[]!^,", *at);
	if (!valid)
		return error_set(error, EINVAL,
				 "'%.40s' is not a device's name, or a glob such as mlx5_[0-7]",
				 word);
	if (has_list_of_numbers(word))
		return error_set(error, EINVAL,
				 "in '%.40s', brackets match one character; write 0 to 11 as "
				 "mlx5_[0-9] mlx5_1[01]",
				 word);
	return is_glob(word) ? 0 : name_check(word, error);
}

int devices_parse(const char *text, void *member, struct error *error)
{
	auto_free char *copy = must_strdup(text);
	auto_text struct text list = { 0 };

	for (char *rest = copy; rest;) {
		const char *word = take_word(&rest);

		if (*word && check_word(word, error) < 0)
			return -EINVAL;
		if (*word)
			text_addf(&list, "%s%s", list.length ? " " : "", word);
	}
	if (!list.length)
		return error_set(error, EINVAL, "'%.40s' lists no device", text);
	if (!text_copy(member, OPTIONS_SIZE, list.data))
		return error_set(error, E2BIG, "longer than %d bytes; use globs", OPTIONS_SIZE - 1);
	return 0;
}

static struct names words_of(const struct path_config *section)
{
	auto_free char *copy = must_strdup(section->devices);
	struct names words = { 0 };

	for (char *rest = copy; rest && *rest;)
		names_add(&words, strsep(&rest, " "));
	return words;
}

static bool name_path(char name[NAME_SIZE], const struct path_config *section, const char *device)
{
	auto_text struct text whole = { 0 };
	struct error ignored;

	text_addf(&whole, "%s.%s", section->name, device);
	memset(name, 0, NAME_SIZE);
	return !name_check(whole.data, &ignored) && text_copy(name, NAME_SIZE, whole.data);
}

int devices_check_section(const struct path_config *section, struct error *error)
{
	auto_names struct names words = words_of(section);
	char name[NAME_SIZE];

	if (transports[section->transport].owns_device)
		return error_in(error, EINVAL, "devices", "does not apply to %s",
				transports[section->transport].name);
	for_each_role(role) {
		const struct end_config *end = &section->end[role];

		if (*end->device || *end->address || *end->netns)
			return error_in(error, EINVAL, "devices",
					"chooses both ends, so leave out %s_%s", role_name(role),
					*end->device ? "device"
						     : (*end->netns ? "netns" : "address"));
	}
	if (strlen(section->name) > LONGEST_SECTION)
		return error_in(error, E2BIG, "devices",
				"needs a section whose name has at most %d characters",
				LONGEST_SECTION);
	for (size_t i = 0; i < words.count; i++)
		if (!is_glob(words.name[i]) && !name_path(name, section, words.name[i]))
			return error_in(error, E2BIG, "devices",
					"'%s' makes a path's name of over %d characters",
					words.name[i], NAME_SIZE - 1);
	return 0;
}

static bool takes(const struct path_config *section, const char *device)
{
	auto_names struct names words = words_of(section);

	for (size_t i = 0; i < words.count; i++)
		if (!fnmatch(words.name[i], device, 0))
			return true;
	return false;
}

/* Returns whether any matched. */
static bool add_matches(struct names *devices, const char *glob, const struct names *known)
{
	bool any = false;

	for (size_t i = 0; i < known->count; i++) {
		if (fnmatch(glob, known->name[i], 0))
			continue;
		names_add_once(devices, known->name[i]);
		any = true;
	}
	return any;
}

/* "ib*" may match an adapter both as ibp12s0 and as its netdev ib0, and it is one rail. */
static struct names devices_of(const struct config *config, const struct path_config *section)
{
	auto_names struct names words = words_of(section);
	struct names devices = { 0 };

	for (size_t i = 0; i < words.count; i++) {
		if (!is_glob(words.name[i]))
			names_add_once(&devices, words.name[i]);
		else if (!transports[section->transport].uses_rdma ||
			 !add_matches(&devices, words.name[i], &config->rdma_devices))
			add_matches(&devices, words.name[i], &config->netdevs);
	}
	names_sort(&devices);
	return devices;
}

static bool has_section(const struct config *config, const char *name)
{
	list_for_each(section, &config->sections)
		if (!strcasecmp(section->name, name))
			return true;
	return false;
}

static struct path_config *add_path(struct config *config, const struct path_config *section)
{
	config->paths = array_grow(config->paths, config->path_count, sizeof(*section));
	return memcpy(&config->paths[config->path_count++], section, sizeof(*section));
}

/* A section that has the name of one of these paths takes its place. */
static void add_device(struct config *config, const struct path_config *section, const char *device)
{
	struct path_config *path;
	char name[NAME_SIZE];

	if (!name_path(name, section, device) || has_section(config, name) ||
	    config_find_path(config, name))
		return;
	path = add_path(config, section);
	memcpy(path->name, name, NAME_SIZE);
	memset(path->devices, 0, sizeof(path->devices));
	text_copy(path->section, sizeof(path->section), section->name);
	for_each_role(role)
		text_copy(path->end[role].device, NAME_SIZE, device);
}

/* The file has been checked with one device for each section, and @room is what that has left. */
static void expand(struct config *config, const struct path_config *section, size_t *room)
{
	auto_names struct names devices = devices_of(config, section);
	size_t more = devices.count ? (devices.count - 1) * fleet_most_paths(section) : 0;

	if (!devices.count || more > *room) {
		add_path(config, section)->too_many_devices = devices.count;
		return;
	}
	*room -= more;
	for (size_t i = 0; i < devices.count; i++)
		add_device(config, section, devices.name[i]);
}

static bool is_wanted(const struct config *config, const char *device)
{
	char name[NAME_SIZE];

	list_for_each(section, &config->sections)
		if (*section->devices && takes(section, device) && name_path(name, section, device))
			return true;
	return false;
}

/* Returns whether one was new. The class "net" also has a file, bonding_masters. */
static bool learn(const struct config *config, const char *class, struct names *known)
{
	auto_names struct names found = file_list("*", "%s/class/%s", config->sysfs_root, class);
	bool any = false;

	for (size_t i = 0; i < found.count; i++)
		if (is_wanted(config, found.name[i]) &&
		    file_exists("%s/class/%s/%s/.", config->sysfs_root, class, found.name[i]))
			any |= names_add_once(known, found.name[i]);
	return any;
}

static bool has_devices(const struct config *config)
{
	list_for_each(section, &config->sections)
		if (*section->devices)
			return true;
	return false;
}

bool devices_look(struct config *config)
{
	bool changed = !config->looked;
	size_t room = MAX_PATHS;

	if (!has_devices(config))
		return false;
	config->looked = true;
	changed |= learn(config, "net", &config->netdevs);
	changed |= learn(config, "infiniband", &config->rdma_devices);
	changed |= learn(config, "cxi", &config->rdma_devices);
	if (!changed)
		return false;
	list_for_each(section, &config->sections)
		room -= fleet_most_paths(section);
	config->path_count = 0;
	list_for_each(section, &config->sections)
		expand(config, section, &room);
	return true;
}

int devices_check_path(const struct path_config *path, struct error *error)
{
	if (!*path->devices)
		return 0;
	if (path->too_many_devices)
		return error_set(error, E2BIG,
				 "so many devices match %s that they make over %d paths",
				 path->devices, MAX_PATHS);
	return error_set(error, ENODEV, "no %s device matches %s",
			 transports[path->transport].uses_rdma ? "RDMA or network" : "network",
			 path->devices);
}

const char *devices_lacking(const struct config *config, const char *name)
{
	list_for_each(section, &config->sections) {
		size_t length = strlen(section->name);

		if (strncmp(name, section->name, length) != 0 || name[length] != '.' ||
		    is_glob(name) || !takes(section, name + length + 1))
			continue;
		name += length + 1;
		return names_find(&config->netdevs, name) < config->netdevs.count ||
				       names_find(&config->rdma_devices, name) <
					       config->rdma_devices.count
			       ? NULL
			       : name;
	}
	return NULL;
}

bool path_is_named_by(const struct path_config *path, const char *glob)
{
	auto_free char *start = must_strdup(glob);

	if (!fnmatch(glob, path->name, FNM_CASEFOLD) ||
	    (*path->section && !fnmatch(glob, path->section, FNM_CASEFOLD)))
		return true;
	for (char *dot; *path->devices && (dot = strrchr(start, '.'));) {
		*dot = '\0';
		if (!fnmatch(start, path->name, FNM_CASEFOLD))
			return true;
	}
	return false;
}
