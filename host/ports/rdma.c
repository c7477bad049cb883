#include "host/ports/rdma.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"

#define DEVICE "%s/class/infiniband/%s"
#define AVOID_FOR MINUTE

/* The data counters of InfiniBand count words of four bytes, whatever the link's width. */
#define WORD 4

struct job {
	char folder[PATH_MAX / 2];
	struct rdma_port *port;
	struct rdma_memory *memory;
	struct error *error;
	int outcome;
};

/* The narrow counters of the InfiniBand specification stick at their maximum. */
static const struct {
	const char *pattern;
	unsigned int bits;
} widths[] = {
	{ "local_link_integrity_errors", 4 },
	{ "excessive_buffer_overrun_errors", 4 },
	{ "link_downed", 8 },
	{ "link_error_recovery", 8 },
	{ "port_*_constraint_errors", 8 },
	{ "symbol_error", 16 },
	{ "port_rcv_*errors", 16 },
	{ "port_xmit_discards", 16 },
	{ "VL15_dropped", 16 },
	{ "*", 32 },
};

/* In order of preference. With a factor of 1 they are a driver's own, in plain bytes. */
static const struct {
	const char *file[2];
	unsigned int factor;
	const char *plus[2];
} byte_sources[] = {
	{ { "counters_ext/port_rcv_data_64", "counters_ext/port_xmit_data_64" }, WORD, { 0 } },
	{ { "counters/port_rcv_data", "counters/port_xmit_data" }, WORD, { 0 } },
	{ { "hw_counters/rx_bytes", "hw_counters/tx_bytes" }, 1, { 0 } },
	{ { "hw_counters/ip4InOctets", "hw_counters/ip4OutOctets" },
	  1,
	  { "hw_counters/ip6InOctets", "hw_counters/ip6OutOctets" } },
};

static bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
		patterns++;
	return *patterns;
}

static bool is_event(const char *name)
{
	static const char *const others[] = { "lifespan",    "active_*", "watermark_*",
					      "port_*_data", "?x_bytes", NULL };

	return !matches_any(name, others);
}

static bool tells_of_trouble(const char *name)
{
	static const char *const words[] = { "*err*",  "*drop*", "*discard*", "*retr*",   "*seq*",
					     "*cnp*",  "*ecn*",  "*nak*",     "*buffer*", "*dup*",
					     "*down*", "*wait*", "*timeout*", NULL };

	return matches_any(name, words);
}

static bool is_saturated(const char *name, uint64_t value)
{
	size_t i = 0;

	while (fnmatch(widths[i].pattern, name, 0) != 0)
		i++;
	return value == (UINT64_C(1) << widths[i].bits) - 1;
}

static bool give_up_on(struct job *job, const char *file, const char *reason)
{
	job->outcome = error_set(job->error, EIO, "%.100s %s", file, reason);
	text_addf(&job->memory->avoided, "\n%s\n", file);
	return false;
}

static bool read_counter(struct job *job, const char *file, struct rdma_counter *counter)
{
	const char *name = strrchr(file, '/') + 1;
	auto_text struct text key = { 0 };
	char text[32], *end;

	text_addf(&key, "\n%s\n", file);
	if (strstr(text_string(&job->memory->avoided), key.data)) {
		job->outcome =
			error_set(job->error, EIO, "%.100s was unusable, and is left alone", file);
		return false;
	}
	if (!text_copy_printable(counter->name, sizeof(counter->name), name))
		return give_up_on(job, file, "has a name that cannot be used");
	if (!file_read_attribute(text, sizeof(text), "%s/%s", job->folder, file))
		return give_up_on(job, file, "cannot be read");
	/* Old kernels say "N/A (no PMA)" where new ones have no file. */
	if (!strncmp(text, "N/A", strlen("N/A")))
		return false;
	errno = 0;
	counter->value = strtoull(text, &end, 10);
	if (!isdigit((uint8_t)*text) || *end || errno)
		return give_up_on(job, file, "holds no count");
	counter->may_wrap = strstr(file, "hw_counters/");
	counter->saturated = !strncmp(file, "counters/", strlen("counters/")) &&
			     is_saturated(name, counter->value);
	return true;
}

static void read_bytes(struct job *job, int direction)
{
	for (size_t i = 0; i < ARRAY_SIZE(byte_sources); i++) {
		const char *file = byte_sources[i].file[direction];
		const char *plus = byte_sources[i].plus[direction];
		struct rdma_counter counter = { 0 }, more = { 0 };

		if (!file_exists("%s/%s", job->folder, file) ||
		    !read_counter(job, file, &counter) || (plus && !read_counter(job, plus, &more)))
			continue;
		counter.value = (counter.value + more.value) * byte_sources[i].factor;
		counter.may_wrap = false;
		job->port->bytes[direction] = counter;
		return;
	}
}

