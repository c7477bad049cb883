/* The other end's introduction, with its addresses. */
#include "tests/stress/fuzz.h"
#include "transports/ofi/ofi.h"

/* In place of providers.c. */

const char *providers_release(void)
{
	return "1.17.0";
}

bool provider_uses_ip(const struct fi_info *info)
{
	return true;
}

int error_from_fabric(struct error *error, ssize_t code, const char *doing)
{
	return error_set(error, EIO, "cannot %s", doing);
}

/* As a provider does whose addresses are strings. */
static int insert(struct fid_av *table, const void *address, size_t count, fi_addr_t *index,
		  uint64_t flags, void *context)
{
	return strlen(address) != 1;
}

void fuzz_ofi(struct text *input)
{
	struct fi_info info = { .ep_attr = &(struct fi_ep_attr){ 0 },
				.fabric_attr = &(struct fi_fabric_attr){ .prov_name = "tcp" } };
	struct fid_av table = { .ops = &(struct fi_ops_av){ .insert = insert } };
	struct network network = { .found = &info, .info = &info, .streams = 1 };
	auto_json json_object *message = NULL;
	struct error error;

	network.channel = &(struct channel){ .network = &network, .addresses = &table };
	json_parse(input->data, input->length, &message, &error);
	introduction_read(&(struct run){ .state = &network }, message, NULL, &error);
}
