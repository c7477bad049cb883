/* The routes of sweeps and baselines. */
#pragma once

#include "exporters/http.h"

http_handler api_post_sweep, api_list_sweeps, api_get_sweep, api_delete_sweep, api_list_baselines,
	api_change_pin;