static void read_events(struct job *job, const char *group, bool trouble)
{
	auto_names struct names files = file_list("*", "%s/%s", job->folder, group);
	struct rdma_port *port = job->port;

	for (size_t i = 0; i < files.count && port->event_count < MAX_RDMA_EVENTS; i++) {
		const char *name = files.name[i];
		struct rdma_counter counter = { 0 };
		char file[NAME_MAX + 32];

		snprintf(file, sizeof(file), "%s/%s", group, name);
		if (is_event(name) && tells_of_trouble(name) == trouble &&
		    !rdma_find_event(port, name) && read_counter(job, file, &counter))
			port->events[port->event_count++] = counter;
	}
}

bool rdma_find_netdev(const char *sysfs, const char *device, unsigned int number,
		      char netdev[IF_NAMESIZE])
{
	auto_names struct names siblings = { 0 };

	if (file_read_attribute(netdev, IF_NAMESIZE, DEVICE "/ports/%u/gid_attrs/ndevs/0", sysfs,
				device, number))
		return !text_make_printable(netdev);
	/* On InfiniBand a GID has no netdev, but the IPoIB device hangs on the same function. */
	siblings = file_list("*", DEVICE "/device/net", sysfs, device);
	for (size_t i = 0; i < siblings.count; i++)
		if (file_read_number(0, DEVICE "/device/net/%s/dev_port", sysfs, device,
				     siblings.name[i]) == number - 1)
			return text_copy_printable(netdev, IF_NAMESIZE, siblings.name[i]);
	return false;
}

static void read_bus_address(const char *folder, struct rdma_port *port)
{
	auto_text struct text link = { 0 };
	char target[PATH_MAX] = "";

	text_addf(&link, "%s/../../device", folder);
	port->pci[0] = '\0';
	if (readlink(link.data, target, sizeof(target) - 1) > 0 && strchr(basename(target), ':'))
		text_copy_printable(port->pci, sizeof(port->pci), basename(target));
}

static void read_constants(const char *folder, struct rdma_port *port)
{
	file_read_attribute(port->link_layer, sizeof(port->link_layer), "%s/link_layer", folder);
	file_read_attribute(port->firmware, sizeof(port->firmware), "%s/../../fw_ver", folder);
	file_read_attribute(port->card, sizeof(port->card), "%s/../../sys_image_guid", folder);
	if (!port->card[strspn(port->card, "0:")])
		port->card[0] = '\0';
	text_make_printable(port->link_layer);
	text_make_printable(port->firmware);
	text_make_printable(port->card);
	read_bus_address(folder, port);
	port->node = (int)file_read_number(-1, "%s/../../device/numa_node", folder);
	port->virtual_function = file_exists("%s/../../device/physfn", folder);
	port->pcie_best = pcie_read(folder, "../../device", "max");
	port->pcie_slot = pcie_read(folder, "../../device/..", "max");
}

static void read_rate(const char *folder, struct rdma_port *port)
{
	char rate[48];

	file_read_attribute(rate, sizeof(rate), "%s/rate", folder);
	port->speed =
		port->up && isdigit((uint8_t)*rate) ? (uint64_t)(strtod(rate, NULL) * 1e9) : 0;
	/* "100 Gb/sec (4X EDR)" */
	port->lanes =
		strchr(rate, '(') ? (unsigned int)strtoul(strchr(rate, '(') + 1, NULL, 10) : 0;
	port->coded_8b10b = !fnmatch("* [SDQ]DR)*", rate, 0);
}

/* Each of the port's files is a query of the firmware. */
static void read_link(const char *folder, struct rdma_port *port, struct rdma_memory *memory)
{
	const struct rdma_counter *downs = rdma_find_event(port, "link_downed");
	bool up = file_read_number(0, "%s/state", folder) == 4; /* "4: ACTIVE" */

	if (up != port->up || (downs && downs->value != memory->downs))
		memory->readings = 0;
	memory->downs = downs ? downs->value : 0;
	port->up = up;
	port->enabled = up || file_read_number(0, "%s/phys_state", folder) != 3; /* "3: Disabled" */
	if (!memory->readings)
		read_constants(folder, port);
	if (memory->readings++ % READINGS_OF_FACTS == 0)
		read_rate(folder, port);
	port->pcie = pcie_read(folder, "../../device", "current");
}

static bool has_counters(const char *folder)
{
	return file_exists("%s/counters", folder) || file_exists("%s/hw_counters", folder);
}

