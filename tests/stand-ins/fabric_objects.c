/* The stand-in's offer, and the rules for opening and closing. See fabric.h. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/stand-ins/fabric.h"

#define MODES (FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

static struct domain domains[64];
static struct fi_info *real_info;

/* As the provider has them, and with ours in their places. */
static struct fi_ops_fabric real_fabric, own_fabric;
static struct fi_ops_domain real_domain, own_domain;
static struct fi_ops real_endpoint, own_endpoint;
static struct fi_ops_mr *real_regions;

const char *option(const char *name)
{
	static __thread char value[512];
	const char *at = strstr(getenv("FABRIC_STAND_IN") ?: "", name);

	return at && sscanf(at + strlen(name), "=%511s", value) == 1 ? value : NULL;
}

bool is_cxi(void)
{
	return !strcmp(option("provider") ?: "", "cxi");
}

void misuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("libfabric misuse: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	abort();
}

struct domain *domain_of(const void *object)
{
	for (struct domain *each = domains; each < domains + ARRAY_SIZE(domains); each++)
		if (each->domain == object ||
		    (object && (each->queue == object || each->endpoint == object)))
			return each;
	misuse("an object that is not open");
}

static int close_region(struct fid *fid)
{
	struct domain *domain = container_of(fid, struct domain, region.fid);
	struct fid_mr *real = domain->real_region;

	if (!is_cxi() && domain->endpoint && domain->receives)
		misuse("a region is closed while receives are posted");
	domain->bound = domain->usable = false;
	domain->real_region = NULL;
	return fi_close(&real->fid);
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
	struct domain *domain = container_of(fid, struct domain, region.fid);

	if (!is_cxi() || domain_of(endpoint) != domain || !domain->enabled)
		misuse("only cxi binds a region, and to an endpoint that is enabled");
	domain->bound = true;
	return 0;
}

static void make_usable(struct domain *domain)
{
	domain->usable = true;
	domain->region.key = KEY_MARK | (uintptr_t)domain->base;
}

static int enable_region(struct fid *fid, int command, void *argument)
{
	struct domain *domain = container_of(fid, struct domain, region.fid);

	if (command != FI_ENABLE || !domain->bound)
		misuse("a region is enabled before it is bound");
	make_usable(domain);
	return 0;
}

static char *reach_gpu(void *address, size_t length)
{
	void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	char *(*reach)(const void *, size_t, bool *) = cuda ? dlsym(cuda, "reach") : NULL;
	bool on_device = false;
	char *inside = reach ? reach(address, length, &on_device) : NULL;

	return on_device ? inside : NULL;
}

static int register_region(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
			   struct fid_mr **region)
{
	static struct fi_ops ops = { .size = sizeof(ops),
				     .close = close_region,
				     .bind = bind_region,
				     .control = enable_region };
	struct domain *domain = domain_of(fid);
	struct iovec buffer = *attr->mr_iov;
	char *on_gpu = reach_gpu(buffer.iov_base, buffer.iov_len);
	struct fi_mr_attr real = {
		.mr_iov = &buffer, .iov_count = 1, .access = attr->access, .requested_key = REAL_KEY
	};

	if (!on_gpu != (attr->iface == FI_HMEM_SYSTEM))
		misuse("a region is registered as another kind of memory than it is");
	if (on_gpu && !option("hmem"))
		return -FI_ENOSYS;
	domain->base = buffer.iov_base;
	domain->reached = buffer.iov_base = on_gpu ? on_gpu : domain->base;
	domain->length = buffer.iov_len;
	domain->access = attr->access;
	domain->region = (struct fid_mr){ { FI_CLASS_MR, NULL, &ops }, domain, FI_KEY_NOTAVAIL };
	if (!is_cxi())
		make_usable(domain);
	*region = &domain->region;
	return real_regions->regattr(fid, &real, flags, &domain->real_region);
}

