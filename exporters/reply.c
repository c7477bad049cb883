#include "exporters/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "exporters/connections.h"

#define STREAM_BLOCK (64 * KIB)
#define WORTH_COMPRESSING 512

/* zlib's way of asking for a gzip wrapper. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 6

struct stream_state {
	struct producer *producer;
	struct text pending;
	size_t taken;
	bool more;
};

double http_preference(const char *header, const char *token)
{
	auto_free char *copy = must_strdup(header ? header : "");
	double best = 0;

	for (char *rest = copy; rest;) {
		char *parameters = strsep(&rest, ",");
		double preference = 1;

		if (strcasecmp(text_trim(strsep(&parameters, ";")), token) != 0)
			continue;
		while (parameters) {
			const char *parameter = text_trim(strsep(&parameters, ";"));

			if (!strncasecmp(parameter, "q=", 2))
				preference = strtod(parameter + 2, NULL);
		}
		best = MAX(best, preference);
	}
	return best;
}

static bool compress_text(struct text *text)
{
	z_stream stream = { .next_in = (Bytef *)text->data, .avail_in = (uInt)text->length };
	struct text packed = { 0 };

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return false;
	packed.capacity = deflateBound(&stream, text->length);
	packed.data = must_resize(NULL, packed.capacity, 1);
	stream.next_out = (Bytef *)packed.data;
	stream.avail_out = (uInt)packed.capacity;
	deflate(&stream, Z_FINISH);
	packed.length = stream.total_out;
	deflateEnd(&stream);
	text_free(text);
	*text = packed;
	return true;
}

static void send_response(struct http_request *request, struct reply reply,
			  struct MHD_Response *response)
{
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (http_is_last(request))
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (reply.header)
		MHD_add_response_header(response, reply.header, reply.value);
	MHD_queue_response(request->connection, reply.status, response);
	MHD_destroy_response(response);
	request->replied = true;
}

void reply_text(struct http_request *request, struct reply reply, struct text *body)
{
	bool packed = body->length >= WORTH_COMPRESSING &&
		      http_preference(http_header(request, MHD_HTTP_HEADER_ACCEPT_ENCODING),
				      "gzip") > 0 &&
		      compress_text(body);
	struct MHD_Response *response = must(
		MHD_create_response_from_buffer(body->length, body->data, MHD_RESPMEM_MUST_FREE));

	connection_charge(request->connection, body->length);
	*body = (struct text){ 0 };
	if (packed)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
	send_response(request, reply, response);
}

static void send_json(struct http_request *request, struct reply reply, json_object *body)
{
	struct text text = { 0 };

	text_add(&text, json_text(body));
	text_add(&text, "\n");
	json_unref(&body);
	reply.type = JSON_TYPE;
	reply_text(request, reply, &text);
}

void reply_json(struct http_request *request, unsigned int status, json_object *body)
{
	send_json(request, (struct reply){ .status = status }, body);
}

void producer_wake(struct producer *producer)
{
	producer->waiting = false;
	http_resume(producer->request);
}

static ssize_t read_stream(void *context, uint64_t position, char *target, size_t room)
{
	struct stream_state *state = context;
	struct producer *producer = state->producer;
	size_t length;

	if (state->taken == state->pending.length && state->more && !producer->waiting) {
		text_clear(&state->pending);
		state->taken = 0;
		state->more = producer->next(producer, &state->pending);
		connection_charge(producer->request->connection,
				  MAX(state->pending.length, 2 * STREAM_BLOCK));
	}
	if (producer->failed)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	length = MIN(room, state->pending.length - state->taken);
	if (!length && producer->waiting)
		http_wait(producer->request);
	if (!length)
		return state->more ? 0 : MHD_CONTENT_READER_END_OF_STREAM;
	memcpy(target, state->pending.data + state->taken, length);
	state->taken += length;
	return (ssize_t)length;
}

static void free_stream(void *context)
{
	struct stream_state *state = context;

	state->producer->destroy(state->producer);
	text_free(&state->pending);
	free(state);
}

void reply_stream(struct http_request *request, struct reply reply, struct producer *producer)
{
	struct stream_state *state = must_calloc(1, sizeof(*state));

	*state = (struct stream_state){ .producer = producer, .more = true };
	producer->request = request;
	connection_charge(request->connection, 2 * STREAM_BLOCK);
	send_response(request, reply,
		      must(MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK,
							     read_stream, state, free_stream)));
}

static const char *code_of(unsigned int status)
{
	switch (status) {
	case MHD_HTTP_UNAUTHORIZED:
		return "unauthorized";
	case MHD_HTTP_FORBIDDEN:
		return "forbidden";
	case MHD_HTTP_NOT_FOUND:
		return "not_found";
	case MHD_HTTP_METHOD_NOT_ALLOWED:
		return "method_not_allowed";
	case MHD_HTTP_CONTENT_TOO_LARGE:
		return "too_large";
	case MHD_HTTP_TOO_MANY_REQUESTS:
		return "busy";
	case MHD_HTTP_CONFLICT:
		return "conflict";
	case MHD_HTTP_SERVICE_UNAVAILABLE:
		return "store_unavailable";
	default:
		return "invalid_request";
	}
}

void reply_error(struct http_request *request, struct reply reply, const struct error *error)
{
	json_object *body = json_new_object();
	json_object *details = json_put(body, "error", json_new_object());

	json_put_string(details, "code", code_of(reply.status));
	json_put_string(details, "message", error->message);
	json_put(details, "field", *error->field ? json_object_new_string(error->field) : NULL);
	send_json(request, reply, body);
}

void reply_failure(struct http_request *request, int code, const struct error *error)
{
	struct reply reply = { .status = MHD_HTTP_BAD_REQUEST };

	if (code == -ENOENT)
		reply.status = MHD_HTTP_NOT_FOUND;
	else if (code == -EPERM)
		reply.status = MHD_HTTP_CONFLICT;
	else if (code == -EBUSY)
		reply.status = MHD_HTTP_TOO_MANY_REQUESTS;
	else if (code == -EIO)
		reply.status = MHD_HTTP_SERVICE_UNAVAILABLE;
	reply_error(request, reply, error);
}

void reply_refusal(struct http_request *request, unsigned int status, const char *field,
		   const char *format, ...)
{
	struct error error = { 0 };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.message, sizeof(error.message), format, arguments);
	va_end(arguments);
	text_make_printable(error.message);
	if (field)
		error_blame(&error, 0, field);
	reply_error(request, (struct reply){ .status = status }, &error);
}

bool read_parameter(struct http_request *request, const char *name, enum unit unit, uint64_t min,
		    uint64_t max, uint64_t *value)
{
	const char *text = http_parameter(request, name);
	struct error error;

	if (!text || !units_parse_range(unit, text, min, max, value, &error))
		return true;
	reply_refusal(request, MHD_HTTP_BAD_REQUEST, name, "%s", error.message);
	return false;
}

bool read_time_parameter(struct http_request *request, const char *name, uint64_t *wall)
{
	const char *text = http_parameter(request, name);
	struct error error;

	if (!text || !time_parse_moment(text, clock_read(CLOCK_REALTIME), wall, &error))
		return true;
	reply_refusal(request, MHD_HTTP_BAD_REQUEST, name, "%s", error.message);
	return false;
}
