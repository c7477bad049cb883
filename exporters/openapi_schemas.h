/* The shapes of the API's answers, as JSON Schema. */
#pragma once

#include "common/json.h"

#define SCHEMAS "#/components/schemas/"

json_object *openapi_schemas(void);
