/* The doctor's checks of ports. */
#include <string.h>

#include "cli/doctor.h"
#include "config/devices.h"

/* One lane with this share of so many corrections is worse than its neighbours, not unlucky. */
#define BAD_LANE_SHARE 0.9
#define BAD_LANE_CORRECTIONS 1000000

static bool is_physical(const struct inventory_port *found)
{
	return found->port.hardware && !*found->port.lower;
}

static const struct inventory_port *port_of(const struct doctor *doctor,
					    const struct path_config *path, enum role role)
{
	const char *device = inventory_device_of(&doctor->inventory, &path->end[role]);

	return device ? inventory_find(&doctor->inventory, path->end[role].netns, device) : NULL;
}

/* NULL unless the end is named as "mlx5_0" or "mlx5_0:1", and that is there. */
static const struct rdma_port *rdma_of(const struct doctor *doctor, const struct path_config *path,
				       enum role role)
{
	const char *name = path->end[role].device, *number = strchrnul(name, ':');

	list_for_each(found, &doctor->inventory.rdma)
		if (transports[path->transport].uses_rdma &&
		    strlen(found->port.device) == (size_t)(number - name) &&
		    !strncmp(found->port.device, name, (size_t)(number - name)) &&
		    found->port.number == (*number ? strtoul(number + 1, NULL, 10) : 1))
			return &found->port;
	return NULL;
}

static void check_rdma_end(struct doctor *doctor, const struct path_config *path,
			   const struct rdma_port *port)
{
	if (!port->up) {
		report(doctor, LEVEL_WARNING, "path %s: %s is not active", path->name,
		       port->device);
		remedy(doctor, "check its cable and, on InfiniBand, the subnet manager");
	} else if (path->link_speed && port->speed && port->speed != path->link_speed) {
		report(doctor, LEVEL_WARNING, "path %s: %s runs at %s, not at link_speed",
		       path->name, port->device, units_format(UNIT_RATE, port->speed).text);
		remedy(doctor, "reseat its cable, and check that cable's rating%s",
		       rdma_is_sdr(port) ? "; or the kernel is too old to know its speed" : "");
	}
}

static void check_end(struct doctor *doctor, const struct path_config *path, enum role role)
{
	const struct inventory_port *found = port_of(doctor, path, role);
	const struct end_config *end = &path->end[role];
	const char *device = inventory_device_of(&doctor->inventory, end);

	/* Its devices are not the kernel's. The worker explains what is wrong with one. */
	if (transports[path->transport].owns_device)
		return;
	if (device ? !strcmp(device, "lo") : !*end->address || !strncmp(end->address, "127.", 4))
		return;
	/* check_providers() knows the other names that a device may have. */
	if (transports[path->transport].has_providers && !found && *end->device && !*end->netns &&
	    !rdma_of(doctor, path, role))
		return;
	if (rdma_of(doctor, path, role)) {
		check_rdma_end(doctor, path, rdma_of(doctor, path, role));
	} else if (!found) {
		report(doctor, LEVEL_WARNING, "path %s: %s is not there%s%s", path->name,
		       device ? device : end->address,
		       *end->netns ? ", or cannot be seen, in " : "", end->netns);
		remedy(doctor, "compare the %s end with 'warmwire ports' and 'ip address', as root",
		       role_name(role));
	} else if (!found->port.up) {
		report(doctor, LEVEL_WARNING, "path %s: %s is down%s%s", path->name, device,
		       *found->port.down_reason ? ": " : "", found->port.down_reason);
		remedy(doctor, found->port.enabled ? "check the cable of %s" : "ip link set %s up",
		       device);
	} else if (path->link_speed && found->port.speed && found->port.speed != path->link_speed) {
		report(doctor, LEVEL_WARNING, "path %s: %s runs at %s, not at link_speed",
		       path->name, device, units_format(UNIT_RATE, found->port.speed).text);
		remedy(doctor, "check the cable's rating, and what 'ethtool %s' advertises",
		       device);
	}
}

static void check_path(struct doctor *doctor, const struct path_config *path)
{
	struct error error;

	if (devices_check_path(path, &error) < 0) {
		report(doctor, LEVEL_WARNING, "path %s: %s", path->name, error.message);
		remedy(doctor, "compare its devices with 'warmwire ports'");
	}
	check_end(doctor, path, ROLE_TX);
	if (!*path->section)
		check_end(doctor, path, ROLE_RX);
}

void check_links(struct doctor *doctor)
{
	list_for_each(found, &doctor->inventory.ports) {
		if (!*found->error.message)
			continue;
		report(doctor, LEVEL_WARNING, "%s: %s", inventory_label(found).text,
		       found->error.message);
		remedy(doctor, "see what the driver says in dmesg");
	}
	list_for_each(rdma, &doctor->inventory.rdma) {
		if (!*rdma->error.message)
			continue;
		report(doctor, LEVEL_WARNING, "%s: %s", rdma->port.device, rdma->error.message);
		remedy(doctor, "see what the driver says in dmesg");
	}
	for (size_t i = 0; i < doctor->config->path_count; i++)
		check_path(doctor, &doctor->config->paths[i]);
}

