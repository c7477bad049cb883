/*
 * Preloaded, this answers ethtool's and DCB's requests for the devices that have a folder in
 * $NIC_STAND_IN, as an mlx5 NIC would. tests/harness/nic.py writes the folders.
 */
#include <dlfcn.h>
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "host/ports/ethtool_numbers.h"

#define MAX_COUNTERS 64

/* Of Linux 6.18. */
enum { FEC_STAT_HISTOGRAM = 5, FEC_BIN_LOW = 2, FEC_BIN_HIGH, FEC_BIN_VALUE };

struct counters {
	unsigned int count;
	char name[MAX_COUNTERS][ETH_GSTRING_LEN];
	uint64_t value[MAX_COUNTERS];
};

/* The answer to this thread's last request, if that was one for us. */
static __thread _Alignas(struct nlmsghdr) char answer[2048];
static __thread size_t answer_length;

static FILE *open_file(const char *device, const char *name, const char *mode)
{
	char path[1024];

	snprintf(path, sizeof(path), "%s/%s/%s", getenv("NIC_STAND_IN"), device, name);
	return fopen(path, mode);
}

/* A line has a name, a count, its rise in a second, and the monotonic time of that count. */
static bool read_counters(const char *device, const char *name, struct counters *counters)
{
	FILE *file = open_file(device, name, "re");
	char line[256];

	memset(counters, 0, sizeof(*counters));
	if (!file)
		return false;
	while (counters->count < MAX_COUNTERS && fgets(line, sizeof(line), file)) {
		char *rest = line + strcspn(line, " ");
		double count = strtod(rest, &rest), rate = strtod(rest, &rest);

		snprintf(counters->name[counters->count], ETH_GSTRING_LEN, "%.*s",
			 (int)strcspn(line, " "), line);
		counters->value[counters->count++] =
			(uint64_t)(count +
				   rate * (clock_seconds(clock_now()) - strtod(rest, NULL)));
	}
	fclose(file);
	return true;
}

/* Takes the time that the file "delay" gives in microseconds, as firmware would, and notes it. */
static void note_request(const char *device, const char *what)
{
	uint64_t began = clock_now();
	struct counters delay;
	FILE *file;

	if (read_counters(device, "delay", &delay))
		usleep((useconds_t)delay.value[0]);
	file = open_file(device, "requests", "ae");
	if (!file)
		return;
	fprintf(file, "%.6f %.6f %s\n", clock_seconds(began), clock_seconds(clock_now()), what);
	fclose(file);
}

static void read_firmware(const char *device, struct ethtool_drvinfo *driver)
{
	FILE *file = open_file(device, "firmware", "re");

	if (!file)
		return;
	if (!fgets(driver->fw_version, sizeof(driver->fw_version), file))
		driver->fw_version[0] = '\0';
	fclose(file);
}

static bool answer_ioctl(const struct ifreq *request)
{
	void *data = request->ifr_data;
	struct ethtool_drvinfo *driver = data;
	struct ethtool_gstrings *names = data;
	struct ethtool_stats *values = data;
	struct counters counters;

	if (!read_counters(request->ifr_name, "statistics", &counters))
		return false;
	switch (driver->cmd) {
	case ETHTOOL_GDRVINFO:
		note_request(request->ifr_name, "driver");
		*driver = (struct ethtool_drvinfo){ .driver = "mlx5_core",
						    .n_stats = counters.count };
		if (read_counters(request->ifr_name, "driver", &counters))
			memcpy(driver->driver, counters.name[0], sizeof(driver->driver));
		if (read_counters(request->ifr_name, "bus", &counters))
			memcpy(driver->bus_info, counters.name[0], sizeof(driver->bus_info));
		read_firmware(request->ifr_name, driver);
		return true;
	case ETHTOOL_GSTRINGS:
		note_request(request->ifr_name, "names");
		names->len = counters.count;
		memcpy(names->data, counters.name, counters.count * sizeof(counters.name[0]));
		return true;
	case ETHTOOL_GSTATS:
		note_request(request->ifr_name, "statistics");
		values->n_stats = counters.count;
		memcpy(values->data, counters.value, counters.count * sizeof(counters.value[0]));
		return true;
	default:
		return false;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	int (*real)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	return request == SIOCETHTOOL && answer_ioctl(argument) ? 0 : real(fd, request, argument);
}

/* The file has the mode's bit, the uncorrectable blocks, and then the histogram's bins. */
static bool put_fec(const char *device, struct nlmsghdr *reply)
{
	struct nlattr *statistics;
	struct counters fec;

	if (!read_counters(device, "fec", &fec))
		return false;
	mnl_attr_put_u32(reply, ETHTOOL_A_FEC_ACTIVE, (uint32_t)fec.value[0]);
	statistics = mnl_attr_nest_start(reply, ETHTOOL_A_FEC_STATS);
	mnl_attr_put_u64(reply, ETHTOOL_A_FEC_STAT_UNCORR, fec.value[1]);
	for (unsigned int i = 2; i < fec.count; i++) {
		struct nlattr *bin = mnl_attr_nest_start(reply, FEC_STAT_HISTOGRAM);

		mnl_attr_put_u32(reply, FEC_BIN_LOW, i - 2);
		mnl_attr_put_u32(reply, FEC_BIN_HIGH, i - 2);
		mnl_attr_put_u64(reply, FEC_BIN_VALUE, fec.value[i]);
		mnl_attr_nest_end(reply, bin);
	}
	mnl_attr_nest_end(reply, statistics);
	return true;
}

static bool put_lanes(const char *device, struct nlmsghdr *reply)
{
	struct counters lanes;

	if (!read_counters(device, "lanes", &lanes))
		return false;
	mnl_attr_put_u32(reply, ETHTOOL_A_LINKMODES_LANES, (uint32_t)lanes.value[0]);
	return true;
}

static const void *payload_of(const struct nlmsghdr *request, uint16_t type)
{
	const struct nlattr *attribute = mnl_nlmsg_get_payload_offset(request, GENL_HDRLEN);

	while (mnl_attr_get_type(attribute) != type)
		attribute = mnl_attr_next(attribute);
	return mnl_attr_get_payload(attribute);
}

/* The file has the lower half, and then each page's upper half. */
static bool put_half_page(const char *device, const struct nlmsghdr *request,
			  struct nlmsghdr *reply)
{
	const uint32_t *offset = payload_of(request, ETHTOOL_A_MODULE_EEPROM_OFFSET);
	const uint8_t *page = payload_of(request, ETHTOOL_A_MODULE_EEPROM_PAGE);
	const uint32_t *length = payload_of(request, ETHTOOL_A_MODULE_EEPROM_LENGTH);
	FILE *file = open_file(device, "eeprom", "re");
	char bytes[128], what[64];

	if (!file)
		return false;
	fseek(file, (long)(*page * sizeof(bytes) + *offset), SEEK_SET);
	mnl_attr_put(reply, ETHTOOL_A_MODULE_EEPROM_DATA, fread(bytes, 1, *length, file), bytes);
	fclose(file);
	snprintf(what, sizeof(what), "module %u %u %u", *page, *offset, *length);
	note_request(device, what);
	return true;
}

static bool put_answer(const struct nlmsghdr *request, struct nlmsghdr *reply)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(request);
	const struct nlattr *nest = mnl_nlmsg_get_payload_offset(request, GENL_HDRLEN);
	char device[IF_NAMESIZE];

	/* Warmwire's requests start with a nest that starts with the device's index. */
	if (!if_indextoname(mnl_attr_get_u32(mnl_attr_get_payload(nest)), device))
		return false;
	if (header->cmd != ETHTOOL_MSG_MODULE_EEPROM_GET)
		note_request(device, header->cmd == ETHTOOL_MSG_FEC_GET ? "fec" : "netlink");
	if (header->cmd == ETHTOOL_MSG_FEC_GET)
		return put_fec(device, reply);
	if (header->cmd == ETHTOOL_MSG_LINKMODES_GET)
		return put_lanes(device, reply);
	return header->cmd == ETHTOOL_MSG_MODULE_EEPROM_GET &&
	       put_half_page(device, request, reply);
}

