/* A sweep request, read and checked. */
#pragma once

#include "common/spelling.h"
#include "config/config.h"
#include "plan/values.h"
#include "results/baseline.h"

enum direction { DIRECTION_OUT, DIRECTION_IN, DIRECTION_BOTH, DIRECTION_COUNT };

struct request {
	const struct config *config;
	bool chosen[MAX_PATHS];              /* by index in @config */
	struct values values[SETTING_COUNT]; /* empty where the path's own setting holds */
	struct names peers;                  /* empty where the path's own hold */
	char party[NAME_SIZE];
	const char *shared_job; /* the id of its Slurm job, if that is not exclusive */
	uint64_t duration, warmup, repeats, start_in;
	enum direction direction;
	bool search, together;
	bool only_checked; /* so it may be for another host, or for peers that are not known yet */
	bool rates_follow_link; /* where a path has a link_speed, shares of it replace the rates */
	uint64_t shard, shards; /* from 1; both 0 for a whole sweep */
	struct criteria criteria;
	struct digests baselines;
};

/* The types of JSON that a field takes, as a set. */
enum {
	TAKES_STRING = 1 << 0,
	TAKES_NUMBER = 1 << 1,
	TAKES_BOOLEAN = 1 << 2,
	TAKES_ARRAY = 1 << 3,
	TAKES_OBJECT = 1 << 4,
};

/* What a request takes besides the settings. The table ends with a NULL name. */
struct request_field {
	const char *name;
	int (*read)(struct request *request, json_object *given, struct error *error);
	const char *initial;
	const char *help;
	unsigned int types;
};

extern const struct request_field request_fields[];

/* @body, on top of the configured sweep that it may ask to run. NULL if there is no such. */
json_object *request_expand(json_object *body, const struct config *config, struct error *error);

/* Of an expanded @body. Blames a field. Free @request whatever the outcome. */
int request_read(struct request *request, json_object *body, const struct config *config,
		 struct error *error);
void request_free(struct request *request);

/* All that an import takes of a request: "name", "labels" and "tolerance". Blames a field. */
int request_read_description(json_object *body, struct criteria *criteria, struct error *error);

/* From a list of "NAME=VALUE". */
int request_add_labels(json_object *request, json_object *given, struct error *error);

/* Whether a request takes @key. If not, offers all that it does take. */
bool request_has_field(const char *key, struct spelling *spelling);

/* The member of @body that names @field, in whatever letter case. */
json_object *request_member(json_object *body, const char *field);