void check_mtu(struct doctor *doctor)
{
	for (size_t i = 0; i < doctor->config->path_count; i++) {
		const struct path_config *path = &doctor->config->paths[i];
		const struct inventory_port *tx = port_of(doctor, path, ROLE_TX),
					    *rx = port_of(doctor, path, ROLE_RX);

		if (!tx || !rx || tx->port.mtu == rx->port.mtu)
			continue;
		report(doctor, LEVEL_WARNING, "path %s: %s has %u and %s has %u", path->name,
		       tx->port.device, tx->port.mtu, rx->port.device, rx->port.mtu);
		remedy(doctor, "give both the same: ip link set DEVICE mtu %u",
		       MIN(tx->port.mtu, rx->port.mtu));
	}
	list_for_each(found, &doctor->inventory.ports) {
		const struct port *port = &found->port;

		if (!is_physical(found) || !port->ethernet || port->speed < FAST_LINK ||
		    port->mtu >= JUMBO_MTU || port->max_mtu < JUMBO_MTU)
			continue;
		report(doctor, LEVEL_NOTE,
		       "%s has %u, which costs about 4%% of the link and much CPU time",
		       inventory_label(found).text, port->mtu);
		remedy(doctor, "if the whole path allows it: ip link set %s mtu %d", port->device,
		       JUMBO_MTU);
	}
}

void check_pcie(struct doctor *doctor)
{
	list_for_each(found, &doctor->inventory.ports) {
		const struct port *port = &found->port;
		double capacity = pcie_capacity(port->pcie);
		bool limits = capacity < (double)port->speed;

		if (!is_physical(found) || capacity == 0)
			continue;
		if (capacity < pcie_capacity(port->pcie_best)) {
			report(doctor, limits ? LEVEL_WARNING : LEVEL_NOTE,
			       "%s runs at Gen%u x%u (%s), and could do Gen%u x%u",
			       inventory_label(found).text, pcie_generation(port->pcie),
			       port->pcie.width, units_approximate(capacity, "bit/s").text,
			       pcie_generation(port->pcie_best), port->pcie_best.width);
			remedy(doctor, "reseat the card, or use a faster slot: see lspci -vv -s %s",
			       port->pci);
		} else if (limits) {
			report(doctor, LEVEL_WARNING,
			       "%s has a link of %s, and its PCIe carries %s",
			       inventory_label(found).text,
			       units_approximate((double)port->speed, "bit/s").text,
			       units_approximate(capacity, "bit/s").text);
			remedy(doctor, "expect no more from this function; use a second one of the "
				       "same port too");
		}
	}
}

static void check_lanes(struct doctor *doctor, const struct inventory_port *found)
{
	const struct port_counters *counters = &found->port.counters;
	const uint64_t *lane = &counters->value[PORT_LANE_CORRECTIONS];
	unsigned int worst = 0;
	double all = 0;

	for (unsigned int i = 0; i < MAX_LANES; i++) {
		all += (double)lane[i];
		worst = lane[i] > lane[worst] ? i : worst;
	}
	if (found->port.lanes == 1 || found->port.speed < 40 * GIGABIT ||
	    lane[worst] < BAD_LANE_CORRECTIONS || (double)lane[worst] < BAD_LANE_SHARE * all)
		return;
	report(doctor, LEVEL_NOTE, "lane %u of %s has %.0f%% of all corrections", worst,
	       inventory_label(found).text, 100 * (double)lane[worst] / all);
	remedy(doctor, "clean or reseat the cable, and watch warmwire_port_pre_fec_error_ratio");
}

void check_fec(struct doctor *doctor)
{
	list_for_each(found, &doctor->inventory.ports) {
		const struct port *port = &found->port;
		uint64_t blocks = port->counters.value[PORT_FEC_UNCORRECTABLE_BLOCKS];
		uint64_t frames = port->counters.value[PORT_CRC_ERRORS];

		if (!is_physical(found))
			continue;
		if (port->fec == FEC_OFF && port->speed >= FAST_LINK &&
		    port->speed != 40 * GIGABIT) {
			report(doctor, LEVEL_WARNING, "%s runs at %s without FEC",
			       inventory_label(found).text,
			       units_approximate((double)port->speed, "bit/s").text);
			remedy(doctor,
			       "at both ends of the cable: ethtool --set-fec %s encoding rs",
			       port->device);
		}
		if (blocks || frames) {
			report(doctor, LEVEL_WARNING, "%s has had %ju %s",
			       inventory_label(found).text, (uintmax_t)(frames ? frames : blocks),
			       frames ? "CRC errors" : "uncorrectable blocks");
			remedy(doctor,
			       "if the count still rises, clean or replace the cable or module");
		}
		check_lanes(doctor, found);
	}
}

static void check_path_ends(struct doctor *doctor, const struct path_config *path)
{
	const struct inventory_port *tx = port_of(doctor, path, ROLE_TX),
				    *rx = port_of(doctor, path, ROLE_RX);

	if (!tx || !rx || *path->peer)
		return;
	if (port_is_same(&tx->port, &rx->port))
		report(doctor, LEVEL_WARNING, "path %s: both ends are on one physical port",
		       path->name);
	else if (!strcmp(tx->netns, rx->netns) && transports[path->transport].kernel_routed)
		report(doctor, LEVEL_WARNING,
		       "path %s: both ends are in one namespace, so the kernel "
		       "takes a short cut",
		       path->name);
	else
		return;
	remedy(doctor, "'warmwire loopback up' puts two different ports in two namespaces");
}

void check_port_sharing(struct doctor *doctor)
{
	for (size_t i = 0; i < doctor->config->path_count; i++)
		check_path_ends(doctor, &doctor->config->paths[i]);
	list_for_each(found, &doctor->inventory.ports) {
		const struct inventory_port *first = doctor->inventory.ports.item;

		while (first < found &&
		       !(is_physical(first) && port_is_same(&first->port, &found->port)))
			first++;
		if (first == found || !is_physical(found))
			continue;
		report(doctor, LEVEL_NOTE, "%s and %s are one physical port, %s",
		       inventory_label(first).text, inventory_label(found).text,
		       found->port.port_name);
		remedy(doctor,
		       "never make them the two ends of a path, and count their phy counters once");
	}
}
