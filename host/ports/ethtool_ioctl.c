#include "host/ports/ethtool_ioctl.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define TRIES 3

/*
 * The set of statistics can change between two calls, and older kernels then write the new number
 * of entries whatever room they were told of. So there is room for far more than any device has,
 * which costs nothing until it is touched, and beyond that the kernel meets a page that faults.
 */
#define MOST_STATISTICS 131072
#define ROOM ((size_t)MOST_STATISTICS * ETH_GSTRING_LEN)
#define GUARD (64 * KIB)

static int call(int fd, const char *device, void *command)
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

/* The names are read each time, because they can change while their number does not. */
static int try_statistics(int fd, const char *device, struct ethtool_gstrings *names,
			  struct ethtool_stats *values)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	int rc = call(fd, device, &driver);

	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, driver.n_stats };
	*values = (struct ethtool_stats){ ETHTOOL_GSTATS, driver.n_stats };
	if (rc < 0 || !driver.n_stats)
		return rc;
	rc = call(fd, device, names);
	if (!rc)
		rc = call(fd, device, values);
	if (!rc && (names->len != driver.n_stats || values->n_stats != driver.n_stats))
		return -EAGAIN;
	return rc;
}

static int read_statistics(int fd, const char *device, struct statistics *statistics)
{
	struct ethtool_gstrings *names = guarded_room();
	struct ethtool_stats *values = guarded_room();
	int rc = -EAGAIN;

	for (int i = 0; i < TRIES && rc == -EAGAIN; i++)
		rc = try_statistics(fd, device, names, values);
	for (size_t i = 0; !rc && i < values->n_stats; i++)
		statistics_add(statistics, (char *)names->data + i * ETH_GSTRING_LEN,
			       ETH_GSTRING_LEN, values->data[i]);
	munmap(names, ROOM + GUARD);
	munmap(values, ROOM + GUARD);
	return rc;
}

int ethtool_ioctl_read(const char *device, struct port *port, struct statistics *statistics,
		       struct error *error)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	int rc = call(fd, device, &driver);

	copy_field(port->driver, sizeof(port->driver), driver.driver);
	copy_field(port->driver_version, sizeof(port->driver_version), driver.version);
	copy_field(port->firmware, sizeof(port->firmware), driver.fw_version);
	copy_field(port->pci, sizeof(port->pci), driver.bus_info);
	if (!rc && driver.n_stats)
		rc = read_statistics(fd, device, statistics);
	errno = -rc;
	return rc && rc != -EOPNOTSUPP ? error_from_errno(error, "cannot read statistics") : 0;
}

int ethtool_ioctl_read_module(const char *device, struct module *module, struct error *error)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_modinfo info = { .cmd = ETHTOOL_GMODULEINFO };
	auto_free struct ethtool_eeprom *memory = NULL;
	struct eeprom_dump dump;

	if (call(fd, device, &info) < 0)
		return error_from_errno(error, "cannot read the module");
	memory = must_calloc(1, sizeof(*memory) + info.eeprom_len);
	memory->cmd = ETHTOOL_GMODULEEEPROM;
	memory->len = info.eeprom_len;
	if (call(fd, device, memory) < 0)
		return error_from_errno(error, "cannot read the module");
	dump = eeprom_from_dump(memory->data, MIN(memory->len, info.eeprom_len));
	return module_decode(&dump.eeprom, module, error);
}
