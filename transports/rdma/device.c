/* The run's RDMA device: finds the one that has the site's address, and knows its limits. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "common/file.h"
#include "transports/rdma/rdma.h"

#define AUTOMATIC_BATCH 32
#define AUTOMATIC_BURST (128 * KIB)
#define SMALL_BUFFERS (4 * KIB)
#define SOFT_ROCE_VENDOR 0xffffff

int device_explain_absence(struct error *error)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	if (devices)
		ibv_free_device_list(devices);
	if (!count)
		return error_set(error, ENODEV,
				 file_exists("/dev/infiniband/uverbs0")
					 ? "no RDMA device can be opened; a service needs the "
					   "drop-in rdma.conf"
					 : "there is no RDMA device here");
	return 0;
}

static int explain_no_device(const struct site *site, struct error *error)
{
	if (device_explain_absence(error) < 0)
		return -ENODEV;
	return error_set(error, ENODEV, "no RDMA device has a GID for %s, which is on %s",
			 address_format(&site->address).text, site->device);
}

struct link_target device_follow(const struct fabric *fabric, const char *link)
{
	auto_text struct text path = { 0 };
	auto_free char *folder = NULL;
	struct link_target target = { "" };

	text_addf(&path, "%s/%s", fabric->verbs->device->ibdev_path, link);
	folder = realpath(path.data, NULL);
	if (folder)
		text_copy(target.name, sizeof(target.name), strrchr(folder, '/') + 1);
	return target;
}

int device_check_transport(const struct fabric *fabric, struct error *error)
{
	if (fabric->verbs->device->transport_type == IBV_TRANSPORT_IB)
		return 0;
	if (strcmp(device_follow(fabric, "device/driver").name, "ice") != 0)
		return error_set(error, ENOTSUP, "%s is neither RoCE nor InfiniBand",
				 fabric_device(fabric));
	return error_set(error, ENOTSUP,
			 "%s is in iWARP mode. For RoCE: devlink dev param set pci/%s name "
			 "enable_iwarp value false cmode runtime, and then likewise enable_roce "
			 "with value true",
			 fabric_device(fabric), device_follow(fabric, "device").name);
}

/* Binding chooses device, port and GID by the address, so nothing stale can be used. */
static int bind_home(struct fabric *fabric, uint16_t port, struct error *error)
{
	union address address = fabric->site.address;

	fabric->events = rdma_create_event_channel();
	if (!fabric->events && errno != EACCES && errno != EPERM)
		return file_exists("/dev/infiniband/uverbs0")
			       ? error_set(error, ENODEV,
					   "the RDMA connection manager is missing: modprobe "
					   "rdma_ucm")
			       : explain_no_device(&fabric->site, error);
	if (!fabric->events || rdma_create_id(fabric->events, &fabric->home, NULL, RDMA_PS_TCP) < 0)
		return error_from_errno(error, "cannot open /dev/infiniband/rdma_cm (a service "
					       "needs the drop-in rdma.conf)");
	fcntl(fabric->events->fd, F_SETFL, O_NONBLOCK);
	address_set_port(&address, port);
	if (rdma_bind_addr(fabric->home, &address.any) < 0 && errno != ENODEV &&
	    errno != EADDRNOTAVAIL)
		return error_from_errno(error, "cannot bind to %s",
					address_format_with_port(&address).text);
	fabric->verbs = fabric->home->verbs;
	fabric->port = fabric->home->port_num;
	if (!fabric->verbs)
		return explain_no_device(&fabric->site, error);
	return device_check_transport(fabric, error);
}

/* It is the subnet manager that takes a link from INIT through ARMED to ACTIVE. */
static int explain_state(const struct fabric *fabric, enum ibv_port_state state,
			 struct error *error)
{
	if (state == IBV_PORT_DOWN)
		return error_set(error, ENETDOWN, "port %u of %s is down: it has no link",
				 fabric->port, fabric_device(fabric));
	return error_set(error, ENETDOWN, "port %u of %s is down (%s)%s", fabric->port,
			 fabric_device(fabric), ibv_port_state_str(state),
			 state == IBV_PORT_INIT || state == IBV_PORT_ARMED
				 ? "; is a subnet manager running?"
				 : "");
}

