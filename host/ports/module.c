#include "host/ports/module.h"

#include <math.h>
#include <string.h>

#include "common/text.h"

#define I2C_IDENTITY 0x50
#define I2C_DIAGNOSTICS 0x51
#define NAME_LENGTH 16
#define CMIS_LANE_PAGE 0x11

#define CELSIUS (1.0 / 256)
#define VOLTS 100e-6
#define AMPERES 2e-6
#define WATTS 0.1e-6

/* The lower half, and whichever upper half was read last, at the offsets of the standards. */
struct window {
	struct eeprom *eeprom;
	uint8_t at[2 * HALF_PAGE];
};

enum standard { NO_STANDARD, SFF_8472, SFF_8636, CMIS };

static enum standard standard_of(uint8_t identifier)
{
	switch (identifier) {
	case 0x03: /* SFP */
	case 0x0b: /* DWDM-SFP */
		return SFF_8472;
	case 0x0c: /* QSFP */
	case 0x0d: /* QSFP+ */
	case 0x11: /* QSFP28 */
		return SFF_8636;
	case 0x18: /* QSFP-DD */
	case 0x19: /* OSFP */
	case 0x1b: /* DSFP */
	case 0x1e: /* QSFP+, */
	case 0x1f: /* SFP-DD and */
	case 0x20: /* SFP+ that speak CMIS */
		return CMIS;
	default:
		return NO_STANDARD;
	}
}

/* Some NICs take a firmware command for each byte. This also spares flags that a read clears. */
static struct byte_range monitors_in(enum standard standard, struct half_page which)
{
	if (which.i2c == I2C_DIAGNOSTICS)
		return (struct byte_range){ 96, 10 };
	if (which.page == CMIS_LANE_PAGE)
		return (struct byte_range){ 154 - HALF_PAGE, 48 };
	if (which.upper || standard == SFF_8472)
		return (struct byte_range){ 0 };
	return standard == CMIS ? (struct byte_range){ 14, 4 } : (struct byte_range){ 22, 36 };
}

static int fetch(struct eeprom *eeprom, struct half_page which, uint8_t bytes[HALF_PAGE])
{
	struct module_memory *memory = eeprom->memory;
	struct byte_range range;
	int rc;

	for (unsigned int i = 0; memory && i < memory->count; i++) {
		if (half_page_offset(memory->kept[i].which) != half_page_offset(which))
			continue;
		range = monitors_in(standard_of(memory->kept[0].bytes[0]), which);
		memcpy(bytes, memory->kept[i].bytes, HALF_PAGE);
		return range.length ? eeprom->read(eeprom, which, range, bytes + range.first) : 0;
	}
	rc = eeprom->read(eeprom, which, (struct byte_range){ 0, HALF_PAGE }, bytes);
	if (!rc && memory && memory->count < MOST_HALF_PAGES) {
		memory->kept[memory->count].which = which;
		memcpy(memory->kept[memory->count++].bytes, bytes, HALF_PAGE);
	}
	return rc;
}

static int turn_to(struct window *window, uint8_t page)
{
	return fetch(window->eeprom, (struct half_page){ I2C_IDENTITY, page, true },
		     window->at + HALF_PAGE);
}

