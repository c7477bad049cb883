/* The doctor's checks of ports. */
#include <string.h>

#include "cli/doctor.h"

/* One lane with this share of so many corrections is worse than its neighbours, not unlucky. */
#define BAD_LANE_SHARE 0.9
#define BAD_LANE_CORRECTIONS 1000000

#define for_each_port(found, exam)                                                                 \
	for (const struct surveyed_port *(found) = (exam)->survey.ports;                           \
	     (found) && (found) < (exam)->survey.ports + (exam)->survey.port_count; (found)++)

static bool is_physical(const struct surveyed_port *found)
{
	return found->port.hardware && !*found->port.lower;
}

static const struct surveyed_port *port_of(const struct examination *exam,
					   const struct path_config *path, enum role role)
{
	const char *device = survey_device_of(&exam->survey, &path->end[role]);

	return device ? survey_find(&exam->survey, path->end[role].netns, device) : NULL;
}

static void check_end(struct examination *exam, const struct path_config *path, enum role role)
{
	const struct surveyed_port *found = port_of(exam, path, role);
	const struct end_config *end = &path->end[role];
	const char *device = survey_device_of(&exam->survey, end);

	/* Its devices are not the kernel's. The worker explains what is wrong with one. */
	if (path->transport == TRANSPORT_DPDK)
		return;
	if (device ? !strcmp(device, "lo") : !*end->address || !strncmp(end->address, "127.", 4))
		return;
	if (!found) {
		report(exam, LEVEL_WARNING, "path %s: %s is not there%s%s", path->name,
		       device ? device : end->address,
		       *end->netns ? ", or cannot be seen, in " : "", end->netns);
		remedy(exam, "compare the %s end with 'warmwire ports' and 'ip address', as root",
		       role_name(role));
	} else if (!found->port.up) {
		report(exam, LEVEL_WARNING, "path %s: %s is down%s%s", path->name, device,
		       *found->port.down_reason ? ": " : "", found->port.down_reason);
		remedy(exam, found->port.enabled ? "check the cable of %s" : "ip link set %s up",
		       device);
	} else if (path->link_speed && found->port.speed && found->port.speed != path->link_speed) {
		report(exam, LEVEL_WARNING, "path %s: %s runs at %s, not at link_speed", path->name,
		       device, units_format(UNIT_RATE, found->port.speed).text);
		remedy(exam, "check the cable's rating, and what 'ethtool %s' advertises", device);
	}
}

void check_links(struct examination *exam)
{
	for_each_port(found, exam) {
		if (!*found->trouble.message)
			continue;
		report(exam, LEVEL_WARNING, "%s: %s", survey_label(found).text,
		       found->trouble.message);
		remedy(exam, "see what the driver says in dmesg");
	}
	for (size_t i = 0; i < exam->survey.rdma_count; i++) {
		const struct surveyed_rdma *rdma = &exam->survey.rdma[i];

		if (!*rdma->trouble.message)
			continue;
		report(exam, LEVEL_WARNING, "%s: %s", rdma->port.device, rdma->trouble.message);
		remedy(exam, "see what the driver says in dmesg");
	}
	for (size_t i = 0; i < exam->config->path_count; i++)
		for_each_role(role)
			check_end(exam, &exam->config->paths[i], role);
}

void check_mtu(struct examination *exam)
{
	for (size_t i = 0; i < exam->config->path_count; i++) {
		const struct path_config *path = &exam->config->paths[i];
		const struct surveyed_port *tx = port_of(exam, path, ROLE_TX),
					   *rx = port_of(exam, path, ROLE_RX);

		if (!tx || !rx || tx->port.mtu == rx->port.mtu)
			continue;
		report(exam, LEVEL_WARNING, "path %s: %s has %u and %s has %u", path->name,
		       tx->port.device, tx->port.mtu, rx->port.device, rx->port.mtu);
		remedy(exam, "give both the same: ip link set DEVICE mtu %u",
		       MIN(tx->port.mtu, rx->port.mtu));
	}
	for_each_port(found, exam) {
		const struct port *port = &found->port;

		if (!is_physical(found) || !port->ethernet || port->speed < FAST_LINK ||
		    port->mtu >= JUMBO_MTU || port->max_mtu < JUMBO_MTU)
			continue;
		report(exam, LEVEL_NOTE,
		       "%s has %u, which costs about 4%% of the link and much CPU time",
		       survey_label(found).text, port->mtu);
		remedy(exam, "if the whole path allows it: ip link set %s mtu %d", port->device,
		       JUMBO_MTU);
	}
}

