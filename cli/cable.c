#include "cli/cable.h"

#include <string.h>

#include "cli/tool.h"

struct choice {
	size_t count;
	const struct port **port;
	struct text passed_over;
};

/* As "ip -j route" lists it. */
struct ip_route {
	char dst[64], dev[IF_NAMESIZE], protocol[32];
	LIST_OF(struct ip_route) nexthops;
};

DECLARE_SHAPE(ip_route);
SHAPE(ip_route, FIELD(ip_route, dst), FIELD(ip_route, dev), FIELD(ip_route, protocol),
      FIELD_LIST(ip_route, nexthops, ip_route));

static bool leaves_by(const struct ip_route *route, const char *device)
{
	list_for_each(hop, &route->nexthops)
		if (!strcmp(hop->dev, device))
			return true;
	return !strcmp(route->dev, device);
}

/* The routes that come with an address show no use. One that somebody added does. */
static int check_routes(const char *device, const char *family, struct error *error)
{
	auto_json json_object *routes =
		tool_read_json(WORDS("ip", family, "-j", "route", "show", "table", "all"), error);

	for (size_t i = 0; i < json_length(routes); i++) {
		auto_struct(ip_route) route = { 0 };

		from_json(ip_route, json_at(routes, i), &route);
		if (leaves_by(&route, device) && strcmp(route.protocol, "kernel") != 0)
			return error_set(error, EBUSY, "%s carries a route in use, to %s", device,
					 route.dst);
	}
	return routes ? 0 : -EIO;
}

static int check_connections(const char *device, struct error *error)
{
	auto_json json_object *addresses = tool_read_addresses(device, error);

	for (size_t i = 0; i < json_length(addresses); i++) {
		auto_text struct text source = { 0 };
		struct ip_address address;

		from_json(ip_address, json_at(addresses, i), &address);
		text_addf(&source, strchr(address.local, ':') ? "[%s]" : "%s", address.local);
		if (address.dynamic)
			return error_set(error, EBUSY,
					 "%s is in use: it was given %s by its network", device,
					 address.local);
		if (tool_prints(WORDS("ss", "-Htn", "state", "established", "src", source.data),
				""))
			return error_set(error, EBUSY, "%s is in use: %s has open connections",
					 device, address.local);
	}
	return addresses ? 0 : -EIO;
}

static int check_unused(const char *sysfs, const char *device, struct error *error)
{
	auto_names struct names uppers = file_list("upper_*", "%s/class/net/%s", sysfs, device);

	if (uppers.count)
		return error_set(error, EBUSY, "%s is in use by %s", device,
				 uppers.name[0] + strlen("upper_"));
	if (check_routes(device, "-4", error) < 0 || check_routes(device, "-6", error) < 0)
		return -EBUSY;
	return check_connections(device, error);
}

static int take_named(const struct inventory *inventory, const char *const *named,
		      const struct port *pair[2], struct error *error)
{
	for (int i = 0; i < 2; i++) {
		const struct inventory_port *found = inventory_find(inventory, "", named[i]);

		if (!found)
			return error_set(error, ENODEV, "there is no port %.40s", named[i]);
		if (check_unused(inventory->sysfs, named[i], error) < 0)
			return -EBUSY;
		pair[i] = &found->port;
	}
	if (pair[0] == pair[1] || port_is_same(pair[0], pair[1]))
		return error_set(error, EINVAL, "%s and %s are one physical port", named[0],
				 named[1]);
	return 0;
}

static bool is_physical(const struct port *port)
{
	return port->hardware && port->ethernet && !port->virtual_function && !*port->lower &&
	       (!*port->port_name || port_name_is_physical(port->port_name));
}

/* Names may change at a reboot, and these do not. */
static int in_lasting_order(const void *first, const void *second)
{
	const struct port *a = *(const struct port *const *)first,
			  *b = *(const struct port *const *)second;
	int order = strverscmp(a->port_name, b->port_name);

	return order ? order : strcmp(a->pci, b->pci);
}

/* Unless fewer than two would be left. */
static void keep(struct choice *choice, bool (*wanted)(const struct port *port))
{
	size_t count = 0;

	for (size_t i = 0; i < choice->count; i++)
		count += wanted(choice->port[i]);
	if (count < 2)
		return;
	count = 0;
	for (size_t i = 0; i < choice->count; i++)
		if (wanted(choice->port[i]))
			choice->port[count++] = choice->port[i];
	choice->count = count;
}

static bool has_link(const struct port *port)
{
	return port->up;
}

static bool has_port_name(const struct port *port)
{
	return *port->port_name;
}

/* A port is taken through its first function, and is in use if any of its functions is. */
static void sift(const struct inventory *inventory, struct choice *choice)
{
	size_t count = choice->count;
	auto_free const struct port **all = choice->port;
	struct error busy;

	choice->port = must_calloc(count, sizeof(const struct port *));
	choice->count = 0;
	for (size_t i = 0; i < count; i++) {
		bool first = true, unused = true;

		for (size_t j = 0; j < count && first && unused; j++) {
			if (j != i && !port_is_same(all[i], all[j]))
				continue;
			first = j >= i;
			unused = !first || !check_unused(inventory->sysfs, all[j]->device, &busy);
		}
		if (first && unused)
			choice->port[choice->count++] = all[i];
		else if (first)
			text_addf(&choice->passed_over, "; %s", busy.message);
	}
}

static int refuse(const struct choice *choice, struct error *error)
{
	auto_text struct text names = { 0 };

	for (size_t i = 0; i < choice->count; i++)
		text_addf(&names, "%s%s", i ? ", " : "", choice->port[i]->device);
	if (choice->count > 2)
		return error_set(error, EINVAL, "any two of %s may be the cabled ones: name them",
				 names.data);
	return error_set(error, ENODEV, "two free physical ports are needed, and there is %s%s%s",
			 choice->count ? "only " : "none", text_string(&names),
			 text_string(&choice->passed_over));
}

int cable_choose(const struct inventory *inventory, const char *const *named,
		 const struct port *pair[2], struct error *error)
{
	struct choice choice = { 0 };
	int rc = 0;

	if (named)
		return take_named(inventory, named, pair, error);
	choice.port = must_calloc(inventory->ports.count, sizeof(const struct port *));
	list_for_each(found, &inventory->ports)
		if (is_physical(&found->port))
			choice.port[choice.count++] = &found->port;
	qsort(choice.port, choice.count, sizeof(const struct port *), in_lasting_order);
	sift(inventory, &choice);
	/* A port that is switched off shows no link, cabled or not, so neither is required. */
	if (choice.count > 2)
		keep(&choice, has_link);
	if (choice.count > 2)
		keep(&choice, has_port_name);
	if (choice.count == 2 && choice.port[0]->up != choice.port[1]->up)
		rc = error_set(error, ENOLINK,
			       "only one of %s and %s has a link, so they may not share "
			       "a cable: name them if they do",
			       choice.port[0]->device, choice.port[1]->device);
	else if (choice.count == 2)
		memcpy(pair, choice.port, 2 * sizeof(const struct port *));
	else
		rc = refuse(&choice, error);
	free(choice.port);
	text_free(&choice.passed_over);
	return rc;
}
