/* The page at "/", and the files that it loads. */
#pragma once

#include "exporters/http.h"

http_handler web_get_page, web_get_file;
