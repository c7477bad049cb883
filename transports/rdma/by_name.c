/* Finds an end whose device is an RDMA device, as mlx5_0 or mlx5_0:1, and its port's address. */
#include "transports/rdma/rdma.h"

/* A queue pair has eight bits for the index of its GID. */
#define MOST_GIDS 256

static void free_devices(struct ibv_device ***devices)
{
	if (*devices)
		ibv_free_device_list(*devices);
}

#define auto_devices __attribute__((cleanup(free_devices)))

static struct ibv_device *find_device(struct ibv_device **devices, const char *name)
{
	size_t length = strcspn(name, ":");

	for (; devices && *devices; devices++)
		if (!strncmp(ibv_get_device_name(*devices), name, length) &&
		    !ibv_get_device_name(*devices)[length])
			return *devices;
	return NULL;
}

static int explain_absence(struct ibv_device **devices, const char *name, struct error *error)
{
	auto_text struct text others = { 0 };

	for (; devices && *devices; devices++)
		text_addf(&others, "%s%s", others.length ? ", " : "",
			  ibv_get_device_name(*devices));
	if (!device_explain_absence(error))
		error_format(error, "the RDMA devices are %s", text_string(&others));
	error_prefix(error, "there is no device %.*s; ", (int)strcspn(name, ":"), name);
	return -ENODEV;
}

static int open_port(struct fabric *fabric, struct ibv_device *device, const char *name,
		     struct error *error)
{
	const char *number = strchr(name, ':') ? strchr(name, ':') + 1 : "1";
	struct ibv_device_attr facts = { 0 };
	uint64_t port = 0;

	fabric->verbs = ibv_open_device(device);
	if (!fabric->verbs)
		return error_from_errno(error,
					"cannot open %s (a service needs the drop-in rdma.conf)",
					ibv_get_device_name(device));
	ibv_query_device(fabric->verbs, &facts);
	if (units_parse_range(UNIT_COUNT, number, 1, facts.phys_port_cnt, &port, error) < 0)
		return error_set(error, ENODEV, "%s has no port %s", fabric_device(fabric), number);
	fabric->port = (uint8_t)port;
	return device_check_transport(fabric, error);
}

/* How well a GID of RoCE fits; 0 for not at all. An address of family 0 is an unknown one. */
static int fitness(const struct ibv_gid_entry *entry, const union address *wanted,
		   const union address *other)
{
	union address own = gid_to_address(&entry->gid);

	if (wanted->any.sa_family && !address_equal(&own, wanted))
		return 0;
	if (other->any.sa_family && other->any.sa_family != own.any.sa_family)
		return 0;
	return 1 + 4 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2) +
	       2 * (address_is_link_local(&own) == address_is_link_local(other)) +
	       (own.any.sa_family == AF_INET);
}

static int explain_no_gid(const struct fabric *fabric, const struct end_request *request,
			  struct error *error)
{
	if (*request->address)
		return error_set(error, EADDRNOTAVAIL, "%s has no GID for %s",
				 fabric_device(fabric), request->address);
	return error_set(error, EADDRNOTAVAIL, "%s has no GID in this network namespace%s%s",
			 fabric_device(fabric), *request->other ? " that could reach " : "",
			 request->other);
}

/*
 * The table also has the GIDs of other namespaces, whose index of a netdev may mean another one
 * here. A link-local GID is there even without such an address.
 */
static bool find_site(const struct ibv_gid_entry *entry, struct site *site)
{
	*site = (struct site){ .address = gid_to_address(&entry->gid) };
	return if_indextoname(entry->ndev_ifindex, site->device) &&
	       (address_is_link_local(&site->address) || site_exists(site));
}

/* The table has gaps, and its entries move when a link comes back, so all is read each time. */
static int choose_gid(struct fabric *fabric, int table_size, const struct end_request *request,
		      struct error *error)
{
	union address wanted = { 0 }, other = { 0 };
	char netdev[IF_NAMESIZE];
	int best = 0;

	if ((*request->address && address_parse(request->address, &wanted, netdev, error) < 0) ||
	    (*request->other && address_parse(request->other, &other, netdev, error) < 0))
		return -EINVAL;
	for (int index = 0; index < MIN(table_size, MOST_GIDS); index++) {
		struct ibv_gid_entry entry;
		struct site site;

		if (ibv_query_gid_ex(fabric->verbs, fabric->port, (uint32_t)index, &entry, 0) ||
		    fitness(&entry, &wanted, &other) <= best || !find_site(&entry, &site))
			continue;
		best = fitness(&entry, &wanted, &other);
		fabric->gid_index = index;
		fabric->near_port.gid = entry.gid;
		fabric->site = site;
	}
	return best ? 0 : explain_no_gid(fabric, request, error);
}

