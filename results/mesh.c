#include "results/mesh.h"

const struct port_facts *mesh_port_facts(const struct mesh_result *result, size_t host,
					 const char *device)
{
	if (host >= result->facts.count)
		return NULL;
	list_for_each(port, &result->facts.item[host].ports)
		if (string_equal(port->name.device, device))
			return port;
	return NULL;
}
