/* What the kernel, a driver and a pluggable module say. */
#include "host/cputime.h"
#include "host/interrupts.h"
#include "host/ports/drivers.h"
#include "host/ports/module.h"
#include "tests/stress/fuzz.h"

static void read_as_ethtool(struct text *input)
{
	static const char *const drivers[] = { "mlx5_core", "ice", "bnxt_en", "ena", "e1000", "" };
	struct statistics statistics = { 0 };
	struct error error;

	if (!statistics_parse(&statistics, input, &error)) {
		for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
			auto_json json_object *shown = json_new_object();
			struct port port = { 0 };

			text_copy(port.driver, sizeof(port.driver), drivers[i]);
			drivers_translate(&port, &statistics);
			port_put_counters(shown, &port);
		}
	}
	statistics_free(&statistics);
}

static void read_as_stat(const char *text)
{
	struct cputime before = { 0 }, after = { 0 };
	double busy;

	cputime_parse(&before, "cpu0 1 1 1 1 1 1 1 1\n", 1);
	cputime_parse(&after, text, 1000000000);
	busy = cputime_busy(&before, &after, 0);
	assert(!(busy < 0) && !(busy > 1));
	cputime_free(&before);
	cputime_free(&after);
}

static void check_interrupt(const struct interrupt *interrupt, void *context)
{
	assert(interrupt->count && interrupt->name);
}

void fuzz_counters(struct text *input)
{
	auto_free char *copy = must_strdup(input->data);
	cpu_set_t cpus;

	read_as_stat(copy);
	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	interrupts_for_each(copy, &cpus, check_interrupt, NULL);
	read_as_ethtool(input);
}

void fuzz_module(struct text *input)
{
	struct eeprom_dump dump = eeprom_from_dump(input->data, input->length);
	struct module module;
	struct error error;

	if (module_decode(&dump.eeprom, &module, &error) < 0)
		return;
	assert(module.lanes <= MAX_LANES && !text_make_printable(module.vendor) &&
	       !text_make_printable(module.part) && !text_make_printable(module.serial));
	json_object_put(module_to_json(&module));
}
