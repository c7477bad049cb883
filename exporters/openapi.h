/* The routes, and their description in OpenAPI 3.1, which is made from the same table. */
#pragma once

#include "common/json.h"
#include "exporters/http.h"

/* Among a route's parameters, this stands for the name of every setting. */
#define ANY_SETTING "SETTING"
#define SCHEMAS "#/components/schemas/"

struct route {
	const char *method, *pattern; /* a '*' is an id */
	http_handler *handler;
	const char *parameters; /* each followed by a space; NULL if any will do */
	const char *schema;     /* of the answer; NULL if that is text */
	const char *summary;
};

json_object *openapi_describe(const struct route *routes, size_t count);
json_object *openapi_schemas(void);
