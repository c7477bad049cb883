/* The doctor's checks of the PCIe tree between adapters and GPUs. */
#include <linux/pci_regs.h>
#include <string.h>

#include "cli/doctor.h"

#define DEVICES "%s/bus/pci/devices"
#define NVIDIA "0x10de"
#define CLASS_NETWORK "0x02"
#define CLASS_DISPLAY "0x03"
#define ACS_REDIRECTS (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)

static bool begins(const char *sysfs, const char *address, const char *file, const char *start)
{
	char value[16];

	file_read_attribute(value, sizeof(value), DEVICES "/%s/%s", sysfs, address, file);
	return !strncmp(value, start, strlen(start));
}

static struct pcie_link link_of(const char *sysfs, const char *address, const char *which)
{
	auto_text struct text folder = { 0 };

	text_addf(&folder, DEVICES, sysfs);
	return pcie_read(folder.data, address, which);
}

void doctor_find_pci(struct doctor *doctor)
{
	const char *sysfs = doctor->config->sysfs_root;
	auto_names struct names all = file_list("*", DEVICES, sysfs);

	for (size_t i = 0; i < all.count; i++) {
		const char *address = all.name[i];

		if (file_exists(DEVICES "/%s/physfn", sysfs, address))
			continue;
		if (begins(sysfs, address, "class", CLASS_DISPLAY) &&
		    begins(sysfs, address, "vendor", NVIDIA))
			names_add(&doctor->gpus, address);
		else if (begins(sysfs, address, "class", CLASS_NETWORK) &&
			 pcie_capacity(link_of(sysfs, address, "max")) >= FAST_LINK)
			names_add(&doctor->adapters, address);
	}
}

/* Whether it is the first time. All functions of a device have one link. */
static bool note_device(struct names *seen, const char *address)
{
	char device[PCI_ADDRESS_SIZE];

	text_copy(device, MIN(strcspn(address, ".") + 1, sizeof(device)), address);
	if (names_find(seen, device) < seen->count)
		return false;
	names_add(seen, device);
	return true;
}

/* An idle GPU slows its link down, so on its way only the width tells. */
static void check_link(struct doctor *doctor, const struct pci_place *place, unsigned int hop,
		       bool of_gpu)
{
	const char *sysfs = doctor->config->sysfs_root, *address = place->hop[hop];
	struct pcie_link now = link_of(sysfs, address, "current"),
			 best = link_of(sysfs, address, "max"),
			 slot = link_of(sysfs, place->hop[hop - 1], "max");
	bool own = hop == place->depth - 1;
	bool mistrained = now.width < MIN(best.width, slot.width) ||
			  (!of_gpu && now.transfers < MIN(best.transfers, slot.transfers));

	if (pcie_capacity(now) == 0 || pcie_capacity(slot) == 0 ||
	    !(mistrained || (own && pcie_capacity(slot) < pcie_capacity(best))))
		return;
	report(doctor, mistrained ? LEVEL_WARNING : LEVEL_NOTE,
	       "%s%s%s%s %s runs at Gen%u x%u; it could do Gen%u x%u, and its slot Gen%u x%u",
	       own ? "" : "the switch ", own ? "" : address, own ? "" : " above ",
	       of_gpu ? "GPU" : "adapter", pci_address(place), pcie_generation(now), now.width,
	       pcie_generation(best), best.width, pcie_generation(slot), slot.width);
	remedy(doctor, "%s: see lspci -vv -s %s",
	       mistrained ? "reseat the card or its riser" : "use a faster slot", address);
}

/* Links lead from a root port, or a switch's downstream port, to every second hop. */
static void check_links_to(struct doctor *doctor, const struct names *devices, struct names *seen)
{
	for (size_t i = 0; i < devices->count; i++) {
		struct pci_place place = pci_find(doctor->config->sysfs_root, devices->name[i]);

		for (unsigned int hop = 1; hop < place.depth; hop += 2)
			if (note_device(seen, place.hop[hop]))
				check_link(doctor, &place, hop, devices == &doctor->gpus);
	}
}

void check_pcie_tree(struct doctor *doctor)
{
	auto_names struct names seen = { 0 };

	/* check_pcie() has the links of these. */
	list_for_each(found, &doctor->inventory.ports)
		note_device(&seen, found->port.pci);
	check_links_to(doctor, &doctor->adapters, &seen);
	check_links_to(doctor, &doctor->gpus, &seen);
}

