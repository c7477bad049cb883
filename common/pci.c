#include "common/pci.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define DEVICES "%s/bus/pci/devices"

/* Below a switch, its downstream port and the device. */
#define HOPS_BELOW_SWITCH 2

const char *const pci_distance_names[PCI_DISTANCE_UNKNOWN] = {
	[PCI_ONE_SWITCH] = "PIX", [PCI_SWITCHES] = "PXB",   [PCI_HOST_BRIDGE] = "PHB",
	[PCI_SAME_NODE] = "NODE", [PCI_OTHER_NODE] = "SYS",
};

static bool is_address(const char *word)
{
	return !fnmatch("[0-9a-f]*:??:??.[0-7]", word, FNM_PATHNAME);
}

/* As in /sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0 */
static void read_hops(char *path, struct pci_place *place)
{
	while (path) {
		const char *word = strsep(&path, "/");

		if (!fnmatch("pci[0-9a-f]*:??", word, 0)) {
			text_copy(place->host_bridge, sizeof(place->host_bridge), word);
			place->depth = 0;
		} else if (is_address(word) && place->depth < PCI_DEEPEST) {
			text_copy(place->hop[place->depth++], PCI_ADDRESS_SIZE, word);
		}
	}
}

struct pci_place pci_find(const char *sysfs, const char *address)
{
	struct pci_place place = { .node = -1 };
	auto_text struct text link = { 0 };
	auto_free char *path = NULL;
	char lower[PCI_ADDRESS_SIZE];

	text_copy(lower, sizeof(lower), address);
	for (char *at = lower; *at; at++)
		*at = (char)tolower((uint8_t)*at);
	text_addf(&link, DEVICES "/%s", sysfs, lower);
	path = is_address(lower) ? realpath(link.data, NULL) : NULL;
	if (!path)
		return place;
	place.node = (int)file_read_number(-1, "%s/numa_node", path);
	/* The firmware of a host with one node need not say that it is that one. */
	if (place.node < 0 && !file_exists("%s/devices/system/node/node1", sysfs))
		place.node = 0;
	read_hops(path, &place);
	return place;
}

unsigned int pci_shared_hops(const struct pci_place *a, const struct pci_place *b)
{
	unsigned int shared = 0;

	while (shared < MIN(a->depth, b->depth) && !strcmp(a->hop[shared], b->hop[shared]))
		shared++;
	return shared;
}

enum pci_distance pci_distance(const struct pci_place *a, const struct pci_place *b)
{
	unsigned int shared = pci_shared_hops(a, b);

	if (!a->depth || !b->depth)
		return PCI_DISTANCE_UNKNOWN;
	if (shared)
		return MAX(a->depth, b->depth) - shared <= HOPS_BELOW_SWITCH ? PCI_ONE_SWITCH
									     : PCI_SWITCHES;
	/* A virtual machine may have one host bridge, and devices of several nodes on it. */
	if (a->node >= 0 && b->node >= 0 && a->node != b->node)
		return PCI_OTHER_NODE;
	if (!strcmp(a->host_bridge, b->host_bridge))
		return PCI_HOST_BRIDGE;
	return a->node >= 0 && b->node >= 0 ? PCI_SAME_NODE : PCI_DISTANCE_UNKNOWN;
}

/* The lower the nearer. Within one distance, a switch that is further from the root is nearer. */
static unsigned int remoteness(const char *sysfs, const struct pci_place *from, const char *to)
{
	struct pci_place place = pci_find(sysfs, to);

	return (pci_distance(from, &place) + 1) * PCI_DEEPEST - pci_shared_hops(from, &place);
}

static bool have_same(const char *sysfs, const char *a, const char *b, const char *attribute)
{
	char first[16], second[16];

	file_read_attribute(first, sizeof(first), DEVICES "/%s/%s", sysfs, a, attribute);
	file_read_attribute(second, sizeof(second), DEVICES "/%s/%s", sysfs, b, attribute);
	return *first && !strcmp(first, second);
}

/*
 * How many cards of its model have a lower address and are just as near to @gpu, plus its function.
 * So the cards take turns whether one port of each is cabled, or both.
 */
static size_t rank_of(const char *sysfs, const struct pci_place *nic, const char *gpu)
{
	auto_names struct names all = file_list("*", DEVICES, sysfs);
	unsigned int own = remoteness(sysfs, nic, gpu);
	const char *address = pci_address(nic), *function = strrchr(address, '.');
	size_t rank = (size_t)(function[1] - '0');

	for (size_t i = 0; i < all.count; i++) {
		struct pci_place other;

		if (strcmp(all.name[i], address) >= 0 || !strstr(all.name[i], function) ||
		    !have_same(sysfs, all.name[i], address, "device") ||
		    !have_same(sysfs, all.name[i], address, "class"))
			continue;
		other = pci_find(sysfs, all.name[i]);
		rank += remoteness(sysfs, &other, gpu) == own;
	}
	return rank;
}

size_t pci_nearest(const char *sysfs, const struct pci_place *nic, const struct names *gpus)
{
	auto_free size_t *tied = must_calloc(gpus->count + 1, sizeof(*tied));
	unsigned int least = ~0U;
	size_t ties = 0;

	for (size_t i = 0; i < gpus->count && nic->depth; i++) {
		unsigned int its = remoteness(sysfs, nic, gpus->name[i]);

		if (its < least)
			ties = 0;
		if (its <= least)
			tied[ties++] = i;
		least = MIN(least, its);
	}
	return tied[ties > 1 ? rank_of(sysfs, nic, gpus->name[tied[0]]) % ties : 0];
}