/* The file has the bits of the priorities that have PFC. DCB's header is as long as ethtool's. */
static bool put_dcb(const struct nlmsghdr *request, struct nlmsghdr *reply)
{
	const char *device = payload_of(request, DCB_ATTR_IFNAME);
	struct ieee_pfc pfc = { .pfc_cap = IEEE_8021QAZ_MAX_TCS };
	struct counters enabled;
	struct nlattr *ieee;

	if (!read_counters(device, "pfc", &enabled))
		return false;
	note_request(device, "dcb");
	pfc.pfc_en = (uint8_t)enabled.value[0];
	*(struct dcbmsg *)mnl_nlmsg_get_payload(reply) = (struct dcbmsg){ .cmd = DCB_CMD_IEEE_GET };
	ieee = mnl_attr_nest_start(reply, DCB_ATTR_IEEE);
	mnl_attr_put(reply, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
	mnl_attr_nest_end(reply, ieee);
	return true;
}

static bool answer_netlink(const struct mnl_socket *socket, const struct nlmsghdr *request,
			   struct nlmsghdr *reply)
{
	socklen_t length = sizeof(int);
	int protocol = 0;

	getsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, SO_PROTOCOL, &protocol, &length);
	if (protocol == NETLINK_ROUTE && request->nlmsg_type == RTM_GETDCB)
		return put_dcb(request, reply);
	return protocol == NETLINK_GENERIC && request->nlmsg_type != GENL_ID_CTRL &&
	       put_answer(request, reply);
}

ssize_t mnl_socket_sendto(const struct mnl_socket *socket, const void *bytes, size_t length)
{
	typeof(mnl_socket_sendto) *real = dlsym(RTLD_NEXT, "mnl_socket_sendto");
	struct nlmsghdr *reply = mnl_nlmsg_put_header(answer), *acknowledgement;
	const struct nlmsghdr *request = bytes;

	reply->nlmsg_type = request->nlmsg_type;
	mnl_nlmsg_put_extra_header(reply, GENL_HDRLEN);
	if (!answer_netlink(socket, request, reply))
		return real(socket, bytes, length);
	acknowledgement = mnl_nlmsg_put_header(answer + reply->nlmsg_len);
	acknowledgement->nlmsg_type = NLMSG_ERROR;
	mnl_nlmsg_put_extra_header(acknowledgement, sizeof(struct nlmsgerr));
	answer_length = reply->nlmsg_len + acknowledgement->nlmsg_len;
	return (ssize_t)length;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *socket, void *bytes, size_t room)
{
	typeof(mnl_socket_recvfrom) *real = dlsym(RTLD_NEXT, "mnl_socket_recvfrom");
	size_t length = answer_length;

	if (!length)
		return real(socket, bytes, room);
	answer_length = 0;
	memcpy(bytes, answer, length);
	return (ssize_t)length;
}