/* What lies on the ways of GPUDirect that could stay within switches. */
struct switched {
	struct names adapters, ports;
};

static void add_ports(struct switched *switched, const struct pci_place *place, unsigned int from)
{
	for (unsigned int hop = from; hop + 1 < place->depth; hop += 2)
		names_add_once(&switched->ports, place->hop[hop]);
}

static void switched_free(struct switched *switched)
{
	names_free(&switched->adapters);
	names_free(&switched->ports);
}

static struct switched find_switched(struct doctor *doctor)
{
	const char *sysfs = doctor->config->sysfs_root;
	struct switched switched = { 0 };

	for (size_t i = 0; i < doctor->adapters.count; i++) {
		struct pci_place nic = pci_find(sysfs, doctor->adapters.name[i]);
		bool any = false;

		for (size_t j = 0; j < doctor->gpus.count; j++) {
			struct pci_place gpu = pci_find(sysfs, doctor->gpus.name[j]);

			if (!pci_is_switched(pci_distance(&nic, &gpu)))
				continue;
			add_ports(&switched, &nic, pci_shared_hops(&nic, &gpu));
			add_ports(&switched, &gpu, pci_shared_hops(&nic, &gpu));
			any = true;
		}
		if (any)
			names_add(&switched.adapters, pci_address(&nic));
	}
	if (!switched.adapters.count)
		report(doctor, LEVEL_OK, "does not matter: no GPU shares a switch with an adapter");
	return switched;
}

static uint32_t word_at(const struct text *space, size_t offset)
{
	uint32_t word = 0;

	if (offset + sizeof(word) <= space->length)
		memcpy(&word, space->data + offset, sizeof(word));
	return le32toh(word);
}

/* The ACS control register: 0 if there is none, and -1 if only root could tell. */
static int read_acs(const char *sysfs, const char *port)
{
	auto_text struct text path = { 0 }, space = { 0 };
	size_t offset = PCI_CFG_SPACE_SIZE;
	struct error ignored;

	text_addf(&path, DEVICES "/%s/config", sysfs, port);
	if (file_read(path.data, PCI_CFG_SPACE_EXP_SIZE, &space, &ignored) < 0 ||
	    space.length < PCI_CFG_SPACE_SIZE)
		return -1;
	for (size_t left = space.length / 8; left && offset >= PCI_CFG_SPACE_SIZE; left--) {
		if (PCI_EXT_CAP_ID(word_at(&space, offset)) == PCI_EXT_CAP_ID_ACS)
			return (int)(word_at(&space, offset + PCI_ACS_CAP) >> 16);
		offset = PCI_EXT_CAP_NEXT(word_at(&space, offset));
	}
	return 0;
}

void check_acs(struct doctor *doctor)
{
	struct switched switched = find_switched(doctor);
	auto_text struct text redirecting = { 0 };
	bool unknown = false;

	names_sort(&switched.ports);
	for (size_t i = 0; i < switched.ports.count; i++) {
		int control = read_acs(doctor->config->sysfs_root, switched.ports.name[i]);

		unknown |= control < 0;
		if (control > 0 && control & ACS_REDIRECTS)
			text_addf(&redirecting, " %s", switched.ports.name[i]);
	}
	if (redirecting.length) {
		report(doctor, LEVEL_WARNING, "GPUDirect is redirected through the CPU at%s",
		       redirecting.data);
		remedy(doctor,
		       "turn ACS off in the firmware, or for each port: setpci -s PORT "
		       "ECAP_ACS+0x6.w=0000; virtual machines need it, and ATS in the adapter");
	} else if (unknown) {
		report(doctor, LEVEL_NOTE, "only root can see whether switches redirect GPUDirect");
		remedy(doctor, "run this as root");
	}
	switched_free(&switched);
}

void check_iommu(struct doctor *doctor)
{
	struct switched switched = find_switched(doctor);
	auto_text struct text translated = { 0 };

	for (size_t i = 0; i < switched.adapters.count; i++)
		if (begins(doctor->config->sysfs_root, switched.adapters.name[i],
			   "iommu_group/type", "DMA"))
			text_addf(&translated, " %s", switched.adapters.name[i]);
	if (translated.length) {
		report(doctor, LEVEL_WARNING,
		       "GPUDirect cannot stay within its switch, since it translates for%s",
		       translated.data);
		remedy(doctor, "boot with iommu.passthrough=1, or enable ATS in the adapters");
	}
	switched_free(&switched);
}
