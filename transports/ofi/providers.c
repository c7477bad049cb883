/* Which provider and which of its devices an end uses. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "transports/ofi/ofi.h"

/* In the order in which they are tried. Asking for all would have each probe its hardware. */
static const struct provider providers[] = {
	{
		.name = "cxi",
		.by_default = true,
		.if_absent = "a service needs the drop-in ofi.conf, and a CXI service that admits "
			     "its user",
		.if_denied = "outside a job, enable a CXI service for the daemon's user, or name "
			     "one in SLINGSHOT_SVC_IDS, SLINGSHOT_DEVICES and SLINGSHOT_VNIS",
		.if_silent = "both ends need the same VNI, and the retry handler cxi_rh running",
	},
	{
		.name = "efa",
		.by_default = true,
		.if_absent = "a service needs the drop-in ofi.conf",
		.if_silent = "the security group must allow all traffic to and from itself, and "
			     "both hosts be in one availability zone",
	},
	{ .name = "verbs",
	  .by_default = true,
	  .if_absent = "a service needs the drop-in ofi.conf" },
	{ .name = "tcp", .by_default = true },
	{ .name = "shm", .local = true, .if_silent = "both ends must be on one host" },
};

/* What is known of an end beforehand. */
struct clues {
	const char *device; /* the provider's name for it; or NULL, and then there is a site */
	const struct site *site;
	const char *bus; /* of the site's adapter, or "" */
	bool any;        /* a provider that has no IP addresses may take its first device */
};

int error_from_fabric(struct error *error, ssize_t code, const char *doing)
{
	return error_set(error, EIO, "cannot %s: %s", doing, fi_strerror((int)-code));
}

void error_advise(struct error *error, const char *advice)
{
	struct error cause = *error;

	if (advice)
		error_format(error, "%.300s; %s", cause.message, advice);
}

