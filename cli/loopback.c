/* warmwire loopback. Standard output holds a config and nothing else, so it can go to a file. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cable.h"
#include "cli/command.h"
#include "cli/loopback_setup.h"
#include "common/clock.h"
#include "common/dpdk.h"
#include "common/programs.h"

#define LINK_TIMEOUT (20 * SECOND)
#define LINK_POLL_INTERVAL (200 * MILLISECOND)

/* What --json prints. */
struct loopback_result {
	bool up;
	loopback_ends ends;
	struct names commands;
	char *config;
};

static SHAPE(loopback_result, FIELD(loopback_result, up, ALWAYS),
	     FIELD_LIST(loopback_result, ends, loopback_end),
	     FIELD(loopback_result, commands, ALWAYS), FIELD(loopback_result, config));

/* Adds each end's link to the plan. Returns whether both are up. */
static bool read_links(struct loopback_plan *plan)
{
	const char *devices[] = { plan->ends.item[0].device, plan->ends.item[1].device };
	auto_inventory struct inventory inventory = {
		.sysfs = "/sys", .everywhere = true, .pattern_count = 2, .patterns = devices
	};
	bool both = true;

	inventory_read(&inventory);
	list_for_each(end, &plan->ends) {
		const struct inventory_port *found =
			inventory_find(&inventory, end->netns, end->device);

		both &= found && found->port.up;
		text_copy(end->link, sizeof(end->link),
			  found ? (found->port.up ? "up" : "down") : "not visible");
		if (found && found->port.speed)
			end->speed_bps = found->port.speed;
	}
	return both;
}

static bool wait_for_links(struct loopback_plan *plan)
{
	const struct timespec pause = clock_timespec(LINK_POLL_INTERVAL);
	uint64_t deadline = clock_now() + LINK_TIMEOUT;

	while (!read_links(plan)) {
		if (clock_now() > deadline)
			return false;
		nanosleep(&pause, NULL);
	}
	return true;
}

/* By address and not by device, so that the config outlasts a change of names. */
static void write_path(struct text *config, const struct loopback_plan *plan,
		       enum transport transport)
{
	const struct loopback_end *ends = plan->ends.item;
	uint64_t speed = ends[0].speed_bps;

	text_addf(config, "\n[path cable-%s]\ntransport = %s\n", transports[transport].name,
		  transports[transport].name);
	for_each_role(role)
		text_addf(config, "%s_netns = %s\n%s_address = %s\n", role_name(role),
			  ends[role].netns, role_name(role), ends[role].address);
	if (speed)
		text_addf(config, "link_speed = %s\n", units_format(UNIT_RATE, speed).text);
	if (transports[transport].sized_by_mtu)
		text_addf(config, "size = %u\n", plan->mtu - IP_AND_UDP_HEADERS);
}

/* DPDK would take the ports away from the other transports, and libfabric's repeat them. */
static bool is_available(const struct loopback_plan *plan, enum transport transport)
{
	const struct loopback_end *ends = plan->ends.item;

	if (transports[transport].owns_device || transports[transport].has_providers)
		return false;
	return !transports[transport].uses_rdma ||
	       (programs_include(transports[transport].program) && ends[0].rdma.count &&
		ends[1].rdma.count);
}

static void write_config(struct text *config, const struct loopback_plan *plan)
{
	list_for_each(end, &plan->ends)
		text_addf(config, "# %s is in %s, with MTU %u%s%s.\n", end->device, end->netns,
			  plan->mtu, *end->link ? "; its link is " : "", end->link);
	for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
		if (is_available(plan, transport))
			write_path(config, plan, transport);
}

static void show(const struct invocation *invocation, const struct tools *tools,
		 const struct loopback_plan *plan)
{
	struct loopback_result result = { plan->ends.count, plan->ends, tools->changes, NULL };
	auto_text struct text config = { 0 };

	if (result.up)
		write_config(&config, plan);
	result.config = config.data;
	if (invocation->json) {
		auto_json json_object *object = to_json(loopback_result, &result);

		print_json(object);
		return;
	}
	for (size_t i = 0; tools->dry_run && i < tools->changes.count; i++)
		printf("# would run: %s\n", tools->changes.name[i]);
	fputs(result.up ? config.data : (tools->dry_run ? "" : "# The loopback is down.\n"),
	      stdout);
}

static int read_mtu(const struct invocation *invocation, uint64_t *mtu, struct error *error)
{
	const char *text = invocation_option(invocation, "mtu");

	if (text && units_parse_range(UNIT_COUNT, text, 576, UINT16_MAX, mtu, error) < 0)
		return error_blame(error, -EINVAL, "--mtu");
	return 0;
}