int device_query_port(const struct fabric *fabric, struct ibv_port_attr *port, struct error *error)
{
	errno = ibv_query_port(fabric->verbs, fabric->port, port);
	if (errno)
		return error_from_errno(error, "%s is gone, or does not answer",
					fabric_device(fabric));
	if (port->state != IBV_PORT_ACTIVE)
		return explain_state(fabric, port->state, error);
	/* The other end goes on sending to the old one, also when it connects a flow again. */
	if (fabric->near_port.lid && port->lid != fabric->near_port.lid)
		return error_set(error, EADDRNOTAVAIL, "the LID of %s has changed from %u to %u",
				 fabric_device(fabric), fabric->near_port.lid, port->lid);
	return 0;
}

static bool is_fatal(enum ibv_event_type event)
{
	return event == IBV_EVENT_DEVICE_FATAL || event == IBV_EVENT_CQ_ERR ||
	       event == IBV_EVENT_QP_FATAL || event == IBV_EVENT_QP_REQ_ERR ||
	       event == IBV_EVENT_QP_ACCESS_ERR;
}

/*
 * Some errors are named nowhere but in these events. Those of the port may be stale: it is
 * asked.
 */
int device_check(const struct run *run, struct error *error)
{
	const struct fabric *fabric = run->state;
	struct ibv_async_event event;
	struct ibv_port_attr port;

	/* Depending on the order of its modules, the kernel waits for us to let go before it tells
	 * us. */
	if (fabric->in_sysfs && !file_exists("%s", fabric->verbs->device->dev_path))
		return error_set(error, ENODEV, "%s was removed", fabric_device(fabric));
	while (!ibv_get_async_event(fabric->verbs, &event)) {
		ibv_ack_async_event(&event);
		if (is_fatal(event.event_type))
			return error_set(error, EIO, "%s reports: %s", fabric_device(fabric),
					 ibv_event_type_str(event.event_type));
	}
	return device_query_port(fabric, &port, error);
}

/*
 * The room that a message in flight needs in each queue. There may be an echo and a credit on their
 * way back, behind its read if it has one, and a send stays queued until a later one is signalled.
 */
static unsigned int requests_for_each(const struct settings *settings)
{
	return settings->op == RDMA_READ ? 3 : 2;
}

/* The sender's device answers reads, and the receiver's makes them. */
static int limit_reads(const struct run *run, const struct ibv_device_attr *device,
		       struct error *error)
{
	struct fabric *fabric = run->state;
	int most = run->role == ROLE_TX ? device->max_qp_rd_atom : device->max_qp_init_rd_atom;

	if (run->settings.op != RDMA_READ)
		return 0;
	if (most < 1)
		return error_set(error, ENOTSUP, "op: %s cannot read", fabric_device(fabric));
	fabric->reads = (uint8_t)MIN(most, UINT8_MAX);
	return 0;
}

static int check_limits(const struct run *run, struct error *error)
{
	struct fabric *fabric = run->state;
	struct ibv_device_attr device = { 0 };
	struct ibv_port_attr port;
	unsigned int deepest, flows = settings_share(&run->settings, run->role, 0).count;

	if (device_query_port(fabric, &port, error) < 0)
		return -ENETDOWN;
	if (run->settings.size > port.max_msg_sz)
		return error_set(error, EMSGSIZE, "size: %s takes messages of at most %s, not %s",
				 fabric_device(fabric),
				 units_format(UNIT_BYTES, port.max_msg_sz).text,
				 units_format(UNIT_BYTES, run->settings.size).text);
	ibv_query_device(fabric->verbs, &device);
	fabric->software = device.vendor_id == SOFT_ROCE_VENDOR;
	fabric->roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	deepest = MIN((unsigned int)device.max_qp_wr, (unsigned int)device.max_cqe / 2 / flows) /
		  requests_for_each(&run->settings);
	if (fabric->depth > deepest)
		return error_set(error, ERANGE, "depth: %s takes at most %u%s",
				 fabric_device(fabric), deepest,
				 flows > 1 ? " with so many flows" : "");
	if (run->settings.service_level && fabric->roce)
		return error_set(error, EINVAL,
				 "service_level: %s is RoCE, where dscp sets the class",
				 fabric_device(fabric));
	if (run->settings.dscp && fabric->by_name && !fabric->roce)
		return error_set(error, EINVAL,
				 "dscp: %s is InfiniBand, where service_level sets the class",
				 fabric_device(fabric));
	return limit_reads(run, &device, error);
}