uint32_t providers_version(void)
{
	return MIN(fi_version(), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
}

const char *providers_release(void)
{
	return fi_tostr("", FI_TYPE_VERSION);
}

/* Of "verbs;ofi_rxm" the first is the device's. */
static const struct provider *provider_find(const char *name)
{
	static const struct provider other;
	size_t length = strcspn(name, ";");

	for (size_t i = 0; i < ARRAY_SIZE(providers); i++)
		if (strlen(providers[i].name) == length &&
		    !strncasecmp(providers[i].name, name, length))
			return &providers[i];
	return &other;
}

bool provider_uses_ip(const struct fi_info *info)
{
	return info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
	       info->addr_format == FI_SOCKADDR_IN6;
}

struct fi_info *providers_hints(const char *provider)
{
	struct fi_info *hints = must(fi_allocinfo());

	hints->caps = FI_TAGGED;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
				      FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_HMEM;
	hints->fabric_attr->prov_name = must_strdup(provider);
	return hints;
}

/* NULL if there are none. */
static struct fi_info *offers_of(const char *provider)
{
	auto_info struct fi_info *hints = providers_hints(provider);
	struct fi_info *offers = NULL;

	return fi_getinfo(providers_version(), NULL, NULL, 0, hints, &offers) ? NULL : offers;
}

/* efa's domains have a suffix that its devices lack. */
static const char *device_of(const struct fi_info *offer)
{
	const struct fi_device_attr *device = offer->nic ? offer->nic->device_attr : NULL;

	return device && device->name ? device->name : or_empty(offer->domain_attr->name);
}

static struct bus {
	char address[PCI_ADDRESS_SIZE];
} bus_of(const struct fi_info *offer)
{
	const struct fi_bus_attr *attr = offer->nic ? offer->nic->bus_attr : NULL;
	struct bus bus = { "" };

	if (attr && attr->bus_type == FI_BUS_PCI)
		snprintf(bus.address, sizeof(bus.address), "%04x:%02x:%02x.%x",
			 attr->attr.pci.domain_id, attr->attr.pci.bus_id, attr->attr.pci.device_id,
			 attr->attr.pci.function_id);
	return bus;
}

static bool has_address(const struct fi_info *offer, const struct site *site)
{
	const union address *own = offer->src_addr;

	/* All of 127/8 is local, though only one address is listed. */
	return own && (address_equal(own, &site->address) ||
		       (own->any.sa_family == site->address.any.sa_family &&
			address_is_loopback(own) && address_is_loopback(&site->address)));
}

/* How well an offer fits; 0 for not at all. */
static int fitness(const struct fi_info *offer, const struct clues *clues)
{
	const union address *own = provider_uses_ip(offer) ? offer->src_addr : NULL;

	if (clues->device && strcmp(clues->device, device_of(offer)) != 0)
		return 0;
	if (clues->device)
		return 1 + (own && own->any.sa_family == AF_INET);
	if (provider_uses_ip(offer))
		return has_address(offer, clues->site);
	return *clues->bus && !strcmp(clues->bus, bus_of(offer).address) ? 2 : clues->any;
}

static struct fi_info *choose_offer(const char *provider, const struct clues *clues)
{
	auto_info struct fi_info *offers = offers_of(provider);
	const struct fi_info *best = NULL;

	for (const struct fi_info *offer = offers; offer; offer = offer->next)
		if (fitness(offer, clues) > (best ? fitness(best, clues) : 0))
			best = offer;
	return best ? fi_dupinfo(best) : NULL;
}

static struct names devices_of(const char *provider)
{
	auto_info struct fi_info *offers = offers_of(provider);
	struct names devices = { 0 };

	for (const struct fi_info *offer = offers; offer; offer = offer->next)
		names_add_once(&devices, device_of(offer));
	return devices;
}

/* Those that the library has, without the layers that go on top of them. */
static struct names built_in(void)
{
	auto_info struct fi_info *all = NULL;
	struct names names = { 0 };

	fi_getinfo(providers_version(), NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &all);
	for (const struct fi_info *each = all; each; each = each->next)
		if (fnmatch("of[if]_*", each->fabric_attr->prov_name, 0) != 0)
			names_add_once(&names, each->fabric_attr->prov_name);
	return names;
}

static void add_names(struct text *text, const struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		text_addf(text, "%s%s", i ? ", " : "", names->name[i]);
	if (!names->count)
		text_add(text, "none");
}

int providers_check_link(const struct site *site, struct error *error)
{
	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq device = { 0 };

	text_copy(device.ifr_name, sizeof(device.ifr_name), site->device);
	if (!*site->device || (!ioctl(fd, SIOCGIFFLAGS, &device) && device.ifr_flags & IFF_RUNNING))
		return 0;
	return error_set(error, ENETDOWN, "%s has no link", site->device);
}

/* A provider that finds no device may take itself off the library's list. */
static int explain_absence(const char *provider, const struct clues *clues, struct error *error)
{
	auto_names struct names devices = *provider ? devices_of(provider) : (struct names){ 0 };
	auto_names struct names others = built_in();
	struct address_text address = address_format(&clues->site->address);
	const char *place = clues->device ? clues->device : address.text;
	auto_text struct text list = { 0 };

	add_names(&list, devices.count ? &devices : &others);
	if (devices.count)
		return error_set(error, ENODEV, "the provider %s has no device %s%s; it has %s",
				 provider, clues->device ? "" : "at ", place, list.data);
	if (!*provider)
		return error_set(
			error, ENODEV,
			"no provider of libfabric %s has a device %s%s; its providers here "
			"are %s",
			providers_release(), clues->device ? "" : "at ", place, list.data);
	error_format(error,
		     "libfabric %s has no provider %s, or that has no device for reliable tagged "
		     "messages; its providers here are %s",
		     providers_release(), provider, list.data);
	error_advise(error, provider_find(provider)->if_absent);
	return -ENODEV;
}

/* The daemon reads counters by this name: a netdev's, or an RDMA port's. */
static void name_port(const struct network *network, const char *sysfs, struct end_reply *reply)
{
	const struct fid_nic *nic = network->found->nic;
	const char *device = network->device;
	auto_names struct names netdevs =
		file_list("*", "%s/class/cxi/%s/device/net", sysfs, device);

	if (file_exists("%s/class/infiniband/%s/ports/1", sysfs, device)) {
		reply->rdma = must_calloc(1, sizeof(*reply->rdma));
		text_copy(reply->rdma->device, sizeof(reply->rdma->device), device);
		reply->rdma->port = 1;
		reply->rdma->mtu = nic && nic->link_attr ? (unsigned int)nic->link_attr->mtu : 0;
	}
	if (provider_uses_ip(network->found))
		return;
	reply->local = network->provider->local;
	text_copy(reply->bus, sizeof(reply->bus), bus_of(network->found).address);
	if (reply->local)
		device = "lo";
	snprintf(reply->device, sizeof(reply->device), "%.60s%s",
		 netdevs.count ? netdevs.name[0] : device, reply->rdma ? ":1" : "");
}

/* A device with an IP address that was given by its name, as mlx5_0 is. */
static int find_site(struct network *network, const struct end_request *request,
		     struct end_reply *reply, struct error *error)
{
	struct end_request by_address = { .sysfs = request->sysfs };

	if (!network->found->src_addr)
		return error_set(error, EADDRNOTAVAIL, "%s has no IP address, which %s needs",
				 network->device, network_provider(network));
	text_copy(by_address.address, sizeof(by_address.address),
		  *request->address ? request->address
				    : address_format(network->found->src_addr).text);
	return site_locate(&network->site, &by_address, reply, error);
}

int providers_locate(struct network *network, const struct end_request *request,
		     struct end_reply *reply, struct error *error)
{
	bool by_name = *request->device && !if_nametoindex(request->device);
	bool is_placed = *request->device || *request->address || *request->other;
	const struct clues clues = { by_name ? request->device : NULL, &network->site, reply->bus,
				     *request->provider && !*request->device };

	if (!is_placed && !*request->provider)
		return error_set(error, EINVAL,
				 "the receiver is given by its device, so this end "
				 "needs tx_device or a provider");
	if (is_placed && !by_name && site_locate(&network->site, request, reply, error) < 0)
		return -ENODEV;
	if (*request->provider)
		network->found = choose_offer(request->provider, &clues);
	for (size_t i = 0; i < ARRAY_SIZE(providers) && !*request->provider && !network->found; i++)
		if (providers[i].by_default)
			network->found = choose_offer(providers[i].name, &clues);
	if (!network->found && providers_check_link(&network->site, error) < 0)
		return -ENETDOWN;
	if (!network->found)
		return explain_absence(request->provider, &clues, error);
	network->provider = provider_find(network_provider(network));
	text_copy(network->device, sizeof(network->device), device_of(network->found));
	if (by_name && provider_uses_ip(network->found) &&
	    find_site(network, request, reply, error) < 0)
		return -EADDRNOTAVAIL;
	name_port(network, or_empty(request->sysfs), reply);
	return 0;
}

void providers_list(void)
{
	auto_names struct names all = built_in();

	printf("%s\n", providers_release());
	for (size_t i = 0; i < all.count; i++) {
		bool is_known = provider_find(all.name[i])->name;
		auto_names struct names devices =
			is_known ? devices_of(all.name[i]) : (struct names){ 0 };

		printf("%s", all.name[i]);
		for (size_t j = 0; j < devices.count; j++)
			printf(" %s", devices.name[j]);
		putchar('\n');
	}
}
