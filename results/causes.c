#include "results/causes.h"

#include "common/list.h"

/* clang-format off */
const struct cause_facts cause_table[CAUSE_COUNT] = {
	[FLAG_NOT_CROSSED] = { NULL, true,
		"Put the two ports in different network namespaces, or on different hosts." },
	[FLAG_OVER_LINE_RATE] = { NULL, true,
		"Check that the route goes through the path's ports, and its link_speed." },
	[FLAG_WRONG_LINK_SPEED] = { NULL, true,
		"Check the cable, the module and the speed that is set at the switch." },
	[FLAG_CORRUPT] = { NULL, true,
		"Look for memory and PCIe errors at both ends, and try without offloads." },
	[FLAG_CONTENDED] = { NULL, false,
		"Stop those tasks, or keep them off the path's CPUs; 'warmwire doctor' says how." },
	[FLAG_SHARED_CORE] = { NULL, false,
		"Give the path more CPUs in tx_cpus and rx_cpus, or use fewer streams." },
	[FLAG_FOREIGN_TRAFFIC] = { NULL, true,
		"Stop the port's other users, or sweep when they are idle." },
	[FLAG_GPU_SHARED] = { NULL, false,
		"Stop them, or choose another gpu." },
	[FLAG_FEW_MESSAGES] = { NULL, false,
		"Raise the duration or the rate." },
	[FLAG_CPU_THROTTLED] = { NULL, false,
		"Remove the container's CPU limit or the unit's CPUQuota, or set a lower rate." },
	[FLAG_LINK_FLAP] = { NULL, true,
		"Reseat or replace the cable, and read the switch's log." },
	[FLAG_LINK_ERRORS] = { NULL, true,
		"Clean or replace the cable and its modules; 'warmwire ports' shows their state." },
	[FLAG_MISSED_RATE] = { NULL, true,
		"Ask for less, or use larger messages or more streams." },
	[FLAG_STALLED] = { NULL, true,
		"Check the link, the MTU and the firewalls on the way." },
	[FLAG_GPU_BEHIND] = { NULL, false,
		"A longer warmup gives the rate that lasts." },
	[FLAG_UNSTABLE] = { NULL, false,
		"Use longer trials and more repeats, on isolated CPUs." },
	[FLAG_BIMODAL] = { NULL, false,
		"Look for what changes between connections, such as the route or the NIC's queue." },
	[CAUSE_UNWATCHED] = { "contention_unknown", false,
		"Pin the threads with tx_cpus and rx_cpus, where the daemon can read /proc/stat." },
	[CAUSE_TASKS_HIDDEN] = { "tasks_hidden", false,
		"Let the container see the host's tasks, with hostPID or --pid=host." },
	[CAUSE_STOLEN_TIME] = { "stolen_time", false,
		"Give the virtual machine dedicated CPUs." },
	[CAUSE_UNLIKE_CPUS] = { "unlike_cpus", true,
		"Choose tx_cpus and rx_cpus that are alike." },
	[CAUSE_SHARED_NODE] = { "shared_node", false,
		"Submit the job with --exclusive." },
	[CAUSE_SOCKET_OVERFLOW] = { "socket_overflow", false,
		"To measure the link's loss, set a rate that the receiver can take." },
	[CAUSE_ECHOES_LOST] = { "echoes_lost", true,
		"Look for loss or delay on the way back, or sweep that direction." },
	[CAUSE_RECEIVER_NAPS] = { "receiver_sleeps", true,
		"poll = spin leaves that out." },
	[CAUSE_NO_STEERING] = { "no_flow_steering", true,
		"One stream avoids that." },
	[CAUSE_INTERRUPT_CPU] = { "interrupt_cpu_full", false,
		"Use more streams, so that more of the NIC's queues work, or a larger MTU." },
	[CAUSE_GPU_THROTTLED] = { "gpu_throttled", false,
		"Check its cooling and its power limit." },
	[CAUSE_FAR_GPU] = { "far_gpu", true,
		"gpu = auto takes the nearest; 'warmwire doctor --rails' shows how near that is." },
	[CAUSE_STAGED] = { "staged_memory", true,
		"GPUDirect needs a data-centre GPU, and NVIDIA's open modules or nvidia-peermem." },
	[CAUSE_WIRE_UNKNOWN] = { "wire_unknown", true,
		"Only ports with phy counters can show that traffic crossed." },
	[CAUSE_FEC_MARGIN] = { "fec_margin", true,
		"Clean or replace the cable before it loses frames." },
	[CAUSE_PAUSE_FRAMES] = { "pause_frames", true,
		"Look for congestion at the switch or the receiver." },
	[CAUSE_ALLOWANCE] = { "allowance_exceeded", true,
		"Use a larger instance, or a lower rate." },
	[CAUSE_PCIE_ERRORS] = { "pcie_errors", true,
		"Reseat the NIC." },
	[CAUSE_SLOW_SLOT] = { "slow_pcie_slot", true,
		"Move the NIC to a faster slot, or reseat it." },
	[CAUSE_RDMA_ERRORS] = { "rdma_errors", true,
		"Look for loss on the way, and check PFC and ECN." },
	[CAUSE_STUCK_COUNTER] = { "stuck_counter", true,
		"Clear the port's counters with 'perfquery -R', and run it again." },
	[CAUSE_SPEED_UNKNOWN] = { "speed_unknown", false,
		"Use a kernel that knows the adapter's speed." },
	[CAUSE_EXCESS_TRAFFIC] = { "excess_traffic", true,
		"Look for loss on the way, and for other users of the port." },
	[CAUSE_NO_LOSS_FOUND] = { "no_loss_found", true,
		"Raise the rate, or use larger messages or more streams." },
	[CAUSE_ALWAYS_LOSSY] = { "always_lossy", true,
		"The trials' drops say where." },
};
/* clang-format on */

const char *cause_name(unsigned int cause)
{
	return cause < FLAG_COUNT ? flag_table[cause].name : cause_table[cause].name;
}

const struct cause_facts *cause_find(const char *name)
{
	for (unsigned int cause = 0; cause < CAUSE_COUNT; cause++)
		if (!strcmp(cause_name(cause), name))
			return &cause_table[cause];
	return NULL;
}

void notes_add(struct notes *notes, unsigned int cause, const char *text)
{
	list_for_each(note, notes)
		if (!strcmp(note->text, text))
			return;
	*list_append(notes) = (struct note){ must_strdup(text), cause };
}

void notes_free(struct notes *notes)
{
	list_for_each(note, notes)
		free(note->text);
	free(notes->item);
	*notes = (struct notes){ 0 };
}
