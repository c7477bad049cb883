/* Posts a buffer that was never registered, which tcp takes and the stand-in must not. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/stand-ins/fabric.h"

int main(void)
{
	struct fi_info *hints = fi_allocinfo(), *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_ep *endpoint;
	struct fi_context2 context = { 0 };
	char buffer[64];

	hints->caps = FI_TAGGED;
	hints->mode = FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->fabric_attr->prov_name = strdup("cxi");
	if (fi_getinfo(FI_VERSION(1, 11), NULL, NULL, 0, hints, &info) ||
	    fi_fabric(info->fabric_attr, &fabric, NULL) || fi_domain(fabric, info, &domain, NULL) ||
	    fi_endpoint(domain, info, &endpoint, NULL))
		return EXIT_FAILURE;
	/* Or a library of PSM would turn the abort into an exit, and write a file. */
	signal(SIGABRT, SIG_DFL);
	return (int)fi_trecv(endpoint, buffer, sizeof(buffer), NULL, FI_ADDR_UNSPEC, 0, 0,
			     &context);
}
