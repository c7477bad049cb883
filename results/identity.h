/* What tells a cell from others, in its sweep and in any other. */
#pragma once

#include "common/settings.h"
#include "common/shape.h"
#include "common/text.h"
#include "results/measures.h"

/* The transport of a cell that another tool has measured. */
#define IMPORTED "import"

/* Ends the settings in the name of a search's cell. */
#define SEARCH_TERM " search=lossfree"

/* Cells with equal keys share a history. Read from JSON, none of these is NULL. */
struct cell_key {
	char *path, *transport;
	char *name; /* "size=64K streams=2": the size, and a term for all that is not the default */
};

/* Other tools have settings that Warmwire has not, so these go by name. */
struct cell_setting {
	char *name, *value;
	bool is_word; /* and not a number, "true" or "false" */
};

struct cell_settings {
	size_t count;
	struct cell_setting *item;
};

struct identity {
	struct cell_key key;
	char *peer;
	struct cell_settings settings;
	struct names with;        /* the paths that ran together with it */
	enum measure_id measure;  /* what it is judged on; MEASURE_NONE for a path's throughput */
	struct optional position; /* in a shard: its place in the whole sweep */
};

DECLARE_SHAPE(identity);

/* Appends the key as one string, for a map. */
void cell_key_format(const struct cell_key *key, struct text *text);

/* How many terms its name has, and that name without the size. */
size_t cell_key_terms(const struct cell_key *key);
const char *cell_key_beside_size(const struct cell_key *key);

/* One without settings. */
struct identity identity_make(const char *path, const char *transport, const char *name);

void identity_set(struct identity *identity, const char *name, const char *value, bool is_word);

/* Sets those of a path's @settings that matter. */
void identity_set_all(struct identity *identity, const struct settings *settings,
		      enum transport transport);

/* NULL, or 0, if it has no such setting. */
const char *identity_setting(const struct identity *identity, const char *name);
uint64_t identity_number(const struct identity *identity, const char *name);

const struct measure *identity_measure(const struct identity *identity);

static inline bool identity_is_imported(const struct identity *identity)
{
	return !strcmp(identity->key.transport, IMPORTED);
}

/* The value that a cell's name leaves out. */
uint64_t setting_usual(const struct setting *setting);

/* Appends the terms of a path's settings. */
void settings_name(const struct settings *settings, enum transport transport, struct text *name);

/* -ENOENT if it is of no transport of ours. Settings that fail their check are read all the same.
 */
int identity_read_settings(const struct identity *identity, enum transport *transport,
			   struct settings *settings, struct error *error);

/* Appends the terms of its settings, which are its name without direction, peer and companions. */
void identity_name_settings(const struct identity *identity, struct text *name);

/* In whichever direction. */
bool identity_settings_match(const struct identity *a, const struct identity *b);

/* Checks a cell that was read from a file, and names one that has only its settings. */
int identity_check(struct identity *identity, struct error *error);
