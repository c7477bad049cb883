/* The routes that one daemon calls on another. */
#pragma once

#include "exporters/http.h"

http_handler api_post_end, api_delete_end, api_post_lock, api_delete_lock;