void check_pcie(struct examination *exam)
{
	for_each_port(found, exam) {
		const struct port *port = &found->port;
		double capacity = pcie_capacity(port->pcie);
		bool limits = capacity < (double)port->speed;

		if (!is_physical(found) || capacity == 0)
			continue;
		if (capacity < pcie_capacity(port->pcie_best)) {
			report(exam, limits ? LEVEL_WARNING : LEVEL_NOTE,
			       "%s runs at Gen%u x%u (%s), and could do Gen%u x%u",
			       survey_label(found).text, pcie_generation(port->pcie),
			       port->pcie.width, units_approximate(capacity, "bit/s").text,
			       pcie_generation(port->pcie_best), port->pcie_best.width);
			remedy(exam, "reseat the card, or use a faster slot: see lspci -vv -s %s",
			       port->pci);
		} else if (limits) {
			report(exam, LEVEL_WARNING, "%s has a link of %s, and its PCIe carries %s",
			       survey_label(found).text,
			       units_approximate((double)port->speed, "bit/s").text,
			       units_approximate(capacity, "bit/s").text);
			remedy(exam, "expect no more from this function; use a second one of the "
				     "same port too");
		}
	}
}

static void check_lanes(struct examination *exam, const struct surveyed_port *found)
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
	report(exam, LEVEL_NOTE, "lane %u of %s has %.0f%% of all corrections", worst,
	       survey_label(found).text, 100 * (double)lane[worst] / all);
	remedy(exam, "clean or reseat the cable, and watch warmwire_port_pre_fec_error_ratio");
}

void check_fec(struct examination *exam)
{
	for_each_port(found, exam) {
		const struct port *port = &found->port;
		uint64_t blocks = port->counters.value[PORT_FEC_UNCORRECTABLE_BLOCKS];
		uint64_t frames = port->counters.value[PORT_CRC_ERRORS];

		if (!is_physical(found))
			continue;
		if (port->fec == FEC_OFF && port->speed >= FAST_LINK &&
		    port->speed != 40 * GIGABIT) {
			report(exam, LEVEL_WARNING, "%s runs at %s without FEC",
			       survey_label(found).text,
			       units_approximate((double)port->speed, "bit/s").text);
			remedy(exam, "at both ends of the cable: ethtool --set-fec %s encoding rs",
			       port->device);
		}
		if (blocks || frames) {
			report(exam, LEVEL_WARNING, "%s has had %ju %s", survey_label(found).text,
			       (uintmax_t)(frames ? frames : blocks),
			       frames ? "CRC errors" : "uncorrectable blocks");
			remedy(exam,
			       "if the count still rises, clean or replace the cable or module");
		}
		check_lanes(exam, found);
	}
}

static void check_path_ends(struct examination *exam, const struct path_config *path)
{
	const struct surveyed_port *tx = port_of(exam, path, ROLE_TX),
				   *rx = port_of(exam, path, ROLE_RX);

	if (!tx || !rx)
		return;
	if (port_is_same(&tx->port, &rx->port))
		report(exam, LEVEL_WARNING, "path %s: both ends are on one physical port",
		       path->name);
	else if (!strcmp(tx->netns, rx->netns) && path->transport != TRANSPORT_RDMA)
		report(exam, LEVEL_WARNING,
		       "path %s: both ends are in one namespace, so the kernel "
		       "takes a short cut",
		       path->name);
	else
		return;
	remedy(exam, "'warmwire loopback up' puts two different ports in two namespaces");
}

void check_port_sharing(struct examination *exam)
{
	for (size_t i = 0; i < exam->config->path_count; i++)
		check_path_ends(exam, &exam->config->paths[i]);
	for_each_port(found, exam) {
		const struct surveyed_port *first = exam->survey.ports;

		while (first < found &&
		       !(is_physical(first) && port_is_same(&first->port, &found->port)))
			first++;
		if (first == found || !is_physical(found))
			continue;
		report(exam, LEVEL_NOTE, "%s and %s are one physical port, %s",
		       survey_label(first).text, survey_label(found).text, found->port.port_name);
		remedy(exam,
		       "never make them the two ends of a path, and count their phy counters once");
	}
}
