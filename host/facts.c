#include "host/facts.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/file.h"

bool host_governor(const char *sysfs, int cpu, char *governor, size_t size)
{
	return file_read_attribute(governor, size,
				   "%s/devices/system/cpu/cpu%d/cpufreq/scaling_governor", sysfs,
				   cpu) &&
	       !text_make_printable(governor);
}

static void put_governors(json_object *host, const char *sysfs, const cpu_set_t *online)
{
	auto_text struct text all = { 0 };
	char governor[32];

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, online) &&
		    host_governor(sysfs, cpu, governor, sizeof(governor)) &&
		    !strstr(text_string(&all), governor))
			text_addf(&all, "%s%s", all.length ? ", " : "", governor);
	json_put_string(host, "governor", text_string(&all));
}

static const char *cpuinfo_value(const char *text, const char *key, char *value, size_t size)
{
	const char *line = strstr(text, key), *colon = line ? strchr(line, ':') : NULL;

	text_copy(value, size, colon ? colon + 1 : "");
	*strchrnul(value, '\n') = '\0';
	text_make_printable(value);
	return text_trim(value);
}

/* Only the first processor is read: on x86 the whole file takes long. arm64 has no model name. */
static void put_cpu_model(json_object *host, const char *procfs)
{
	char text[1024], first[128], second[32];
	auto_text struct text model = { 0 };

	file_read_attribute(text, sizeof(text), "%s/cpuinfo", procfs);
	text_add(&model, cpuinfo_value(text, "model name", first, sizeof(first)));
	if (!model.length && strstr(text, "CPU part"))
		text_addf(&model, "implementer %s, part %s",
			  cpuinfo_value(text, "CPU implementer", first, sizeof(first)),
			  cpuinfo_value(text, "CPU part", second, sizeof(second)));
	json_put_string(host, "cpu", text_string(&model));
}

/* An empty list is a fact too. */
static void put_cpus(json_object *host, const char *key, const cpu_set_t *cpus)
{
	auto_text struct text list = { 0 };

	cpuset_format(cpus, &list);
	json_put(host, key, json_object_new_string(text_string(&list)));
}

json_object *host_facts(const struct config *config, const struct topology *topology)
{
	json_object *host = json_new_object(), *libraries;
	struct utsname system = { 0 };

	uname(&system);
	text_make_printable(system.nodename);
	json_put_string(host, "name", system.nodename);
	json_put_string(host, "kernel", system.release);
	json_put_string(host, "architecture", system.machine);
	put_cpu_model(host, config->procfs_root);
	put_cpus(host, "online_cpus", &topology->online);
	put_cpus(host, "isolated_cpus", &topology->isolated);
	put_cpus(host, "nohz_full_cpus", &topology->tickless);
	put_governors(host, config->sysfs_root, &topology->online);
	libraries = json_put(host, "libraries", json_new_object());
	json_put_string(libraries, "warmwire", VERSION);
	json_put_string(libraries, "glibc", gnu_get_libc_version());
	json_put_string(libraries, "json-c", json_c_version());
	json_put(host, "ports", json_new_array());
	return host;
}
