#include "common/tokens.h"

#include <ctype.h>
#include <string.h>

#include "common/encoding.h"

#define LARGEST_FILE (16 * KIB)

static bool fits_a_header(const char *token)
{
	while (isgraph((uint8_t)*token))
		token++;
	return !*token;
}

int tokens_read(const char *file, struct names *tokens, struct error *error)
{
	auto_text struct text content = { 0 };
	unsigned int line = 1;

	if (file_read(file, LARGEST_FILE, &content, error) < 0)
		return -EIO;
	if (encoding_normalise(&content, error) < 0)
		return error_set(error, EINVAL, "%.200s is not text", file);
	for (char *rest = content.data; rest; line++) {
		const char *token = text_unquote(strsep(&rest, "\n"));

		if (!*token || *token == '#')
			continue;
		if (!fits_a_header(token))
			return error_set(error, EINVAL,
					 "%.200s:%u: a token is one word of printable ASCII", file,
					 line);
		names_add(tokens, token);
	}
	return tokens->count ? 0 : error_set(error, EINVAL, "%.200s holds no token", file);
}
