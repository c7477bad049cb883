/* The page at "/", and the files that it loads. */
#include "exporters/api.h"

#include <string.h>

#include "common/file.h"
#include "exporters/reply.h"

/* No script runs but those served here, and nothing is loaded from anywhere else. */
#define POLICY                                                                                     \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "            \
	"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "             \
	"require-trusted-types-for 'script'"

#define LARGEST_LIBRARY (4 * MIB)

/* Our own files are part of the program, so that they always match its API. */
/* clang-format off */
#define FILES(X) \
	X(index, html) X(style, css) X(api, js) X(cells, js) X(charts, js) X(curves, js) \
	X(dom, js) X(fleet, js) X(format, js) X(headline, js) X(history, js) X(incident, js) \
	X(json, js) X(main, js) X(now, js) X(patch, js) X(plot, js) X(regressions, js) \
	X(result, js) X(series, js) X(storage, js) X(sweeps, js) X(tables, js) X(tiers, js) \
	X(time, js) X(timeline, js) X(trend, js) X(trouble, js) X(variation, js)

#define EMBED(stem, ending) EMBED_AS(stem, "exporters/web/" #stem "." #ending)
#define EMBED_AS(stem, file) \
	__asm__(".pushsection .rodata\n" \
		"web_" #stem ": .incbin \"" file "\"\n" \
		".byte 0\n" \
		".popsection"); \
	extern const char web_##stem[] __attribute__((visibility("hidden")));

#define ENTRY(stem, ending) { #stem "." #ending, TYPE_##ending, web_##stem },
/* clang-format on */

#define TYPE_html "text/html; charset=utf-8"
#define TYPE_css "text/css; charset=utf-8"
#define TYPE_js "text/javascript; charset=utf-8"

FILES(EMBED)

static const struct {
	const char *name, *type, *content;
} files[] = { FILES(ENTRY) };

static void send_content(struct http_request *request, const char *type, const char *content)
{
	struct text body = { 0 };

	text_add(&body, content);
	reply_text(request, (struct reply){ MHD_HTTP_OK, type, "Content-Security-Policy", POLICY },
		   &body);
}

void web_get_page(struct http_request *request)
{
	send_content(request, TYPE_html, web_index);
}

#ifdef BUNDLED_CHART_JS
EMBED_AS(chart, BUNDLED_CHART_JS)

static void send_chart_library(struct http_request *request)
{
	send_content(request, TYPE_js, web_chart);
}
#else
/* The chart library is the distribution's. Without it the page says so, and shows its tables. */
static void send_chart_library(struct http_request *request)
{
	auto_text struct text library = { 0 };
	struct error absent;

	send_content(request, TYPE_js,
		     file_read(CHART_JS, LARGEST_LIBRARY, &library, &absent) < 0 ? ""
										 : library.data);
}
#endif

void web_get_file(struct http_request *request)
{
	const char *name = strrchr(request->path, '/') + 1;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!strcmp(name, files[i].name)) {
			send_content(request, files[i].type, files[i].content);
			return;
		}
	}
	if (!strcmp(name, "chart.js"))
		send_chart_library(request);
	else
		reply_refusal(request, MHD_HTTP_NOT_FOUND, NULL, "the page has no file '%.64s'",
			      name);
}
