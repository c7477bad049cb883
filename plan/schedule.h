/* [sweep NAME]: when it runs, and the fields of a request. */
#pragma once

#include "config/config.h"
#include "config/ini.h"

/* For config_load(). */
section_reader schedule_read;
