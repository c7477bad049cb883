/* warmwire doctor --rails: a config file for the ports that look like this host's rails. */
#include <stdio.h>
#include <string.h>

#include "cli/doctor.h"

struct candidate {
	char device[RDMA_NAME_SIZE];
	bool up, infiniband;
	uint64_t speed; /* 0 if unknown */
	struct pci_place place;
	const char *gpu; /* the nearest; NULL if unknown */
	enum pci_distance distance;
};

typedef LIST_OF(struct candidate) candidate_list;

static void add_candidate(const struct doctor *doctor, candidate_list *all, const char *class,
			  const char *device, struct candidate link)
{
	const char *sysfs = doctor->config->sysfs_root;
	auto_text struct text path = { 0 };
	auto_free char *folder = NULL;
	struct candidate *added;
	struct pci_place gpu;

	text_addf(&path, "%s/class/%s/%s/device", sysfs, class, device);
	if (file_exists("%s/physfn", path.data))
		return;
	folder = realpath(path.data, NULL);
	added = list_append(all);
	*added = (struct candidate){ .up = link.up,
				     .infiniband = link.infiniband,
				     .speed = link.up ? link.speed : 0,
				     .place = pci_find(sysfs, folder ? basename(folder) : ""),
				     .distance = PCI_DISTANCE_UNKNOWN };
	text_copy(added->device, sizeof(added->device), device);
	if (!doctor->gpus.count || !added->place.depth)
		return;
	added->gpu = doctor->gpus.name[pci_nearest(sysfs, &added->place, &doctor->gpus)];
	gpu = pci_find(sysfs, added->gpu);
	added->distance = pci_distance(&added->place, &gpu);
}

/* SDR is either a fault or a speed that the kernel does not know, and so no link_speed. */
static struct candidate link_of_rdma(const struct rdma_port *port)
{
	return (struct candidate){ .up = port->up,
				   .infiniband = rdma_is_infiniband(port),
				   .speed = rdma_is_sdr(port) ? 0 : port->speed };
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

/*
 * A port beside a GPU that is down or slow is a rail with a fault. One of another link layer is for
 * storage or management.
 */
static bool is_rail(const struct candidate *port, const struct candidate *model)
{
	if (port->infiniband != model->infiniband)
		return false;
	if (pci_is_switched(model->distance))
		return pci_is_switched(port->distance);
	return port->up && port->speed == model->speed;
}

static void print_port(const struct candidate *port, bool rail)
{
	printf("#   %-12s %s", port->device,
	       port->speed ? units_format(UNIT_RATE, port->speed).text
			   : (port->up ? "up" : "down"));
	if (port->infiniband)
		printf(", InfiniBand");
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

/* Without hosts there are no peers, and so nothing needs a token or an open port. */
static void print_fleet(const char *hosts)
{
	const char *off = hosts ? "" : "# ";

	printf("\n[daemon]\n%slisten = :9797\n"
	       "# Every host needs the same token there. docs/access.md says how to make one.\n"
	       "%stoken_file = /etc/warmwire/token\n\n[fleet]\n",
	       off, off);
	if (!hosts)
		puts("# Until there are hosts and a peer, each device only sends to itself, over "
		     "no wire.");
	printf("%shosts = %s\n", off, hosts ?: "node[01-16]");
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
	print_fleet(hosts);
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
				      link_of_rdma(&found->port));
	list_for_each(found, &doctor->inventory.ports)
		if (!*found->netns && found->port.hardware && !*found->port.lower)
			add_candidate(doctor, &netdevs, "net", found->port.device,
				      (struct candidate){ .up = found->port.up,
							  .speed = found->port.speed });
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
