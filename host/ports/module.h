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
	double thresholds[SENSORS][THRESHOLDS]; /* its maker's */
};

struct half_page {
	uint8_t i2c, page;
	bool upper;
};

/* Within a half page. */
struct byte_range {
	uint8_t first, length;
};

#define MOST_HALF_PAGES 5

/* What was read of a module. Empty it when another may have been plugged in. Starts zeroed. */
struct module_memory {
	unsigned int count;
	struct kept_half_page {
		struct half_page which;
		uint8_t bytes[HALF_PAGE];
	} kept[MOST_HALF_PAGES];
};

struct eeprom {
	int (*read)(struct eeprom *eeprom, struct half_page which, struct byte_range range,
		    uint8_t *bytes);
	struct module_memory *memory; /* optional: of what it has, only monitors are read again */
};

/* Where it lies when all of a module's memory is in a row. */
uint32_t half_page_offset(struct half_page which);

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
