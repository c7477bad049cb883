/* What a PCI device needs of the host: to be there, to have the right driver, and huge pages. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "common/file.h"
#include "transports/dpdk/dpdk.h"

#define HUGE_PAGES "/sys/kernel/mm/hugepages"
#define SMALL_HUGE_PAGE (2 * MIB)

/* The last part of where a link in the device's folder leads; "" if there is none. */
static const char *linked_name(const char *device, const char *link, char target[PATH_MAX])
{
	char path[PATH_MAX];
	ssize_t length;

	snprintf(path, sizeof(path), PCI_DEVICES "/%s/%s", device, link);
	length = readlink(path, target, PATH_MAX - 1);
	target[MAX(length, 0)] = '\0';
	return basename(target);
}

static bool is_among(const char *driver, const char *const *list)
{
	while (*list && strcmp(driver, *list) != 0)
		list++;
	return *list;
}

static int check_access(const char *name, const char *driver, struct error *error)
{
	auto_names struct names uio = file_list("uio*", PCI_DEVICES "/%s/uio", name);
	char node[PATH_MAX], target[PATH_MAX];

	if (uio.count)
		snprintf(node, sizeof(node), "/dev/%s", uio.name[0]);
	else
		snprintf(node, sizeof(node), "/dev/vfio/%.64s",
			 linked_name(name, "iommu_group", target));
	if (faccessat(AT_FDCWD, node, R_OK | W_OK, AT_EACCESS) < 0 && errno != ENOENT)
		return error_set(error, EACCES,
				 "%s is bound to %s, but this user may not open %s; under systemd, "
				 "use the drop-in dpdk.conf",
				 name, driver, node);
	return 0;
}

int host_check_device(const char *name, struct error *error)
{
	static const char *const passing[] = { "vfio-pci", "uio_pci_generic", "igb_uio", NULL };
	static const char *const sharing[] = { "mlx5_core", "mlx4_core", "mana", NULL };
	char target[PATH_MAX];
	const char *driver = linked_name(name, "driver", target);

	if (!file_exists(PCI_DEVICES "/%s", name))
		return error_set(error, ENODEV,
				 "there is no PCI device %s; 'dpdk-devbind.py --status' lists them",
				 name);
	if (is_among(driver, passing))
		return check_access(name, driver, error);
	if (is_among(driver, sharing))
		return 0;
	return error_set(error, EBUSY,
			 "%s is %s%s; hand it over with 'dpdk-devbind.py --bind=vfio-pci %s'", name,
			 *driver ? "still bound to the kernel's " : "bound to no driver", driver,
			 name);
}

/* On one NUMA node, or if that is negative on all. */
static uint64_t free_huge_bytes(int node)
{
	auto_names struct names sizes = file_list("hugepages-*kB", HUGE_PAGES);
	char folder[64] = HUGE_PAGES;
	uint64_t bytes = 0;

	if (node >= 0)
		snprintf(folder, sizeof(folder), "/sys/devices/system/node/node%d/hugepages", node);
	for (size_t i = 0; i < sizes.count; i++)
		bytes += KIB * strtoull(strchr(sizes.name[i], '-') + 1, NULL, 10) *
			 (uint64_t)file_read_number(0, "%s/%s/free_hugepages", folder,
						    sizes.name[i]);
	return bytes;
}

int host_blame_huge_pages(size_t needed, int node, struct error *error)
{
	size_t pages = howmany(needed, SMALL_HUGE_PAGE);
	char where[48] = "";

	if (node >= 0)
		snprintf(where, sizeof(where), " on the device's NUMA node, %d", node);
	return error_set(
		error, ENOMEM,
		"too few huge pages: this end needs %zu MiB, and %ju MiB are free%s; raise "
		"vm.nr_hugepages by %zu for each end",
		(size_t)(pages * SMALL_HUGE_PAGE / MIB), (uintmax_t)(free_huge_bytes(node) / MIB),
		where, pages);
}

int host_check_huge_pages(size_t needed, struct error *error)
{
	return free_huge_bytes(SOCKET_ID_ANY) < needed
		       ? host_blame_huge_pages(needed, SOCKET_ID_ANY, error)
		       : 0;
}
