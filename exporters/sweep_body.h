/* A whole sweep as the body of a reply, made a few cells at a time as the client reads it. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/sweeps/view.h"
#include "exporters/reply.h"
#include "report/report.h"

const char *format_media_type(enum format format);

/* Takes over @view. */
struct producer *sweep_body(struct daemon *daemon, struct view *view, enum format format);
