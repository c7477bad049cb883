/* Runs other programs, such as ip. No shell is involved, so a device's name is only ever a word. */
#pragma once

#include "common/shape.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct number_word {
	char text[24];
};

struct number_word number_word(uint64_t number);

struct tools {
	bool dry_run;         /* changes are only listed */
	struct names changes; /* each command that changes something, as a line of text */
};

/* A failure is described in the program's own words. What it printed is kept either way. */
int tool_read(const char *const *words, struct text *printed, struct error *error);
int tool_change_words(struct tools *tools, struct error *error, const char *const *words);
#define tool_change(tools, error, ...) tool_change_words(tools, error, WORDS(__VA_ARGS__))

/* For a command that only looks, and prints a JSON array. NULL if it fails. */
json_object *tool_read_json(const char *const *words, struct error *error);

/* Likewise, for whether it prints @wanted, or with "" anything. */
bool tool_prints(const char *const *words, const char *wanted);

struct ip_address {
	char local[64], peer[64], broadcast[64], label[32], scope[32];
	unsigned int prefixlen, metric;
	bool dynamic, noprefixroute;
};

extern const struct shape ip_address_shape;

/* The addresses of a device as "ip -j" lists them, each a struct ip_address. NULL if it fails. */
json_object *tool_read_addresses(const char *device, struct error *error);