static void read_counters(struct job *job)
{
	/* Some drivers count for the whole device. */
	static const char *const groups[] = { "counters", "hw_counters", "../../hw_counters" };

	memset(job->port->bytes, 0, sizeof(job->port->bytes));
	job->port->event_count = 0;
	read_bytes(job, RDMA_RX);
	read_bytes(job, RDMA_TX);
	for (int trouble = 1; trouble >= 0; trouble--)
		for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
			read_events(job, groups[i], trouble);
}

int rdma_read(const char *sysfs, const char *home, struct rdma_port *port,
	      struct rdma_memory *memory, struct error *error)
{
	struct job job = { .port = port, .memory = memory, .error = error };
	char own[sizeof(job.folder)];

	port->time = clock_now();
	if (port->time >= memory->until) {
		text_free(&memory->avoided);
		memory->until = port->time + AVOID_FOR;
	}
	snprintf(own, sizeof(own), DEVICE "/ports/%u", sysfs, port->device, port->number);
	/* A device's name is unique among all namespaces. */
	snprintf(job.folder, sizeof(job.folder), DEVICE "/ports/%u", home, port->device,
		 port->number);
	if (has_counters(own) || !has_counters(job.folder))
		text_copy(job.folder, sizeof(job.folder), own);
	read_counters(&job);
	read_link(own, port, memory);
	rdma_find_netdev(sysfs, port->device, port->number, port->netdev);
	return job.outcome;
}

struct rdma_name rdma_name(const char *device, unsigned int number)
{
	struct rdma_name name;

	snprintf(name.text, sizeof(name.text), "%.63s/%u", device, number % 1000);
	return name;
}

unsigned int rdma_parse_name(const char *text, char device[RDMA_NAME_SIZE])
{
	const char *colon = strchrnul(text, ':');

	snprintf(device, RDMA_NAME_SIZE, "%.*s", (int)(colon - text), text);
	return *colon ? (unsigned int)strtoul(colon + 1, NULL, 10) : 1;
}

bool rdma_is_infiniband(const struct rdma_port *port)
{
	return !strcmp(port->link_layer, "InfiniBand");
}

/* It has no link layer that the kernel can name. */
static bool is_efa(const struct rdma_port *port)
{
	return !strcmp(port->link_layer, "Unknown") && rdma_find_event(port, "rx_drops");
}

bool rdma_stands_for_link(const struct rdma_port *port)
{
	return rdma_is_infiniband(port) || is_efa(port);
}

double rdma_data_rate(const struct rdma_port *port)
{
	return (double)port->speed * (port->coded_8b10b ? 0.8 : 1);
}

/* A counter that is stuck counts nothing. */
static void take_counter(struct port *port, enum port_counter to, const struct rdma_counter *from)
{
	if (from && *from->name && !from->saturated)
		counters_set(&port->counters, to, from->value);
}

static void take_infiniband_counters(struct port *port, const struct rdma_port *rdma)
{
	static const char *const efa[PORT_LANE_CORRECTIONS] = {
		[PORT_RX_PACKETS] = "rx_pkts",
		[PORT_TX_PACKETS] = "tx_pkts",
		[PORT_RX_DISCARDS] = "rx_drops",
	};
	static const char *const infiniband[PORT_LANE_CORRECTIONS] = {
		[PORT_RX_PACKETS] = "port_rcv_packets",    [PORT_TX_PACKETS] = "port_xmit_packets",
		[PORT_CRC_ERRORS] = "port_rcv_errors",     [PORT_SYMBOL_ERRORS] = "symbol_error",
		[PORT_TX_DISCARDS] = "port_xmit_discards", [PORT_LINK_DOWNS] = "link_downed",
	};
	const char *const *names = is_efa(rdma) ? efa : infiniband;

	port->counters.present &= 1U << PORT_QDISC_DROPS;
	take_counter(port, PORT_RX_BYTES, &rdma->bytes[RDMA_RX]);
	take_counter(port, PORT_TX_BYTES, &rdma->bytes[RDMA_TX]);
	for (enum port_counter counter = 0; counter < PORT_LANE_CORRECTIONS; counter++)
		if (names[counter])
			take_counter(port, counter, rdma_find_event(rdma, names[counter]));
}

void port_take_infiniband(struct port *port, const struct rdma_port *rdma)
{
	if (!port->time) {
		text_copy(port->device, sizeof(port->device),
			  rdma_name(rdma->device, rdma->number).text);
		text_copy(port->firmware, sizeof(port->firmware), rdma->firmware);
		port->enabled = rdma->enabled;
		port->up = true;
	}
	/* Paths by address and by device must agree on which port it is. */
	text_copy(port->pci, sizeof(port->pci), rdma->pci);
	text_copy(port->card, sizeof(port->card), rdma->card);
	port->port_name[0] = '\0';
	port->index = rdma->number;
	port->time = rdma->time;
	port->infiniband = port->hardware = port->known_driver = true;
	port->virtual_function = rdma->virtual_function;
	port->up &= rdma->up;
	port->speed = rdma->speed;
	port->lanes = rdma->lanes;
	port->node = rdma->node;
	port->pcie = rdma->pcie;
	port->pcie_best = rdma->pcie_best;
	port->pcie_slot = rdma->pcie_slot;
	take_infiniband_counters(port, rdma);
	/* Its driver gives the next lower of InfiniBand's speeds, and older ones always EDR. */
	if (is_efa(rdma)) {
		text_copy(port->driver, sizeof(port->driver), EFA_DRIVER);
		port->speed = port->lanes = 0;
	}
}

