/* A device's statistics under the names that its driver, or ethtool, gives them. */
#pragma once

#include "common/error.h"
#include "common/text.h"

#define STATISTIC_NAME_SIZE 48

/* Starts zeroed. */
struct statistics {
	size_t count;
	struct statistic {
		char name[STATISTIC_NAME_SIZE];
		uint64_t value;
	} * entry;
};

/* @name need not end within @length bytes. */
void statistics_add(struct statistics *statistics, const char *name, size_t length, uint64_t value);

/* Of two with one name, the first. NULL if there is none. */
const struct statistic *statistics_find(const struct statistics *statistics, const char *name);
void statistics_free(struct statistics *statistics);

/* Reads what ethtool -S printed, and changes @content. Lines that hold no statistic are passed. */
int statistics_parse(struct statistics *statistics, struct text *content, struct error *error);
