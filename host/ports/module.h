/* What a pluggable module says of itself, by SFF-8472, SFF-8636 or CMIS. */
#pragma once

#include "host/ports/port.h"

#define HALF_PAGE 128

/* In the order of SFF-8472. The last three are of each lane. */
enum sensor { SENSOR_CELSIUS, SENSOR_VOLTS, SENSOR_BIAS, SENSOR_TX, SENSOR_RX, SENSORS };

/* In the order of all three standards. */
enum threshold { HIGH_ALARM, LOW_ALARM, HIGH_WARNING, LOW_WARNING, THRESHOLDS };

/* NAN is what the module does not measure. */
struct module {
	char standard[12], vendor[17], part[17], serial[17];
	double celsius, volts;
	unsigned int lanes;
	double rx_watts[MAX_LANES], tx_watts[MAX_LANES], bias_amperes[MAX_LANES];
	bool thresholds_read;
	double thresholds[SENSORS][THRESHOLDS]; /* its maker's */
};

struct half_page {
	uint8_t i2c, page;
	bool upper;
};

struct eeprom {
	int (*read)(struct eeprom *eeprom, struct half_page which, uint8_t bytes[HALF_PAGE]);
	const struct module *last; /* optional: if it is still there, its thresholds are kept */
};

/* All of a module's memory in a row, as from ethtool -m DEVICE raw on. */
struct eeprom_dump {
	struct eeprom eeprom;
	const uint8_t *bytes;
	size_t length;
};

struct eeprom_dump eeprom_from_dump(const void *bytes, size_t length);

/* Reads only the pages that it needs, since I2C is slow. */
int module_decode(struct eeprom *eeprom, struct module *module, struct error *error);

bool module_is_same(const struct module *a, const struct module *b);

json_object *module_to_json(const struct module *module);