static uint16_t word(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static void copy_name(char name[NAME_LENGTH + 1], const uint8_t *bytes)
{
	char padded[NAME_LENGTH + 1] = "";

	memcpy(padded, bytes, NAME_LENGTH);
	text_copy_printable(name, NAME_LENGTH + 1, text_trim(padded));
}

static void name_module(struct module *module, const char *standard, const uint8_t *vendor,
			const uint8_t *part, const uint8_t *serial)
{
	text_copy(module->standard, sizeof(module->standard), standard);
	copy_name(module->vendor, vendor);
	copy_name(module->part, part);
	copy_name(module->serial, serial);
}

static void read_lanes(double *values, unsigned int lanes, const uint8_t *bytes, double unit)
{
	for (size_t i = 0; i < lanes; i++)
		values[i] = word(bytes + 2 * i) * unit;
}

/* An externally calibrated SFP has a slope in 8.8 fixed point and an offset for each value. */
static double calibrated(double raw, const uint8_t *constants)
{
	return raw * word(constants) / 256 + (int16_t)word(constants + 2);
}

/* For received power it has a polynomial instead, in five floats from the fourth power down. */
static double calibrated_power(double raw, const uint8_t *constants)
{
	double power = 0;

	for (size_t i = 0; i < 5; i++) {
		uint32_t bits =
			(uint32_t)word(constants + 4 * i) << 16 | word(constants + 4 * i + 2);
		float coefficient;

		memcpy(&coefficient, &bits, sizeof(coefficient));
		power = power * raw + coefficient;
	}
	return power;
}

static double in_base_unit(enum sensor sensor, const uint8_t *bytes, const uint8_t *calibration)
{
	static const double units[SENSORS] = { CELSIUS, VOLTS, AMPERES, WATTS, WATTS };
	static const uint8_t constants[SENSORS] = { 84, 88, 76, 80, 56 };
	double raw = sensor == SENSOR_CELSIUS ? (int16_t)word(bytes) : word(bytes);

	if (calibration && sensor == SENSOR_RX)
		raw = calibrated_power(raw, calibration + constants[sensor]);
	else if (calibration)
		raw = calibrated(raw, calibration + constants[sensor]);
	return units[sensor] * raw;
}

/* Thresholds that were never programmed, or a page that did not turn, are out of order. */
static void take_thresholds(struct module *module, const uint8_t *bytes,
			    const uint8_t offsets[SENSORS], const uint8_t *calibration)
{
	for (enum sensor sensor = 0; sensor < SENSORS; sensor++) {
		double at[THRESHOLDS];

		for (size_t i = 0; i < THRESHOLDS; i++)
			at[i] = in_base_unit(sensor, bytes + offsets[sensor] + 2 * i, calibration);
		if (at[LOW_ALARM] <= at[LOW_WARNING] && at[LOW_WARNING] < at[HIGH_WARNING] &&
		    at[HIGH_WARNING] <= at[HIGH_ALARM])
			memcpy(module->thresholds[sensor], at, sizeof(at));
	}
}

/* @offsets are within the upper half. The readings are good without thresholds. */
static void read_thresholds(struct eeprom *eeprom, struct module *module, uint8_t page,
			    const uint8_t offsets[SENSORS], int bias_factor)
{
	uint8_t bytes[HALF_PAGE];

	if (!fetch(eeprom, (struct half_page){ I2C_IDENTITY, page, true }, bytes))
		take_thresholds(module, bytes, offsets, NULL);
	for (size_t i = 0; i < THRESHOLDS; i++)
		module->thresholds[SENSOR_BIAS][i] *= bias_factor;
}

static int decode_sff8472(struct window *window, struct module *module)
{
	bool monitored = window->at[92] & 0x40, has_thresholds = window->at[93] & 0x80;
	struct half_page diagnostics = { I2C_DIAGNOSTICS, 0, false };
	uint8_t at[HALF_PAGE];
	const uint8_t *calibration = window->at[92] & 0x10 ? at : NULL;
	int rc;

	name_module(module, "SFF-8472", window->at + 20, window->at + 40, window->at + 68);
	rc = monitored ? fetch(window->eeprom, diagnostics, at) : 0;
	if (!monitored || rc < 0)
		return rc;
	module->lanes = 1;
	module->celsius = in_base_unit(SENSOR_CELSIUS, at + 96, calibration);
	module->volts = in_base_unit(SENSOR_VOLTS, at + 98, calibration);
	module->bias_amperes[0] = in_base_unit(SENSOR_BIAS, at + 100, calibration);
	module->tx_watts[0] = in_base_unit(SENSOR_TX, at + 102, calibration);
	module->rx_watts[0] = in_base_unit(SENSOR_RX, at + 104, calibration);
	if (has_thresholds)
		take_thresholds(module, at, (const uint8_t[]){ 0, 8, 16, 24, 32 }, calibration);
	return 0;
}

static int decode_sff8636(struct window *window, struct module *module)
{
	const uint8_t *at = window->at;
	bool ready = !(at[2] & 0x01), flat = at[2] & 0x04;
	int rc = turn_to(window, 0);

	if (rc < 0)
		return rc;
	name_module(module, "SFF-8636", at + 148, at + 168, at + 196);
	if (!ready && window->eeprom->memory)
		window->eeprom->memory->count = 0;
	if (!ready)
		return 0;
	module->lanes = 4;
	module->celsius = CELSIUS * (int16_t)word(at + 22);
	module->volts = VOLTS * word(at + 26);
	read_lanes(module->rx_watts, 4, at + 34, WATTS);
	read_lanes(module->bias_amperes, 4, at + 42, AMPERES);
	if (at[220] & 0x04)
		read_lanes(module->tx_watts, 4, at + 50, WATTS);
	if (!flat)
		read_thresholds(window->eeprom, module, 0x03,
				(const uint8_t[]){ 0, 16, 56, 64, 48 }, 1);
	return 0;
}

static int decode_cmis(struct window *window, struct module *module)
{
	const uint8_t *at = window->at;
	bool flat = at[2] & 0x80;
	uint8_t monitors;
	int bias_factor, rc = turn_to(window, 0);

	if (rc < 0)
		return rc;
	name_module(module, "CMIS", at + 129, at + 148, at + 166);
	if (flat)
		return 0;
	module->celsius = CELSIUS * (int16_t)word(at + 14);
	module->volts = VOLTS * word(at + 16);
	rc = turn_to(window, 0x01);
	if (rc < 0)
		return rc;
	monitors = at[160];
	bias_factor = 1 << (monitors >> 3 & 3);
	read_thresholds(window->eeprom, module, 0x02, (const uint8_t[]){ 0, 8, 56, 48, 64 },
			bias_factor);
	rc = turn_to(window, CMIS_LANE_PAGE);
	if (rc < 0)
		return rc;
	module->lanes = MAX_LANES;
	if (monitors & 0x01)
		read_lanes(module->bias_amperes, MAX_LANES, at + 170, AMPERES * bias_factor);
	if (monitors & 0x02)
		read_lanes(module->tx_watts, MAX_LANES, at + 154, WATTS);
	if (monitors & 0x04)
		read_lanes(module->rx_watts, MAX_LANES, at + 186, WATTS);
	return 0;
}

/*
 * Monitors that a module lacks read 0, as do the lanes that it does not have. A lane that is lit
 * at our end and receives nothing is another matter, and keeps its 0.
 */
static void drop_what_is_not_measured(struct module *module)
{
	while (module->lanes && !(module->rx_watts[module->lanes - 1] > 0) &&
	       !(module->tx_watts[module->lanes - 1] > 0) &&
	       !(module->bias_amperes[module->lanes - 1] > 0))
		module->lanes--;
	if (!module->lanes && module->celsius == 0)
		module->celsius = NAN;
	if (module->volts == 0)
		module->volts = NAN;
}

static int decode(struct window *window, struct module *module)
{
	switch (standard_of(window->at[0])) {
	case SFF_8472:
		return decode_sff8472(window, module);
	case SFF_8636:
		return decode_sff8636(window, module);
	case CMIS:
		return decode_cmis(window, module);
	default:
		return -EMEDIUMTYPE;
	}
}

int module_decode(struct eeprom *eeprom, struct module *module, struct error *error)
{
	struct window window = { .eeprom = eeprom };
	int rc = fetch(eeprom, (struct half_page){ I2C_IDENTITY, 0, false }, window.at);

	*module = (struct module){ .celsius = NAN, .volts = NAN };
	for (size_t i = 0; i < MAX_LANES; i++)
		module->rx_watts[i] = module->tx_watts[i] = module->bias_amperes[i] = NAN;
	for (enum sensor sensor = 0; sensor < SENSORS; sensor++)
		for (size_t i = 0; i < THRESHOLDS; i++)
			module->thresholds[sensor][i] = NAN;
	if (!rc)
		rc = decode(&window, module);
	drop_what_is_not_measured(module);
	if (rc == -EMEDIUMTYPE)
		return error_set(error, EMEDIUMTYPE, "0x%02x is no kind of module that is known",
				 window.at[0]);
	/* Older interfaces and dumps reach only the first pages. */
	if (!rc || (rc == -ENODATA && *module->standard))
		return 0;
	errno = -rc;
	return error_from_errno(error, "cannot read the module");
}

uint32_t half_page_offset(struct half_page which)
{
	return HALF_PAGE *
	       ((which.i2c == I2C_DIAGNOSTICS ? 2U : 0) + (which.upper ? 1U + which.page : 0));
}

static int read_dump(struct eeprom *eeprom, struct half_page which, struct byte_range range,
		     uint8_t *bytes)
{
	const struct eeprom_dump *dump = container_of(eeprom, struct eeprom_dump, eeprom);

	if (half_page_offset(which) + HALF_PAGE > dump->length)
		return -ENODATA;
	memcpy(bytes, dump->bytes + half_page_offset(which) + range.first, range.length);
	return 0;
}

struct eeprom_dump eeprom_from_dump(const void *bytes, size_t length)
{
	return (struct eeprom_dump){ { .read = read_dump }, bytes, length };
}

json_object *module_to_json(const struct module *module)
{
	json_object *object = json_new_object(), *lanes;

	json_put_string(object, "standard", module->standard);
	json_put_string(object, "vendor", module->vendor);
	json_put_string(object, "part", module->part);
	json_put_string(object, "serial", module->serial);
	json_put_double(object, "temperature_celsius", module->celsius);
	json_put_double(object, "supply_volts", module->volts);
	lanes = json_put(object, "lanes", json_new_array());
	for (unsigned int i = 0; i < module->lanes; i++) {
		json_object *lane = json_append(lanes, json_new_object());

		json_put_double(lane, "rx_power_watts", module->rx_watts[i]);
		json_put_double(lane, "tx_power_watts", module->tx_watts[i]);
		json_put_double(lane, "bias_amperes", module->bias_amperes[i]);
	}
	return object;
}
