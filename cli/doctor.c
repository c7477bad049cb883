/* warmwire doctor: runs the checks, and prints what they find. It changes nothing. */
#include "cli/doctor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/shape.h"
#include "config/devices.h"
#include "plan/schedule.h"
#include "report/table.h"

static const struct {
	const char *name;
	check_fn *run;
	const char *all_well;
} checks[] = {
	{ "isolation", check_isolation, "workers have isolated CPUs" },
	{ "governor", check_governor, "no worker's CPU is set to save power" },
	{ "interrupts", check_interrupts, "no device interrupts an isolated or pinned CPU" },
	{ "memlock", check_memlock, "enough memory may be locked" },
	{ "huge pages", check_huge_pages, "there are huge pages" },
	{ "socket buffers", check_socket_buffers, "the limits are high enough" },
	{ "links", check_links, "no port is unreadable, down or at the wrong speed" },
	{ "MTU", check_mtu, "no fast link has a small or mismatched MTU" },
	{ "PCIe", check_pcie, "no NIC is held back by its slot" },
	{ "PCIe tree", check_pcie_tree, "no link of a GPU or a switch is below its capability" },
	{ "ACS", check_acs, "no switch redirects GPUDirect through the CPU" },
	{ "IOMMU", check_iommu, "it translates for no adapter that is beside a GPU" },
	{ "FEC", check_fec, "no port shows errors, or lacks FEC that it needs" },
	{ "port sharing", check_port_sharing, "no two devices are one physical port" },
	{ "libfabric", check_providers, "no path needs it" },
};

static const char *const level_names[] = {
	[LEVEL_OK] = "ok", [LEVEL_NOTE] = "note", [LEVEL_WARNING] = "warning"
};

static SHAPE(doctor_finding, FIELD(doctor_finding, check),
	     FIELD_ENUM(doctor_finding, level, level_names), FIELD(doctor_finding, finding),
	     FIELD(doctor_finding, remedy));
static SHAPE(doctor, FIELD_LIST(doctor, findings, doctor_finding, ALWAYS));

void report(struct doctor *doctor, enum level level, const char *format, ...)
{
	struct doctor_finding *found = list_append(&doctor->findings);
	va_list arguments;

	text_copy(found->check, sizeof(found->check), doctor->check);
	found->level = level;
	va_start(arguments, format);
	vsnprintf(found->finding, sizeof(found->finding), format, arguments);
	va_end(arguments);
	text_make_printable(found->finding);
}

void remedy(struct doctor *doctor, const char *format, ...)
{
	struct doctor_finding *last = &doctor->findings.item[doctor->findings.count - 1];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(last->remedy, sizeof(last->remedy), format, arguments);
	va_end(arguments);
	text_make_printable(last->remedy);
}

static void find_pinned(struct doctor *doctor)
{
	const struct config *config = doctor->config;

	doctor->pinned = CPU_COUNT(&config->reserved_cpus) ? config->reserved_cpus
							   : doctor->topology.isolated;
	for (size_t i = 0; i < config->path_count; i++)
		for_each_role(role)
			for (unsigned int j = 0; j < config->paths[i].end[role].cpus.count; j++)
				CPU_SET(config->paths[i].end[role].cpus.cpu[j], &doctor->pinned);
}

static void survey(struct doctor *doctor, const struct config *config)
{
	doctor->config = config;
	doctor->inventory = (struct inventory){ .sysfs = config->sysfs_root,
						.everywhere = !strcmp(config->sysfs_root, "/sys") };
	topology_read(&doctor->topology, config->sysfs_root);
	find_pinned(doctor);
	inventory_read(&doctor->inventory);
	doctor_find_pci(doctor);
}

static void examine(struct doctor *doctor)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		size_t before = doctor->findings.count;

		doctor->check = checks[i].name;
		checks[i].run(doctor);
		if (doctor->findings.count == before)
			report(doctor, LEVEL_OK, "%s", checks[i].all_well);
	}
}

