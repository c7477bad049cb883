/* The routes under /api/v1/sweeps. */
#pragma once

#include "exporters/http.h"

http_handler api_list_sweeps, api_post_sweep, api_get_sweep, api_delete_sweep;
