#include "config/hash.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/cpulist.h"
#include "config/fleet.h"
#include "config/keys.h"

static void add_number(struct text *text, const char *key, uint64_t value, uint64_t usual)
{
	if (value != usual)
		text_addf(text, "%s=%" PRIu64 "\n", key, value);
}

static void add_word(struct text *text, const char *key, const char *value)
{
	if (*value)
		text_addf(text, "%s=%s\n", key, value);
}

static uint64_t hash_daemon(const struct config *config)
{
	auto_free struct config *usual = must_calloc(1, sizeof(*usual));
	auto_text struct text text = { 0 };

	keys_set_initial(daemon_keys, usual);
	add_number(&text, "token_file", *config->token_file != '\0', false);
	add_number(&text, "tls_cert", *config->tls_cert != '\0', false);
	add_number(&text, "retention", config->retention, usual->retention);
	add_number(&text, "sample_interval", config->sample_interval, usual->sample_interval);
	add_number(&text, "module_interval", config->module_interval, usual->module_interval);
	add_word(&text, "ports", config->ports);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &config->reserved_cpus))
			text_addf(&text, "reserved_cpus=%d\n", cpu);
	return text_hash(text_string(&text));
}

/* The order of the hosts counts, since peers follow from it. */
static uint64_t hash_fleet(const struct config *config)
{
	const struct fleet_config *fleet = &config->fleet;
	auto_text struct text text = { 0 };

	add_number(&text, "port", fleet->hosts.count ? fleet_port(config) : USUAL_PORT, USUAL_PORT);
	add_number(&text, "fleet_token_file", *fleet->token_file != '\0', false);
	add_number(&text, "ca_file", *fleet->ca_file != '\0', false);
	add_number(&text, "max_rate", fleet->max_rate, 0);
	for (size_t i = 0; i < fleet->hosts.count; i++)
		add_word(&text, "host", fleet->hosts.name[i]);
	for (size_t i = 0; i < fleet->guests.count; i++)
		add_word(&text, "guest", fleet->guests.name[i]);
	return text_hash(text_string(&text));
}

static void add_end(struct text *text, const struct end_config *end)
{
	add_word(text, "device", end->device);
	add_word(text, "options", end->device_options);
	add_word(text, "netns", end->netns);
	add_number(text, "pinning", end->cpus.pinning, PIN_AUTO);
	for (unsigned int i = 0; i < end->cpus.count; i++)
		text_addf(text, "cpu=%u\n", end->cpus.cpu[i]);
}

static uint64_t hash_path(const struct path_config *path)
{
	auto_text struct text text = { 0 };
	struct settings usual;

	text_addf(&text, "[path %s]\n%s\n", path->name, transports[path->transport].name);
	add_word(&text, "peer", strstr(path->peer, "://") ? "://" : path->peer);
	add_word(&text, "devices", path->devices);
	add_number(&text, "rx_port", path->rx_port, 0);
	add_number(&text, "link_speed", path->link_speed, 0);
	add_number(&text, "warm", path->warm, true);
	add_word(&text, "dpdk_args", path->dpdk_args);
	add_word(&text, "provider", path->provider);
	settings_init(&usual, path->transport);
	for (const struct setting *each = setting_table; each < setting_table + SETTING_COUNT;
	     each++)
		add_number(&text, each->name, setting_get(each, &path->settings),
			   setting_get(each, &usual));
	for_each_role(role) {
		text_addf(&text, "%s\n", role_name(role));
		add_end(&text, &path->end[role]);
	}
	return text_hash(text.data);
}

/* A request is kept as it was written, so its spacing and letter case are taken out here. */
static uint64_t hash_schedule(const struct schedule_config *schedule)
{
	auto_json json_object *request = json_from_own(schedule->request);
	auto_text struct text text = { 0 };
	uint64_t hash;

	text_addf(&text, "[sweep %s]\n%" PRIu64 " %" PRIu64, schedule->name, schedule->every,
		  schedule->at);
	hash = text_hash(text.data);
	json_for_each(request, key, value) {
		text_clear(&text);
		text_addf(&text, "%s ", schedule->name);
		for (const char *at = key; *at; at++)
			text_addf(&text, "%c", *at == '-' ? '_' : tolower((uint8_t)*at));
		for (const char *at = json_text(value); *at; at++)
			text_add_bytes(&text, at, *at != ' ');
		hash += text_hash(text.data);
	}
	return hash;
}

/* A sum, so that the order of sections and keys does not count. */
struct config_hash config_hash(const struct config *config)
{
	uint64_t sum = hash_daemon(config) + hash_fleet(config);
	struct config_hash hash;

	list_for_each(section, &config->sections)
		sum += hash_path(section);
	for (size_t i = 0; i < config->schedule_count; i++)
		sum += hash_schedule(&config->schedules[i]);
	snprintf(hash.text, sizeof(hash.text), "%012" PRIx64, (sum ^ sum >> 48) << 16 >> 16);
	return hash;
}