static int examine_gpu(struct doctor *doctor, const struct invocation *invocation,
		       struct error *error)
{
	static const char *const names[] = { "gpu", "gemm_dim", "fft_len" };
	struct settings settings;

	if (invocation_option(invocation, "config"))
		return error_set(error, EINVAL, "--gpu reads no --config");
	if (invocation_option(invocation, "rails"))
		return error_set(error, EINVAL, "give --gpu or --rails, not both");
	settings_init(&settings, TRANSPORT_TCP);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *given = invocation_option(invocation, names[i]);
		const struct setting *setting = setting_find(names[i]);
		uint64_t value = setting->initial;

		/* A bare --gpu reads as "yes". */
		if (given && (i || strcmp(given, "yes") != 0) &&
		    setting_parse(setting, given, &value, error) < 0)
			return error_blame(error, -EINVAL, names[i]);
		setting_set(setting, &settings, value);
	}
	if (settings.gpu == GPU_AUTO)
		return error_in(error, EINVAL, "gpu",
				"the test has no NIC to go by; give a number");
	doctor->check = "GPU";
	check_gpu(doctor, &settings);
	return 0;
}

static int examine_host(struct doctor *doctor, const struct invocation *invocation,
			struct error *error)
{
	const char *rails = invocation_option(invocation, "rails");
	struct config config;
	int rc = 0;

	if (rails && invocation->json)
		return error_set(error, EINVAL, "--rails prints a config file, which is no JSON");
	if (invocation_option(invocation, "gemm_dim") || invocation_option(invocation, "fft_len"))
		return error_set(error, EINVAL, "--gemm_dim and --fft_len need --gpu");
	if (config_load(&config, invocation_option(invocation, "config"), schedule_read, error) < 0)
		return -EINVAL;
	devices_look(&config);
	survey(doctor, &config);
	if (rails)
		rc = doctor_print_rails(doctor, strcmp(rails, "yes") != 0 ? rails : NULL, error);
	else
		examine(doctor);
	inventory_free(&doctor->inventory);
	names_free(&doctor->gpus);
	names_free(&doctor->adapters);
	config_free(&config);
	return rc;
}

static void print_finding(const struct doctor_finding *found)
{
	print_line("%-8s %-15s %s", level_names[found->level], found->check, found->finding);
	if (*found->remedy)
		print_line("%24s remedy: %s", "", found->remedy);
}

static int run(struct invocation *invocation)
{
	auto_free struct doctor *doctor = must_calloc(1, sizeof(*doctor));
	auto_json json_object *result = NULL;
	int status = EXIT_SUCCESS;
	struct error error;

	if ((invocation_option(invocation, "gpu") ? examine_gpu : examine_host)(doctor, invocation,
										&error) < 0)
		return complain(&error);
	list_for_each(found, &doctor->findings) {
		if (found->level == LEVEL_WARNING)
			status = EXIT_FINDING;
		if (!invocation->json)
			print_finding(found);
	}
	result = to_json(doctor, doctor);
	if (invocation->json)
		print_json(result);
	struct_free(doctor, doctor);
	return status;
}

static const struct option_spec options[] = {
	{ "config", "FILE", "also check the CPUs and devices that this config names", ONE_VALUE },
	{ "rails", "HOSTS", "print a config file for this host's rails instead", VALUE_OR_YES },
	{ "gpu", "NUMBER", "test a GPU instead: check each workload's results, and time it",
	  VALUE_OR_YES },
	{ "gemm_dim", "N", "for that test", ONE_VALUE },
	{ "fft_len", "N", "likewise", ONE_VALUE },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check what on this host would spoil a measurement",
	.examples = "warmwire doctor --config /etc/warmwire/warmwire.conf\n"
		    "warmwire doctor --rails 'node[01-16]' > warmwire.conf\n"
		    "warmwire doctor --gpu\n",
	.options = options,
	.run = run,
};
