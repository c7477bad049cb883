#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

static void append(struct error *error, const char *string)
{
	size_t used = strlen(error->message);

	text_copy(error->message + used, sizeof(error->message) - used, string);
	text_make_printable(error->message);
}

void error_format(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	text_make_printable(error->message);
	error->field[0] = '\0';
}

int error_format_errno(struct error *error, const char *format, ...)
{
	int code = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	append(error, ": ");
	append(error, strerror(code));
	error->field[0] = '\0';
	return -code;
}

void error_prefix(struct error *error, const char *format, ...)
{
	struct error inner = *error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	append(error, inner.message);
}

int error_blame(struct error *error, int code, const char *field)
{
	text_copy_printable(error->field, sizeof(error->field), field);
	error_prefix(error, "%s: ", error->field);
	return code;
}
