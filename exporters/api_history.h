/* The routes of cells over time. */
#pragma once

#include "exporters/http.h"

http_handler api_get_history, api_get_regressions;
