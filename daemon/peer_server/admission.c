#include "daemon/peer_server/admission.h"

#include <string.h>

#include "common/dpdk.h"
#include "config/devices.h"
#include "config/fleet.h"

int admit_caller(const struct config *config, const char *name, struct error *error)
{
	const struct names *hosts = &config->fleet.hosts, *former = &config->fleet.former;

	if (!*name || strlen(name) >= HOST_SIZE)
		return error_set(error, EINVAL, "the request does not say which host it is from");
	if ((hosts->count || fleet_hosts_vary(&config->fleet)) &&
	    names_find(hosts, name) == hosts->count && names_find(former, name) == former->count &&
	    !fleet_is_guest(&config->fleet, name))
		return error_set(error, EACCES,
				 "%s is not among the hosts of its [fleet], or its guests", name);
	return 0;
}

const struct path_config *admit_section(const struct config *config, const char *name,
					const char *transport, struct error *error)
{
	const struct path_config *section = config_find_path(config, name);

	if (!section && devices_lacking(config, name))
		error_format(error, "it has no device %s", devices_lacking(config, name));
	else if (!section)
		error_format(error, "its config file has no [path %.64s]", name);
	else if (strcmp(transport, transports[section->transport].name) != 0)
		error_format(error, "its [path %s] is %s", name,
			     transports[section->transport].name);
	else
		return section;
	return NULL;
}

int admit_path(const struct config *config, const struct caller *caller,
	       const struct lease_request *request, struct path_config *offered,
	       struct error *error)
{
	const char *name = request->path;
	const struct path_config *section = admit_section(config, name, request->transport, error);
	struct end_config *rx = &offered->end[ROLE_RX];

	if (!section)
		return -ENOENT;
	*offered = *section;
	if (transports[section->transport].owns_device &&
	    (!*rx->device || dpdk_has_driver(rx->device, MEMIF_DRIVER)))
		return error_set(error, ENODEV, "its [path %s] has no rx_device on a network",
				 name);
	if (!*rx->address && !*rx->device)
		text_copy(rx->address, sizeof(rx->address),
			  address_format_unmapped(&caller->called).text);
	/* The sender would take that address for one of its own. */
	if (end_config_is_loopback(rx) && !caller_is_local(caller))
		return error_set(error, EINVAL,
				 "its [path %s] is on loopback; give it an rx_device", name);
	return 0;
}

/* All that the receiving end takes from its section. The rest of a run is the caller's choice. */
static void copy_served_part(const struct path_config *section, struct path_config *part)
{
	memset(part, 0, sizeof(*part));
	part->transport = section->transport;
	memcpy(&part->end[ROLE_RX], &section->end[ROLE_RX], sizeof(part->end[ROLE_RX]));
	part->rx_port = section->rx_port;
	memcpy(part->dpdk_args, section->dpdk_args, sizeof(part->dpdk_args));
	memcpy(part->provider, section->provider, sizeof(part->provider));
	part->settings.poll = section->settings.poll;
	/* Whether the section needs the receiving device for a path of its own. */
	part->warm = transports[section->transport].owns_device && !*section->peer && section->warm;
}

static bool offers_gpu(const struct path_config *section)
{
	return settings_need_gpu(&section->settings, ROLE_RX);
}

bool admission_is_unchanged(const struct path_config *before, const struct path_config *after)
{
	struct path_config old, new;

	copy_served_part(before, &old);
	copy_served_part(after, &new);
	return path_config_equal(&old, &new) && offers_gpu(before) == offers_gpu(after) &&
	       (!offers_gpu(before) || settings_gpu(&before->settings, ROLE_RX) ==
					       settings_gpu(&after->settings, ROLE_RX));
}

/* What a later release has added would otherwise be left out of the run without a word. */
static int check_known(json_object *given, struct error *error)
{
	json_for_each(given, name, value)
		if (value && !setting_find(name))
			return error_set(error, EINVAL,
					 "its Warmwire " VERSION " does not know the setting %.40s",
					 name);
	return 0;
}

static int check_rate(uint64_t limit, uint64_t taken, uint64_t rate, struct error *error)
{
	if (!limit || (rate != RATE_MAX && taken + rate <= limit))
		return 0;
	return error_set(error, ERANGE, "its max_rate is %s%s%s%s, and this run asks for %s",
			 units_format(UNIT_RATE, limit).text, taken ? ", of which " : "",
			 taken ? units_format(UNIT_RATE, taken).text : "",
			 taken ? " are taken" : "",
			 setting_format(setting_find("rate"), rate).text);
}

int admit_run(const struct config *config, const struct path_config *offered,
	      const struct lease_request *request, uint64_t taken, struct settings *settings,
	      struct error *error)
{
	uint64_t gpu = settings_gpu(&offered->settings, ROLE_RX);
	json_object *given = request->settings;

	if (check_known(given, error) < 0 ||
	    settings_from_json(given, offered->transport, settings, error) < 0)
		return -EINVAL;
	if (settings_need_gpu(settings, ROLE_RX) && !offers_gpu(offered))
		return error_set(
			error, EACCES,
			"its [path %s] offers no GPU: it has no workload and no rx_memory = gpu",
			offered->name);
	if (settings->rx_gpu != GPU_SAME && settings->rx_gpu != gpu)
		return error_set(error, EACCES, "its [path %s] offers only rx_gpu = %s",
				 offered->name, setting_format(setting_find("rx_gpu"), gpu).text);
	settings->gpu = gpu;
	if (!*request->party)
		settings->poll = offered->settings.poll;
	return check_rate(config->fleet.max_rate, taken, settings->rate, error);
}

const char *admit_receiver(const struct config *config, const struct path_config *section,
			   const char *caller, struct error *error)
{
	const char *host = fleet_find_host(&config->fleet, caller, error);

	if (host || peer_is_url(section->peer))
		return host ? host : section->peer;
	error_format(error,
		     "it does not know where %s is: it has no such host in [fleet], and its "
		     "[path %s] has no URL for a peer",
		     caller, section->name);
	return NULL;
}

int admit_sending(const struct config *config, const struct path_config *section,
		  json_object *given, uint64_t taken, struct settings *settings,
		  struct error *error)
{
	if (check_known(given, error) < 0 ||
	    settings_from_json(given, section->transport, settings, error) < 0)
		return -EINVAL;
	if (settings_need_gpu(settings, ROLE_TX) && !settings_use_gpu(&section->settings))
		return error_set(error, EACCES, "its [path %s] uses no GPU, and so offers none",
				 section->name);
	if (transports[section->transport].owns_device &&
	    (!*section->end[ROLE_TX].device ||
	     dpdk_has_driver(section->end[ROLE_TX].device, MEMIF_DRIVER)))
		return error_set(error, ENODEV, "its [path %s] has no tx_device on a network",
				 section->name);
	settings->gpu = section->settings.gpu;
	settings->tx_gpu = section->settings.tx_gpu;
	settings->rx_gpu = section->settings.rx_gpu;
	return check_rate(config->fleet.max_rate, taken, settings->rate, error);
}