static int check_same_setup(const struct invocation *invocation, const struct loopback_plan *plan,
			    uint64_t mtu, struct error *error)
{
	const struct loopback_end *ends = plan->ends.item;
	bool same = !mtu || mtu == plan->mtu;

	for (size_t i = 1; i < invocation->operand_count; i++)
		same &= !strcmp(invocation->operands[i], ends[i - 1].device);
	if (same)
		return 0;
	return error_set(error, EBUSY,
			 "it is up already, on %s and %s with MTU %u; take it down first",
			 ends[0].device, ends[1].device, plan->mtu);
}

static int build(const struct invocation *invocation, struct tools *tools, uint64_t mtu,
		 struct loopback_plan *plan, struct error *error)
{
	const char *sysfs = invocation_option(invocation, "sysfs-root");
	auto_inventory struct inventory inventory = { .sysfs = sysfs ? sysfs : "/sys" };
	const struct port *pair[2];
	struct error while_undoing;

	inventory_read(&inventory);
	if (cable_choose(&inventory,
			 invocation->operand_count > 1 ? invocation->operands + 1 : NULL, pair,
			 error) < 0)
		return -ENODEV;
	if (setup_plan(plan, inventory.sysfs, pair, (unsigned int)mtu, error) < 0)
		return -EINVAL;
	if (!setup_build(tools, plan, error))
		return 0;
	if (!setup_tear_down(tools, plan, &while_undoing))
		setup_remove_state();
	return -EIO;
}

static int down(struct tools *tools, struct loopback_plan *plan, struct error *error)
{
	if (setup_tear_down(tools, plan, error) < 0)
		return -EIO;
	if (!tools->dry_run)
		setup_remove_state();
	loopback_plan_free(plan);
	return 0;
}

static int up(const struct invocation *invocation, struct tools *tools, struct loopback_plan *plan,
	      struct error *error)
{
	bool broken = !setup_is_intact(plan);
	uint64_t mtu = 0;

	if (read_mtu(invocation, &mtu, error) < 0 || (broken && down(tools, plan, error) < 0))
		return -EIO;
	if (broken && tools->dry_run) {
		fputs("warmwire: these steps clear a broken setup, which is then built again\n",
		      stderr);
		return 0;
	}
	if ((plan->ends.count ? check_same_setup(invocation, plan, mtu, error)
			      : build(invocation, tools, mtu, plan, error)) < 0)
		return -EIO;
	if (!tools->dry_run && !wait_for_links(plan))
		fputs("warmwire: the ports are set up, but have no link: check the cable\n",
		      stderr);
	return 0;
}

static int act(const struct invocation *invocation, struct tools *tools, struct loopback_plan *plan,
	       struct error *error)
{
	const char *verb = invocation->operand_count ? invocation->operands[0] : "";
	bool is_up = !strcmp(verb, "up"), is_status = !strcmp(verb, "status");

	if (!(is_up || is_status || !strcmp(verb, "down")) ||
	    !(invocation->operand_count == 1 || (is_up && invocation->operand_count == 3)))
		return error_set(error, EINVAL,
				 "usage: warmwire loopback up [DEVICE DEVICE] | down | status");
	if (setup_load(plan, error) < 0)
		return -EIO;
	if (is_status)
		return plan->ends.count && read_links(plan) ? EXIT_SUCCESS : EXIT_FINDING;
	if (geteuid() && !tools->dry_run)
		return error_set(error, EPERM, "this takes root; --dry-run shows what it would do");
	return is_up ? up(invocation, tools, plan, error) : down(tools, plan, error);
}

static int run(struct invocation *invocation)
{
	auto_struct(loopback_plan) plan = { 0 };
	struct tools tools = { .dry_run = invocation_option(invocation, "dry-run") };
	struct error error;
	int status = act(invocation, &tools, &plan, &error);

	if (status >= 0)
		show(invocation, &tools, &plan);
	names_free(&tools.changes);
	return status < 0 ? complain(&error) : status;
}

static const struct option_spec options[] = {
	{ "mtu", "BYTES", "by default 9000, or the most that the ports can do", ONE_VALUE },
	{ "dry-run", NULL, "list the commands, and change nothing", ONE_VALUE },
	{ "sysfs-root", "DIR", "where sysfs is mounted", ONE_VALUE },
	{ 0 },
};

const struct command loopback_command = {
	.name = "loopback",
	.operands = "up [DEVICE DEVICE] | down | status",
	.summary = "Put two cabled ports in two namespaces, and print a config for them",
	.examples = "warmwire loopback up --dry-run\n"
		    "warmwire loopback up enp1s0f0np0 enp1s0f1np1 > cable.conf\n",
	.options = options,
	.run = run,
};
