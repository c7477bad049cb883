/* What a PCI device needs of the host: to be there, to have the right driver, and huge pages. */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/file.h"
#include "transports/dpdk/dpdk.h"

#define HUGE_PAGES "/sys/kernel/mm/hugepages"
#define SMALL_HUGE_PAGE (2 * MIB)
#define FOLDER_SIZE 64
#define RECEIVE_MODES (IFF_PROMISC | IFF_ALLMULTI)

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

static int netdev_call(const char *netdev, unsigned long request, int flags)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq call = { .ifr_flags = (short)flags };

	text_copy(call.ifr_name, sizeof(call.ifr_name), netdev);
	return ioctl(fd, request, &call) < 0 ? -errno : (uint16_t)call.ifr_flags;
}

int host_netdev_flags(const char *netdev)
{
	return *netdev ? netdev_call(netdev, SIOCGIFFLAGS, 0) : -ENODEV;
}

void host_restore_modes(const char *netdev, int flags)
{
	int present = host_netdev_flags(netdev);

	if (flags >= 0 && present >= 0 && (flags & ~present & RECEIVE_MODES))
		netdev_call(netdev, SIOCSIFFLAGS, present | (flags & RECEIVE_MODES));
}

/* Whoever took the port down may have had a reason, and the driver would not ask. */
static int check_is_up(const char *name, struct error *error)
{
	auto_names struct names netdevs = file_list("*", PCI_DEVICES "/%s/net", name);

	/* Where there are several, the others stand for virtual functions. */
	for (size_t i = 0; i < netdevs.count; i++) {
		int flags = host_netdev_flags(netdevs.name[i]);

		if (flags < 0 || (flags & IFF_UP))
			return 0;
	}
	if (!netdevs.count)
		return 0;
	return error_set(error, ENETDOWN,
			 "%s is down, and DPDK would bring it up; if that is wanted, 'ip link set "
			 "%s up'",
			 netdevs.name[0], netdevs.name[0]);
}

bool host_shares_device(const char *name)
{
	static const char *const sharing[] = { "mlx5_core", "mlx4_core", "mana", NULL };
	char target[PATH_MAX];

	return is_among(linked_name(name, "driver", target), sharing);
}

int host_check_device(const char *name, struct error *error)
{
	static const char *const passing[] = { "vfio-pci", "uio_pci_generic", "igb_uio", NULL };
	char target[PATH_MAX];
	const char *driver = linked_name(name, "driver", target);

	if (!file_exists(PCI_DEVICES "/%s", name))
		return error_set(error, ENODEV,
				 "there is no PCI device %s; 'dpdk-devbind.py --status' lists them",
				 name);
	if (is_among(driver, passing))
		return check_access(name, driver, error);
	if (host_shares_device(name))
		return check_is_up(name, error);
	return error_set(error, EBUSY,
			 "%s is %s%s; hand it over with 'dpdk-devbind.py --bind=vfio-pci %s'", name,
			 *driver ? "still bound to the kernel's " : "bound to no driver", driver,
			 name);
}

/* Of one NUMA node, or if that is negative of all. */
static const char *huge_folder(int node, char folder[FOLDER_SIZE])
{
	snprintf(folder, FOLDER_SIZE, "/sys/devices/system/node/node%d/hugepages", node);
	return node < 0 ? HUGE_PAGES : folder;
}

static uint64_t page_bytes(const char *entry)
{
	return KIB * strtoull(strchr(entry, '-') + 1, NULL, 10);
}

static uint64_t free_huge_bytes(const char *folder)
{
	auto_names struct names sizes = file_list("hugepages-*kB", HUGE_PAGES);
	uint64_t bytes = 0;

	for (size_t i = 0; i < sizes.count; i++)
		bytes += page_bytes(sizes.name[i]) *
			 (uint64_t)file_read_number(0, "%s/%s/free_hugepages", folder,
						    sizes.name[i]);
	return bytes;
}

/* Not the default size, which vm.nr_hugepages counts: that may be 512 MiB or 1 GiB. */
static uint64_t fitting_page(void)
{
	auto_names struct names sizes = file_list("hugepages-*kB", HUGE_PAGES);

	for (size_t i = 0; i < sizes.count; i++)
		if (page_bytes(sizes.name[i]) >= SMALL_HUGE_PAGE)
			return page_bytes(sizes.name[i]);
	return SMALL_HUGE_PAGE;
}

int host_blame_huge_pages(size_t needed, int node, struct error *error)
{
	char room[FOLDER_SIZE], where[48] = "";
	const char *folder = huge_folder(node, room);
	uint64_t page = fitting_page(), pages = howmany(needed, page);

	if (node >= 0)
		snprintf(where, sizeof(where), " on the device's NUMA node, %d", node);
	return error_set(
		error, ENOMEM,
		"too few huge pages: this end needs %ju MiB, and %ju MiB are free%s; raise "
		"%s/hugepages-%jukB/nr_hugepages by %ju for each end",
		(uintmax_t)(pages * page / MIB), (uintmax_t)(free_huge_bytes(folder) / MIB), where,
		folder, (uintmax_t)(page / KIB), (uintmax_t)pages);
}

int host_check_huge_pages(size_t needed, struct error *error)
{
	return free_huge_bytes(HUGE_PAGES) < needed
		       ? host_blame_huge_pages(needed, SOCKET_ID_ANY, error)
		       : 0;
}
