#include "host/ports/ethtool_ioctl.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "host/ports/drivers.h"

#define TRIES 3

/*
 * The set of statistics can change between two calls, and older kernels then write the new number
 * of entries whatever room they were told of. So there is room for far more than any device has,
 * which costs nothing until it is touched, and beyond that the kernel meets a page that faults.
 */
#define MOST_STATISTICS 131072
#define ROOM ((size_t)MOST_STATISTICS * ETH_GSTRING_LEN)
#define GUARD (64 * KIB)

int ethtool_ioctl_call(int fd, const char *device, void *command)
{
	struct ifreq request = { .ifr_data = command };

	text_copy(request.ifr_name, sizeof(request.ifr_name), device);
	return ioctl(fd, SIOCETHTOOL, &request) < 0 ? -errno : 0;
}

static void *guarded_room(void)
{
	char *room = mmap(NULL, ROOM + GUARD, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	must(room == MAP_FAILED ? NULL : room);
	madvise(room, ROOM, MADV_NOHUGEPAGE);
	mprotect(room + ROOM, GUARD, PROT_NONE);
	return room;
}

static void copy_field(char *target, size_t size, const char *field)
{
	size_t length = strnlen(field, MIN(size - 1, ETHTOOL_BUSINFO_LEN));

	memcpy(target, field, length);
	target[length] = '\0';
	text_make_printable(target);
	if (!strcmp(target, "N/A"))
		*target = '\0';
}

static int read_driver(int fd, const char *device, struct port *port, uint32_t *count)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	int rc = ethtool_ioctl_call(fd, device, &driver);

	copy_field(port->driver, sizeof(port->driver), driver.driver);
	copy_field(port->driver_version, sizeof(port->driver_version), driver.version);
	copy_field(port->firmware, sizeof(port->firmware), driver.fw_version);
	copy_field(port->pci, sizeof(port->pci), driver.bus_info);
	*count = drivers_have_table(port->driver) ? driver.n_stats : 0;
	return rc;
}

static int read_names(int fd, const char *device, uint32_t count, struct statistics *statistics)
{
	struct ethtool_gstrings *names = guarded_room();
	int rc;

	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, count };
	rc = ethtool_ioctl_call(fd, device, names);
	if (!rc && names->len != count)
		rc = -EAGAIN;
	for (size_t i = 0; !rc && i < count; i++)
		statistics_add(statistics, (char *)names->data + i * ETH_GSTRING_LEN,
			       ETH_GSTRING_LEN, 0);
	munmap(names, ROOM + GUARD);
	return rc;
}

static int read_values(int fd, const char *device, struct statistics *statistics)
{
	struct ethtool_stats *values = guarded_room();
	int rc;

	*values = (struct ethtool_stats){ ETHTOOL_GSTATS, (uint32_t)statistics->count };
	rc = ethtool_ioctl_call(fd, device, values);
	if (!rc && values->n_stats != statistics->count)
		rc = -EAGAIN;
	for (size_t i = 0; !rc && i < statistics->count; i++)
		statistics->entry[i].value = values->data[i];
	munmap(values, ROOM + GUARD);
	return rc;
}

static int try_statistics(int fd, const char *device, struct port *port,
			  struct statistics *statistics)
{
	uint32_t count = 0;
	int rc = statistics->count ? 0 : read_driver(fd, device, port, &count);

	if (!rc && count)
		rc = read_names(fd, device, count, statistics);
	if (!rc && statistics->count)
		rc = read_values(fd, device, statistics);
	if (rc < 0)
		statistics_free(statistics);
	return rc;
}

int ethtool_ioctl_read(const char *device, struct port *port, struct statistics *statistics,
		       struct error *error)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int rc = -EAGAIN;

	for (int i = 0; i < TRIES && rc == -EAGAIN; i++)
		rc = try_statistics(fd, device, port, statistics);
	errno = -rc;
	return rc && rc != -EOPNOTSUPP ? error_from_errno(error, "cannot read statistics") : 0;
}

struct flat_eeprom {
	struct eeprom eeprom;
	int fd;
	const char *device;
	size_t length;
};

static int read_flat(struct eeprom *eeprom, struct half_page which, struct byte_range range,
		     uint8_t *bytes)
{
	const struct flat_eeprom *flat = container_of(eeprom, struct flat_eeprom, eeprom);
	auto_free struct ethtool_eeprom *memory = must_calloc(1, sizeof(*memory) + HALF_PAGE);
	int rc;

	memory->cmd = ETHTOOL_GMODULEEEPROM;
	memory->offset = half_page_offset(which) + range.first;
	memory->len = range.length;
	if (memory->offset + memory->len > flat->length)
		return -ENODATA;
	rc = ethtool_ioctl_call(flat->fd, flat->device, memory);
	memcpy(bytes, memory->data, range.length);
	return rc;
}

int ethtool_ioctl_read_module(const char *device, struct module_memory *memory,
			      struct module *module, struct error *error)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_modinfo info = { .cmd = ETHTOOL_GMODULEINFO };
	struct flat_eeprom flat = { { read_flat, memory }, fd, device, 0 };

	if (ethtool_ioctl_call(fd, device, &info) < 0)
		return error_from_errno(error, "cannot read the module");
	flat.length = info.eeprom_len;
	return module_decode(&flat.eeprom, module, error);
}
