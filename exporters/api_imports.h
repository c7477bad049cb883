/* The route that takes other tools' output. */
#pragma once

#include "exporters/http.h"

#define IMPORTS_ROUTE "/api/v1/imports"

http_handler api_post_import;
