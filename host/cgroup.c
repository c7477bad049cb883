#include "host/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"

#define LARGEST_TABLE (16 * MIB)

/* Fields of a line of mountinfo, and those after its " - ". */
enum { MOUNT_ROOT = 3, MOUNT_POINT, MOUNT_FIELDS };
enum { MOUNT_TYPE, MOUNT_SOURCE, MOUNT_OPTIONS, TYPE_FIELDS };

/* NULL if the file cannot be read. */
static char *read_below(const char *folder, const char *name, struct text *content)
{
	auto_text struct text path = { 0 };
	struct error ignored;

	text_addf(&path, "%s/%s", folder, name);
	return file_read(path.data, LARGEST_TABLE, content, &ignored) < 0 ? NULL : content->data;
}

static bool split(char *line, const char *separator, char **field, size_t count)
{
	for (size_t i = 0; i < count; i++)
		field[i] = strsep(&line, separator);
	return field[count - 1];
}

static bool lists_cpu(char *controllers)
{
	while (controllers)
		if (!strcmp(strsep(&controllers, ","), "cpu"))
			return true;
	return false;
}

/* Lines are "ID:CONTROLLERS:PATH". On a host with both versions, the first has the controller. */
static const char *find_own(char *table, bool *unified)
{
	const char *path = NULL;

	while (table) {
		char *line = strsep(&table, "\n"), *id = strsep(&line, ":");
		char *controllers = strsep(&line, ":");

		*unified = !lists_cpu(controllers);
		if (!*unified)
			return line;
		if (!strcmp(id, "0"))
			path = line;
	}
	return path;
}

/* What is left of @path below @root; NULL if it is elsewhere. */
static const char *below(const char *root, const char *path)
{
	size_t length = strcmp(root, "/") != 0 ? strlen(root) : 0;

	if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return strcmp(path + length, "/") != 0 ? path + length : "";
}

/* The kernel writes a space as \040, and the backslash of systemd's "a\x2db.scope" as \134. */
static void unescape(char *field)
{
	for (char *at = field; (at = strchr(at, '\\')); at++) {
		if (strspn(at + 1, "01234567") < 3)
			continue;
		*at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

/* A container may have only its own cgroup mounted, and yet be told the whole path. */
static void try_mount(struct cgroup *cgroup, char *line, const char *path, bool unified)
{
	char *rest = strstr(line, " - "), *mount[MOUNT_FIELDS], *type[TYPE_FIELDS];

	if (!rest || !split(rest + strlen(" - "), " ", type, TYPE_FIELDS) ||
	    !split(line, " ", mount, MOUNT_FIELDS) ||
	    strcmp(type[MOUNT_TYPE], unified ? "cgroup2" : "cgroup") != 0 ||
	    !(unified || lists_cpu(type[MOUNT_OPTIONS])))
		return;
	unescape(mount[MOUNT_ROOT]);
	unescape(mount[MOUNT_POINT]);
	if (!below(mount[MOUNT_ROOT], path))
		return;
	snprintf(cgroup->folder, sizeof(cgroup->folder), "%s%s", mount[MOUNT_POINT],
		 below(mount[MOUNT_ROOT], path));
	cgroup->top = strlen(mount[MOUNT_POINT]);
}

/* The last mount counts, since it may cover an earlier one. */
void cgroup_find(struct cgroup *cgroup, const char *procfs)
{
	auto_text struct text memberships = { 0 }, table = { 0 };
	bool unified = false;
	const char *path = find_own(read_below(procfs, "self/cgroup", &memberships), &unified);
	char *mounts = path ? read_below(procfs, "self/mountinfo", &table) : NULL;

	*cgroup->folder = '\0';
	while (mounts)
		try_mount(cgroup, strsep(&mounts, "\n"), path, unified);
}

/* No quota is "max" in version 2, and -1 in version 1. */
static double read_cpus(const char *folder)
{
	char text[64], *period;
	double quota, length;

	if (file_read_attribute(text, sizeof(text), "%s/cpu.max", folder)) {
		quota = (double)strtoll(text, &period, 10);
		length = (double)strtoll(period, NULL, 10);
	} else {
		quota = (double)file_read_number(0, "%s/cpu.cfs_quota_us", folder);
		length = (double)file_read_number(0, "%s/cpu.cfs_period_us", folder);
	}
	return quota > 0 && length > 0 ? quota / length : NAN;
}

/* Returns whether the file has that count. */
static bool add_throttled(const char *folder, const char *name, uint64_t *sum)
{
	static const struct {
		const char *key;
		uint64_t unit;
	} versions[] = { { "throttled_time ", 1 }, { "throttled_usec ", MICROSECOND } };
	auto_text struct text content = { 0 };
	const char *table = read_below(folder, name, &content);

	for (size_t i = 0; i < ARRAY_SIZE(versions) && table; i++) {
		const char *line = strstr(table, versions[i].key);

		if (!line)
			continue;
		*sum += strtoull(line + strlen(versions[i].key), NULL, 10) * versions[i].unit;
		return true;
	}
	return false;
}

/*
 * cpu.stat counts what a cgroup's own quota did. Since Linux 6.6, cpu.stat.local includes the
 * quotas above it, also those that a container cannot see, such as its pod's.
 */
struct cpu_quota cgroup_read_quota(const struct cgroup *cgroup)
{
	auto_free char *folder = must_strdup(cgroup->folder);
	uint64_t throttled = 0;
	bool complete = false;
	double lowest = NAN;

	while (*folder && strlen(folder) >= cgroup->top) {
		double cpus = read_cpus(folder);
		char *slash = strrchr(folder, '/');

		complete = complete || add_throttled(folder, "cpu.stat.local", &throttled);
		if (!complete && cpus > 0)
			add_throttled(folder, "cpu.stat", &throttled);
		lowest = fmin(lowest, cpus);
		*(slash ? slash : folder) = '\0';
	}
	return (struct cpu_quota){ fmax(lowest, 0), throttled };
}
