/* The tables of the store's format. */
#pragma once

extern const char store_schema[];