/* An adapter is slower on one cache line than on many, so small messages take turns in a page. */
static unsigned int choose_slots(const struct run *run)
{
	const struct fabric *fabric = run->state;

	if (settings_read_payload(&run->settings))
		return fabric->depth;
	return run->revision >= RDMA_REVISION_1
		       ? (unsigned int)MAX(SMALL_BUFFERS / fabric->stride, 1)
		       : 1;
}

/* One notice announces any number of messages, so there need be no more of them than credits. */
static uint64_t automatic_batch(const struct run *run)
{
	const struct fabric *fabric = run->state;
	uint64_t batch = MIN(AUTOMATIC_BATCH, AUTOMATIC_BURST / run->settings.size);

	return run->settings.op == RDMA_READ ? fabric_step(fabric) : MIN(batch, fabric->depth / 2);
}

/* Both ends come to the same figures, from the settings and the revision alone. */
static void choose_sizes(struct run *run)
{
	const struct settings *settings = &run->settings;
	struct fabric *fabric = run->state;

	fabric->flows = settings_flows(settings);
	fabric->mends = settings->flows > 1;
	fabric->depth = depth_of_flow(settings, settings_read_payload(settings), run->revision);
	fabric->queue_size = requests_for_each(settings) * fabric->depth;
	fabric->rings =
		settings_read_payload(settings) ? fabric->flows : (unsigned int)settings->streams;
	fabric->stride = roundup(settings->size, 64);
	fabric->slots = choose_slots(run);
	run->batch = clamp_u64(settings->batch ? settings->batch : automatic_batch(run), 1,
			       fabric->depth);
}

int device_open(struct run *run, uint16_t port, struct error *error)
{
	struct fabric *fabric = run->state;
	int rc = fabric->by_name ? 0 : bind_home(fabric, port, error);

	if (rc < 0)
		return rc;
	fabric->in_sysfs = file_exists("%s", fabric->verbs->device->dev_path);
	fcntl(fabric->verbs->async_fd, F_SETFL, O_NONBLOCK);
	choose_sizes(run);
	rc = check_limits(run, error);
	if (!rc)
		rc = memory_register(run, error);
	return rc < 0 ? rc : pairs_open(run, error);
}

static bool query_gid(const struct fabric *fabric, struct ibv_gid_entry *entry)
{
	return !ibv_query_gid_ex(fabric->verbs, fabric->port, (uint32_t)fabric->gid_index, entry,
				 0);
}

bool device_has_known_ports(const struct fabric *fabric)
{
	struct ibv_gid_entry entry;
	struct utsname kernel;

	if (!query_gid(fabric, &entry) || entry.gid_type != IBV_GID_TYPE_ROCE_V2 ||
	    uname(&kernel) < 0)
		return false;
	return flow_plan_is_followed(fabric->software ? "rxe"
						      : device_follow(fabric, "device/driver").name,
				     kernel.release);
}

static void put_gid(struct rdma_link *link, const struct fabric *fabric)
{
	static const char *const types[] = { [IBV_GID_TYPE_IB] = "InfiniBand",
					     [IBV_GID_TYPE_ROCE_V1] = "RoCE v1",
					     [IBV_GID_TYPE_ROCE_V2] = "RoCE v2" };
	struct ibv_gid_entry entry;

	if (!query_gid(fabric, &entry))
		return;
	inet_ntop(AF_INET6, entry.gid.raw, link->gid, sizeof(link->gid));
	link->gid_index = OPTIONAL((uint64_t)fabric->gid_index);
	if (entry.gid_type < ARRAY_SIZE(types))
		text_copy(link->gid_type, sizeof(link->gid_type), types[entry.gid_type]);
}

struct rdma_link *device_describe(const struct fabric *fabric)
{
	struct rdma_link *link = must_calloc(1, sizeof(*link));
	struct ibv_qp_init_attr made_with;
	struct ibv_qp_attr pair;
	unsigned int flow = 0;

	text_copy(link->device, sizeof(link->device), fabric_device(fabric));
	link->port = fabric->port;
	link->lid = fabric->near_port.lid;
	link->outstanding_reads = fabric->reads;
	put_gid(link, fabric);
	while (flow < fabric->flows && !fabric->pair[flow].established)
		flow++;
	if (flow == fabric->flows ||
	    ibv_query_qp(fabric->pair[flow].qp, &pair, IBV_QP_PATH_MTU | IBV_QP_AV, &made_with))
		return link;
	link->mtu = 128U << pair.path_mtu;
	link->service_level = OPTIONAL(pair.ah_attr.sl);
	return link;
}
