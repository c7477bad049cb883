/* Where devices sit in the host's PCIe tree, and how far they are from each other. */
#pragma once

#include "common/file.h"

#define PCI_ADDRESS_SIZE 32
#define PCI_DEEPEST 16

/* From near to far, as "nvidia-smi topo -m" names them. */
enum pci_distance {
	PCI_ONE_SWITCH,
	PCI_SWITCHES,
	PCI_HOST_BRIDGE,
	PCI_SAME_NODE,
	PCI_OTHER_NODE,
	PCI_DISTANCE_UNKNOWN
};

extern const char *const pci_distance_names[PCI_DISTANCE_UNKNOWN];

struct pci_place {
	char host_bridge[PCI_ADDRESS_SIZE];
	unsigned int depth;                      /* 0 if the place is unknown */
	char hop[PCI_DEEPEST][PCI_ADDRESS_SIZE]; /* from the root port to the device itself */
	int node;                                /* or -1 */
};

/* @address may be in capitals, as CUDA writes it, or no PCI address at all. */
struct pci_place pci_find(const char *sysfs, const char *address);

/* "" if the place is unknown. */
static inline const char *pci_address(const struct pci_place *place)
{
	return place->depth ? place->hop[place->depth - 1] : "";
}

/* How many hops from the root port on the two have in common. */
unsigned int pci_shared_hops(const struct pci_place *a, const struct pci_place *b);
enum pci_distance pci_distance(const struct pci_place *a, const struct pci_place *b);

/* Whether traffic between them stays out of the CPU's root complex. */
static inline bool pci_is_switched(enum pci_distance distance)
{
	return distance <= PCI_SWITCHES;
}

/*
 * Which of @gpus, by their addresses, is nearest to @nic; 0 if that is unknown. NICs that are
 * equally near to several take them in turn.
 */
size_t pci_nearest(const char *sysfs, const struct pci_place *nic, const struct names *gpus);
