/* The routes that pause and resume the host. */
#pragma once

#include "exporters/http.h"

http_handler api_post_pause, api_post_resume;
