/* Reads the port for the daemon, whose probes see only what the kernel has. */
#include <rte_version.h>

#include "common/file.h"
#include "transports/dpdk/dpdk.h"

/* Those of queues are many, and of no use to the daemon. */
static bool is_of_a_queue(const char *name)
{
	return !strncmp(name, "rx_q", strlen("rx_q")) || !strncmp(name, "tx_q", strlen("tx_q"));
}

static json_object *read_statistics(void)
{
	int count = MAX(rte_eth_xstats_get_names(nic.id, NULL, 0), 0);
	auto_free struct rte_eth_xstat_name *names = must_calloc((size_t)count, sizeof(*names));
	auto_free struct rte_eth_xstat *values = must_calloc((size_t)count, sizeof(*values));
	json_object *statistics = json_new_object();

	if (rte_eth_xstats_get_names(nic.id, names, (unsigned int)count) != count ||
	    rte_eth_xstats_get(nic.id, values, (unsigned int)count) != count)
		return statistics;
	for (int i = 0; i < count; i++)
		if (values[i].id < (uint64_t)count && !is_of_a_queue(names[values[i].id].name))
			json_put_u64(statistics, names[values[i].id].name, values[i].value);
	return statistics;
}

static struct pcie_link read_pcie(const char *which)
{
	long long width = file_read_number(0, PCI_DEVICES "/%s/%s_link_width", nic.name, which);
	char speed[48];

	if (width <= 0 || width > 32 ||
	    !file_read_attribute(speed, sizeof(speed), PCI_DEVICES "/%s/%s_link_speed", nic.name,
				 which))
		return (struct pcie_link){ 0 };
	return (struct pcie_link){ strtod(speed, NULL), (unsigned int)width };
}

/* A virtual device without a netdev is no port at all. */
struct port_report *report_port(void)
{
	struct rte_eth_link link = { 0 };
	struct port_report *report;
	char firmware[64] = "";

	if (!nic.started || *nic.netdev || !dpdk_is_pci(nic.name))
		return NULL;
	report = must_calloc(1, sizeof(*report));
	report->up = !rte_eth_link_get_nowait(nic.id, &link) && link.link_status;
	text_copy(report->device, sizeof(report->device), nic.name);
	text_copy(report->pci, sizeof(report->pci), nic.name);
	text_copy(report->driver, sizeof(report->driver), nic.info.driver_name);
	text_copy(report->driver_version, sizeof(report->driver_version), rte_version());
	if (!rte_eth_dev_fw_version_get(nic.id, firmware, sizeof(firmware)))
		text_copy(report->firmware, sizeof(report->firmware), firmware);
	if (link.link_status && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
		report->speed_bps = link.link_speed * MEGABIT;
	report->mtu = nic.mtu;
	report->node = rte_eth_dev_socket_id(nic.id);
	report->current = read_pcie("current");
	report->max = read_pcie("max");
	report->statistics = read_statistics();
	return report;
}
