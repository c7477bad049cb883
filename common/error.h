/*
 * The one error convention: a function that can fail returns a negative errno and describes the
 * cause in a struct error, for a person to read. Whoever handles the failure logs it.
 */
#pragma once

#include <errno.h>

#include "common/util.h"

#define ERROR_MESSAGE_SIZE 512

struct error {
	char message[ERROR_MESSAGE_SIZE]; /* one line of valid UTF-8, whatever input it quotes */
	char field[64];                   /* the key or request field at fault, or empty */
};

void error_format(struct error *error, const char *format, ...) printf_like(2, 3);
int error_format_errno(struct error *error, const char *format, ...) printf_like(2, 3);

/* Sets the message and yields -@code. */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), -(code))

/* Sets the message, followed by the text of errno, and yields -errno. */
#define error_from_errno(error, ...) error_negative(error_format_errno(error, __VA_ARGS__))

static inline int error_negative(int code)
{
	return code < 0 ? code : -EIO;
}

/* Puts context in front of the message. */
void error_prefix(struct error *error, const char *format, ...) printf_like(2, 3);

/* Names the field at fault, both in the message and apart. Returns @code. */
int error_blame(struct error *error, int code, const char *field);

/* Sets the message, blames @field, and yields -@code. */
#define error_in(error, code, field, ...)                                                          \
	(error_format(error, __VA_ARGS__), error_blame(error, -(code), field))
