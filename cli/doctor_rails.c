/* warmwire doctor --rails: a config file for the ports that look like this host's rails. */
#include <stdio.h>
#include <string.h>

#include "cli/doctor.h"

struct candidate {
	char device[RDMA_NAME_SIZE];
	bool up;
	uint64_t speed;
	struct pci_place place;
	const char *gpu; /* the nearest; NULL if unknown */
	enum pci_distance distance;
};

typedef LIST_OF(struct candidate) candidate_list;

static void add_candidate(const struct doctor *doctor, candidate_list *all, const char *class,
			  const char *device, bool up, uint64_t speed)
{
	const char *sysfs = doctor->config->sysfs_root;
	auto_text struct text link = { 0 };
	auto_free char *folder = NULL;
	struct candidate *added;
	struct pci_place gpu;

	text_addf(&link, "%s/class/%s/%s/device", sysfs, class, device);
	if (file_exists("%s/physfn", link.data))
		return;
	folder = realpath(link.data, NULL);
	added = list_append(all);
	*added = (struct candidate){ .up = up,
				     .speed = up ? speed : 0,
				     .place = pci_find(sysfs, folder ? basename(folder) : ""),
				     .distance = PCI_DISTANCE_UNKNOWN };
	text_copy(added->device, sizeof(added->device), device);
	if (!doctor->gpus.count || !added->place.depth)
		return;
	added->gpu = doctor->gpus.name[pci_nearest(sysfs, &added->place, &doctor->gpus)];
	gpu = pci_find(sysfs, added->gpu);
	added->distance = pci_distance(&added->place, &gpu);
}

/* The port that is most like a rail: up, beside a GPU, and fast. NULL if none is up. */
static const struct candidate *find_model(const candidate_list *all)
{
	const struct candidate *model = NULL;

	list_for_each(each, all) {
		int nearer = pci_is_switched(each->distance) -
			     (model && pci_is_switched(model->distance));

		if (each->up && (!model || nearer > 0 || (!nearer && each->speed > model->speed)))
			model = each;
	}
	return model;
}

/* A port beside a GPU that is down or slow is a rail with a fault. */
static bool is_rail(const struct candidate *port, const struct candidate *model)
{
	if (pci_is_switched(model->distance))
		return pci_is_switched(port->distance);
	return port->up && port->speed == model->speed;
}

static void print_port(const struct candidate *port, bool rail)
{
	printf("#   %-12s %s", port->device,
	       port->speed ? units_format(UNIT_RATE, port->speed).text
			   : (port->up ? "up" : "down"));
	if (port->place.node >= 0)
		printf(", NUMA node %d", port->place.node);
	if (port->distance != PCI_DISTANCE_UNKNOWN)
		printf(", %s from GPU %s", pci_distance_names[port->distance], port->gpu);
	puts(rail ? "" : "; left out");
}

static void print_section(const char *name, const char *transport, const char *devices,
			  const struct candidate *model, const char *hosts)
{
	printf("\n[path %s]\ntransport = %s\ndevices =%s\n%speer = next:1\n", name, transport,
	       devices, hosts ? "" : "# ");
	if (model->speed)
		printf("link_speed = %s\n", units_format(UNIT_RATE, model->speed).text);
}

static void print_config(const candidate_list *all, const char *transport, const char *hosts)
{
	const struct candidate *model = find_model(all);
	auto_text struct text devices = { 0 };

	puts("# This host's ports:");
	list_for_each(port, all) {
		print_port(port, is_rail(port, model));
		if (is_rail(port, model))
			text_addf(&devices, " %s", port->device);
	}
	puts("\n[daemon]\nlisten = :9797\ntoken_file = /etc/warmwire/token\n\n[fleet]");
	if (hosts)
		printf("hosts = %s\n", hosts);
	else
		puts("# Until there are hosts and a peer, each device only sends to itself.\n"
		     "# hosts = node[01-16]");
	print_section("rail", transport, text_string(&devices), model, hosts);
	if (!model->gpu)
		return;
	print_section("gpu", transport, text_string(&devices), model, hosts);
	puts("tx_memory = gpu\nrx_memory = gpu\ngpu = auto\n"
	     "# Warm traffic would keep a process on each GPU. Run 'warmwire sweep --path gpu'.\n"
	     "warm = no");
}

static int check_hosts(const char *hosts, struct error *error)
{
	auto_names struct names names = { 0 };

	if (hostlist_expand(hosts, &names, error) < 0)
		return error_blame(error, -EINVAL, "--rails");
	return names.count > 1 ? 0 : error_in(error, EINVAL, "--rails", "needs two hosts or more");
}

int doctor_print_rails(const struct doctor *doctor, const char *hosts, struct error *error)
{
	candidate_list rdma = { 0 }, netdevs = { 0 };
	int rc = hosts ? check_hosts(hosts, error) : 0;

	list_for_each(found, &doctor->inventory.rdma)
		if (!*found->netns && found->port.number == 1)
			add_candidate(doctor, &rdma, "infiniband", found->port.device,
				      found->port.up, found->port.speed);
	list_for_each(found, &doctor->inventory.ports)
		if (!*found->netns && found->port.hardware && !*found->port.lower)
			add_candidate(doctor, &netdevs, "net", found->port.device, found->port.up,
				      found->port.speed);
	if (!rc && find_model(&rdma))
		print_config(&rdma, "rdma", hosts);
	else if (!rc && find_model(&netdevs))
		print_config(&netdevs, "tcp", hosts);
	else if (!rc)
		rc = error_set(error, ENODEV,
			       "no NIC or RDMA device has a link; see warmwire ports");
	free(rdma.item);
	free(netdevs.item);
	return rc;
}
