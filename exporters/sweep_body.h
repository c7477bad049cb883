/* A whole sweep as the body of a reply, made a few cells at a time as the client reads it. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/sweeps/view.h"
#include "exporters/reply.h"
#include "report/report.h"

const char *format_media_type(enum format format);

/*
 * In JSON each cell has a line of its own, so that the page can parse a large body in pieces.
 * @head ends with an empty list, which is left open. These take over @head and @cell.
 */
void cell_lines_begin(struct text *text, json_object *head);
void cell_lines_add(struct text *text, json_object *cell, bool first);
#define CELL_LINES_END "]}\n"

/* Takes over @view. */
struct producer *sweep_body(struct daemon *daemon, struct view *view, enum format format);

/* As JSON, of one that has just been saved. Takes over its sweep and its lines. */
struct producer *import_body(struct daemon *daemon, struct new_import *import);