static void count(const char *name, uint64_t rise)
{
	char path[1024], fresh[sizeof(path) + 4], text[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", option("counters"), name);
	snprintf(fresh, sizeof(fresh), "%s/.new", option("counters"));
	file = must(fopen(path, "r"));
	must(fgets(text, sizeof(text), file));
	fclose(file);
	file = must(fopen(fresh, "w"));
	fprintf(file, "%llu\n", strtoull(text, NULL, 10) + rise);
	fclose(file);
	rename(fresh, path);
}

static int close_endpoint(struct fid *fid)
{
	struct domain *domain = domain_of(fid);
	int rc;

	if (domain->bound)
		misuse("an endpoint is closed while a region is bound to it");
	if (option("counters")) {
		count("tx_bytes", domain->sent);
		count("rx_bytes", domain->received);
		count("retrans_pkts", domain->sent ? 3 : 0);
		count("rx_drops", domain->received ? 2 : 0);
	}
	rc = real_endpoint.close(fid);
	domain->endpoint = NULL;
	return rc;
}

static int control_endpoint(struct fid *fid, int command, void *argument)
{
	domain_of(fid)->enabled |= command == FI_ENABLE;
	return real_endpoint.control(fid, command, argument);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
			 void *context)
{
	int rc = real_domain.endpoint(domain, real_info, endpoint, context);

	if (rc)
		return rc;
	own_endpoint = real_endpoint = *(*endpoint)->fid.ops;
	own_endpoint.close = close_endpoint;
	own_endpoint.control = control_endpoint;
	(*endpoint)->fid.ops = &own_endpoint;
	wrap_endpoint(domain_of(domain)->endpoint = *endpoint);
	return 0;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **queue,
		      void *context)
{
	int rc;

	if (!is_cxi() && attr->wait_obj != FI_WAIT_NONE)
		return -FI_ENOSYS;
	rc = real_domain.cq_open(domain, attr, queue, context);
	if (!rc)
		wrap_queue(domain_of(domain)->queue = *queue);
	return rc;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
		       void *context)
{
	static struct fi_ops_mr regions = { .size = sizeof(regions), .regattr = register_region };
	int rc = option("no_service") ? -FI_EINVAL
				      : real_fabric.domain(fabric, real_info, domain, context);

	if (rc)
		return rc;
	own_domain = real_domain = *(*domain)->ops;
	own_domain.endpoint = open_endpoint;
	own_domain.cq_open = open_queue;
	real_regions = (*domain)->mr;
	(*domain)->ops = &own_domain;
	(*domain)->mr = &regions;
	domain_of(NULL)->domain = *domain;
	return 0;
}

static int try_wait(struct fid_fabric *fabric, struct fid **queues, int queue_count)
{
	const struct domain *domain = domain_of(*queues);

	if (domain->unrung || domain->refusing)
		misuse("a thread sleeps after FI_MORE, or after FI_EAGAIN with no poll");
	return domain->held.verb ? -FI_EAGAIN : real_fabric.trywait(fabric, queues, queue_count);
}

static bool is_ours(const char *provider)
{
	return provider && option("provider") && !strcmp(provider, option("provider"));
}

/* Before glibc 2.36, RTLD_NEXT would find the oldest version, whose structures are shorter. */
static void *real_function(const char *name)
{
	return dlsym(dlopen("libfabric.so.1", RTLD_LAZY), name);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	typeof(fi_fabric) *real = real_function("fi_fabric");
	bool ours = is_ours(attr->prov_name);
	int rc = real(ours ? real_info->fabric_attr : attr, fabric, context);

	if (rc || !ours)
		return rc;
	memset(domains, 0, sizeof(domains));
	own_fabric = real_fabric = *(*fabric)->ops;
	own_fabric.domain = open_domain;
	own_fabric.trywait = try_wait;
	(*fabric)->ops = &own_fabric;
	return 0;
}

static int mr_mode(const struct fi_info *hints)
{
	return MODES | (is_cxi() ? FI_MR_ENDPOINT : FI_MR_VIRT_ADDR) |
	       (hints->caps & FI_HMEM ? FI_MR_HMEM : 0);
}

static bool can_serve(const struct fi_info *hints)
{
	return hints->mode & FI_CONTEXT2 && !(mr_mode(hints) & ~hints->domain_attr->mr_mode) &&
	       !(hints->caps & (FI_RMA_EVENT | FI_FENCE)) && !hints->domain_attr->cq_data_size &&
	       !hints->tx_attr->msg_order && !hints->tx_attr->comp_order &&
	       hints->domain_attr->data_progress != FI_PROGRESS_AUTO && !hints->src_addr;
}

static int close_nic(struct fid *fid)
{
	return 0;
}

static int duplicate_nic(struct fid *fid, int command, void *copy)
{
	*(struct fid **)copy = fid;
	return 0;
}

static struct fid_nic *the_nic(void)
{
	static struct fi_ops ops = { sizeof(ops), close_nic, .control = duplicate_nic };
	static struct fi_bus_attr bus = { FI_BUS_PCI, .attr.pci.bus_id = 0x41 };
	static struct fi_link_attr link = { .mtu = 8192, .state = FI_LINK_UP };
	static char name[64];
	static struct fi_device_attr device = { .name = name };
	static struct fid_nic nic = { { FI_CLASS_NIC, NULL, &ops }, &device, &bus, &link, NULL };

	snprintf(name, sizeof(name), "%s", option("device"));
	return &nic;
}

static void replace(char **string, const char *value, const char *suffix)
{
	free(*string);
	if (asprintf(string, "%s%s", value, suffix) < 0)
		abort();
}

static struct fi_info *disguise(const struct fi_info *hints)
{
	struct fi_info *offer = must(fi_dupinfo(real_info));

	replace(&offer->fabric_attr->prov_name, option("provider"), "");
	replace(&offer->domain_attr->name, option("device"), is_cxi() ? "" : "-rdm");
	offer->mode = FI_CONTEXT2;
	offer->addr_format = FI_ADDR_EFA;
	offer->nic = the_nic();
	offer->domain_attr->mr_mode = mr_mode(hints);
	offer->ep_attr->max_msg_size = LARGEST_MESSAGE;
	offer->tx_attr->size = offer->rx_attr->size = QUEUE_SIZE;
	offer->tx_attr->inject_size = INJECT_SIZE;
	return offer;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
	       const struct fi_info *hints, struct fi_info **info)
{
	typeof(fi_getinfo) *real = real_function("fi_getinfo");
	struct fi_info *tcp;
	int rc;

	if (!hints || !hints->fabric_attr || !is_ours(hints->fabric_attr->prov_name))
		return real(version, node, service, flags, hints, info);
	if (!can_serve(hints))
		return -FI_ENODATA;
	tcp = must(fi_dupinfo(hints));
	tcp->caps &= ~FI_HMEM;
	tcp->addr_format = FI_SOCKADDR_IN;
	replace(&tcp->fabric_attr->prov_name, "tcp", "");
	replace(&tcp->domain_attr->name, "lo", "");
	fi_freeinfo(real_info);
	rc = real(version, "127.0.0.1", NULL, FI_SOURCE, tcp, &real_info);
	fi_freeinfo(tcp);
	if (!rc)
		*info = disguise(hints);
	return rc;
}
