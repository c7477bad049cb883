/* What a pluggable module says of itself, by SFF-8472, SFF-8636 or CMIS. */
#pragma once

#include "host/ports/port.h"

#define HALF_PAGE 128

/* NAN is what the module does not measure. */
struct module {
	char standard[12], vendor[17], part[17], serial[17];
	double celsius, volts;
	unsigned int lanes;
	double rx_watts[MAX_LANES], tx_watts[MAX_LANES], bias_amperes[MAX_LANES];
};

struct half_page {
	uint8_t i2c, page;
	bool upper;
};

struct eeprom {
	int (*read)(struct eeprom *eeprom, struct half_page which, uint8_t bytes[HALF_PAGE]);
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

json_object *module_to_json(const struct module *module);
