/* Replies to HTTP requests. */
#pragma once

#include "common/json.h"
#include "common/units.h"
#include "exporters/http.h"

struct reply {
	unsigned int status;
	const char *type;
	const char *header, *value; /* one more header, if not NULL */
};

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"

/* Takes over @body, and compresses it if the client would like that. */
void reply_text(struct http_request *request, struct reply reply, struct text *body);

/* Takes over @body. */
void reply_json(struct http_request *request, unsigned int status, json_object *body);

/* A body that is made piece by piece, as the client reads it, so that no size holds the loop up. */
struct producer {
	/* Adds to @text. Returns false with the last piece. */
	bool (*next)(struct producer *producer, struct text *text);
	void (*destroy)(struct producer *producer);
	bool waiting; /* set by next(), which is not called again until producer_wake() */
	bool failed;  /* the connection is closed, so that no client takes a part for the whole */
	struct http_request *request;
};

void producer_wake(struct producer *producer);

void reply_stream(struct http_request *request, struct reply reply, struct producer *producer);

/* {"error": {"code", "message", "field"}}. The type of @reply is disregarded. */
void reply_error(struct http_request *request, struct reply reply, const struct error *error);

/* Likewise, with the status that fits @code, a negative errno. -EIO is the store's. */
void reply_failure(struct http_request *request, int code, const struct error *error);

/* Likewise. @field may be NULL. */
void reply_refusal(struct http_request *request, unsigned int status, const char *field,
		   const char *format, ...) printf_like(4, 5);

/* Leaves *@value alone if the parameter is absent. Returns false if it has refused the request. */
bool read_parameter(struct http_request *request, const char *name, enum unit unit, uint64_t min,
		    uint64_t max, uint64_t *value);

/* Likewise, for a time of the wall clock: see time_parse_moment(). */
bool read_time_parameter(struct http_request *request, const char *name, uint64_t *wall);

/* Whether a header such as Accept lists @token, and with what preference; 0 if not. */
double http_preference(const char *header, const char *token);
