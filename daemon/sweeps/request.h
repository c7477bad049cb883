/* A sweep request, read and checked. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/sweeps/values.h"

struct request {
	const struct config *config;
	bool chosen[MAX_PATHS];              /* by index in @config */
	struct values values[SETTING_COUNT]; /* empty where the path's own setting holds */
	uint64_t duration, warmup, repeats;
};

/* What a request takes besides the settings. The table ends with a NULL name. */
struct request_field {
	const char *name;
	int (*read)(struct request *request, json_object *given, struct error *error);
	const char *initial;
	const char *help;
};

extern const struct request_field request_fields[];

/* Blames a field. Free @request whatever the outcome. */
int request_read(struct request *request, json_object *body, const struct config *config,
		 struct error *error);
void request_free(struct request *request);

/* The member of @body that names @field, in whatever letter case. */
json_object *request_member(json_object *body, const char *field);