const struct rdma_counter *rdma_find_event(const struct rdma_port *port, const char *name)
{
	for (unsigned int i = 0; i < port->event_count; i++)
		if (!strcmp(port->events[i].name, name))
			return &port->events[i];
	return NULL;
}

/* A fall from the upper half of 32 bits is a wrap. Any other is a reset. */
uint64_t rdma_rise(const struct rdma_counter *before, const struct rdma_counter *after)
{
	if (after->value >= before->value)
		return after->value - before->value;
	if (after->may_wrap && before->value > INT32_MAX && before->value <= UINT32_MAX)
		return (uint32_t)(after->value - before->value);
	return after->value;
}

const char *const rdma_trouble_names[RDMA_TROUBLES] = {
	[RDMA_RETRANSMITS] = "retransmits",
	[RDMA_SEQUENCE_ERRORS] = "sequence_errors",
	[RDMA_CONGESTION] = "congestion_notifications",
	[RDMA_NOT_READY] = "receiver_not_ready",
};

/* Of mlx5, rxe, bnxt_re, irdma, hfi1 and efa. Only for efa is a retransmit one packet. */
static const char *const *const trouble_counters[RDMA_TROUBLES] = {
	[RDMA_RETRANSMITS] =
		(const char *const[]){ "local_ack_timeout_err", "packet_seq_err",
				       "implied_nak_seq_err", "roce_adp_retrans",
				       "completer_retry_err", "to_retransmits", "seq_err_naks_rcvd",
				       "*RetransSegs", "RcResend", "retrans_pkts", NULL },
	[RDMA_SEQUENCE_ERRORS] = (const char *const[]){ "out_of_sequence", "out_of_seq_request",
							"oos_drop_count", NULL },
	[RDMA_CONGESTION] = (const char *const[]){ "np_cnp_sent", "rp_cnp_handled", "?x_cnp_pkts",
						   "cnpSent", "cnpHandled", NULL },
	[RDMA_NOT_READY] =
		(const char *const[]){ "rnr_nak_retry_err", "rcvd_rnr_err", "rnr_naks_rcvd", NULL },
};

/* irdma lists TCP's retransmits, which are iWARP's, under RoCE too. Their 0 shows nothing. */
static bool is_idle(const struct rdma_counter *counter)
{
	return !counter->value && strstr(counter->name, "RetransSegs");
}

double rdma_trouble_rise(const struct rdma_port *before, const struct rdma_port *after,
			 enum rdma_trouble trouble)
{
	static const struct rdma_counter zero;
	double rise = NAN;

	for (unsigned int i = 0; i < after->event_count; i++) {
		const struct rdma_counter *now = &after->events[i];
		const struct rdma_counter *then =
			before ? rdma_find_event(before, now->name) : &zero;

		if (then && !is_idle(now) && matches_any(now->name, trouble_counters[trouble]))
			rise = fmax(rise, 0) + (double)rdma_rise(then, now);
	}
	return rise;
}

json_object *rdma_to_json(const struct rdma_port *port, const char *netns)
{
	json_object *object = json_new_object(), *events, *saturated;

	json_put_string(object, "device", port->device);
	json_put_u64(object, "port", port->number);
	json_put_string(object, "netns", netns);
	json_put_string(object, "netdev", port->netdev);
	json_put_string(object, "link_layer", port->link_layer);
	json_put_string(object, "firmware", port->firmware);
	json_put_bool(object, "up", port->up);
	if (port->speed)
		json_put_u64(object, "speed_bps", port->speed);
	events = json_put(object, "events", json_new_object());
	saturated = json_put(object, "saturated", json_new_array());
	for (unsigned int i = 0; i < 2 + port->event_count; i++) {
		const struct rdma_counter *counter = i < 2 ? &port->bytes[i] : &port->events[i - 2];

		if (counter->saturated)
			json_append(saturated, json_object_new_string(counter->name));
		if (i >= 2)
			json_put_u64(events, counter->name, counter->value);
		else if (*counter->name)
			json_put_u64(object, i == RDMA_RX ? "rx_bytes" : "tx_bytes",
				     counter->value);
	}
	return object;
}