static int locate_on_roce(struct fabric *fabric, const struct ibv_port_attr *port,
			  const struct end_request *request, struct end_reply *reply,
			  struct error *error)
{
	fabric->near_port.global = true;
	if (choose_gid(fabric, port->gid_tbl_len, request, error) < 0)
		return -EADDRNOTAVAIL;
	text_copy(reply->address, sizeof(reply->address),
		  address_format(&fabric->site.address).text);
	text_copy(reply->device, sizeof(reply->device), fabric->site.device);
	return 0;
}

static int locate_on_infiniband(struct fabric *fabric, const struct ibv_port_attr *port,
				const struct end_request *request, struct end_reply *reply,
				struct error *error)
{
	auto_text struct text name = { 0 };
	struct ibv_gid_entry entry;
	__be16 pkey;

	text_addf(&name, "%s:%u", fabric_device(fabric), fabric->port);
	if (*request->address)
		return error_set(error, EINVAL,
				 "%s is InfiniBand: give its name or an IPoIB address, not both",
				 name.data);
	if (!port->lid)
		return error_set(error, ENETDOWN, "%s has no LID; is a subnet manager running?",
				 name.data);
	if (!ibv_query_pkey(fabric->verbs, fabric->port, 0, &pkey))
		fabric->near_port.pkey = be16toh(pkey);
	errno = ibv_query_gid_ex(fabric->verbs, fabric->port, 0, &entry, 0);
	if (errno)
		return error_from_errno(error, "cannot read the GID of %s", name.data);
	fabric->near_port.gid = entry.gid;
	fabric->near_port.lid = port->lid;
	fabric->near_port.global = port->flags & IBV_QPF_GRH_REQUIRED;
	text_copy(reply->device, sizeof(reply->device), name.data);
	return 0;
}

static int locate_by_name(struct fabric *fabric, struct ibv_device *device,
			  const struct end_request *request, struct end_reply *reply,
			  struct error *error)
{
	struct ibv_port_attr port;

	fabric->by_name = reply->by_name = true;
	if (open_port(fabric, device, request->device, error) < 0 ||
	    device_query_port(fabric, &port, error) < 0)
		return -ENODEV;
	fabric->near_port.mtu = port.active_mtu;
	text_copy(reply->bus, sizeof(reply->bus), device_follow(fabric, "device").name);
	reply->rdma = must_calloc(1, sizeof(*reply->rdma));
	text_copy(reply->rdma->device, sizeof(reply->rdma->device), fabric_device(fabric));
	reply->rdma->port = fabric->port;
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET)
		return locate_on_roce(fabric, &port, request, reply, error);
	return locate_on_infiniband(fabric, &port, request, reply, error);
}

/* The receiver is located first, so it is the sender that finds the two to differ in kind. */
static int check_other_end(const struct run *run, const struct end_request *request, bool by_name,
			   struct error *error)
{
	if (by_name && run->revision < RDMA_REVISION_1)
		return error_set(
			error, ENOTSUP,
			"%s is an RDMA device, and the %s's Warmwire is too old for those by name",
			request->device, run->role == ROLE_TX ? "receiver" : "sender");
	if (run->role == ROLE_RX || by_name == request->other_by_name)
		return 0;
	return error_set(
		error, EINVAL,
		"only the %s is given by the name of an RDMA device; %s_device must name one too",
		by_name ? "sender" : "receiver", by_name ? "rx" : "tx");
}

/* udev gives an adapter and its IPoIB netdev one name. It means the netdev, if that has an IP. */
int locate_device(struct run *run, const struct end_request *request, struct end_reply *reply,
		  struct error *error)
{
	auto_devices struct ibv_device **devices =
		*request->device ? ibv_get_device_list(NULL) : NULL;
	struct ibv_device *device = find_device(devices, request->device);
	bool is_site = !*request->device ||
		       (!strchr(request->device, ':') && if_nametoindex(request->device));
	struct fabric *fabric = run->state;

	if (is_site && !(device && request->other_by_name)) {
		int rc = check_other_end(run, request, false, error);

		if (!rc)
			rc = site_locate(&fabric->site, request, reply, error);
		if (rc != -EADDRNOTAVAIL || !device || *request->address)
			return rc;
	}
	if (!device)
		return explain_absence(devices, request->device, error);
	if (check_other_end(run, request, true, error) < 0)
		return -EINVAL;
	return locate_by_name(fabric, device, request, reply, error);
}
