#include "output/html/report.h"

#include <zlib.h>

#include "output/html/data.h"
#include "output/html/overview.h"
#include "output/html/stacks.h"

extern const char asset_page_html[], asset_page_css[], asset_elements_js[], asset_model_js[],
	asset_overview_view_js[], asset_ranks_view_js[], asset_timeline_view_js[], asset_flame_view_js[],
	asset_functions_view_js[], asset_source_view_js[], asset_page_js[];

/* Each comes after those that it imports. */
static const char *const modules[] = { asset_elements_js,      asset_model_js,	     asset_overview_view_js,
				       asset_timeline_view_js, asset_flame_view_js,  asset_functions_view_js,
				       asset_ranks_view_js,    asset_source_view_js, asset_page_js };

/* Higher levels take several times as long over columns of small numbers, for little gain. */
enum { DEFLATE_LEVEL = 4 };

/* Mail may break lines that are longer than 998 bytes. */
enum { BYTES_IN_A_LINE = 3 * 200 };

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>";

static void add_base64(const uint8_t *bytes, size_t size, struct buffer *out)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MINIMUM(size - at, (size_t)3);
		uint32_t group = 0;

		if (at % BYTES_IN_A_LINE == 0)
			buffer_add_char(out, '\n');
		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			buffer_add_char(out, digits[group >> (18 - 6 * i) & 63]);
		buffer_add_repeated(out, '=', 3 - count);
	}
}

static struct error *add_data(const struct html_report *report, struct buffer *out)
{
	AUTO_BUFFER json = { 0 };
	AUTO_BUFFER packed = { 0 };

	data_open(&json, NULL, '{');
	overview_write(report, &(struct json){ &json });
	buffer_add_char(&json, ',');
	stacks_write(report, &json);
	json.data[json.size - 1] = '}';

	uLongf size = compressBound(json.size);
	Bytef *bytes = (Bytef *)buffer_reserve(&packed, size);
	int status = compress2(bytes, &size, (const Bytef *)json.data, json.size, DEFLATE_LEVEL);

	if (status != Z_OK)
		return error_create("cannot compress the report: %s", zError(status));
	add_base64(bytes, size, out);
	return NULL;
}

/* The modules become one, so they share their top-level names, and an import must take one line. */
static void add_without_imports(const char *module, struct buffer *out)
{
	while (*module) {
		size_t length = strcspn(module, "\n");

		length += module[length] == '\n';
		if (!text_starts_with(module, "import "))
			buffer_add(out, module, length);
		module += length;
	}
}

struct error *html_report_write(const struct html_report *report, struct buffer *out)
{
	buffer_add_string(out, head);
	escape_xml(out, report->title, strlen(report->title));
	buffer_printf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n%s", asset_page_css,
		      asset_page_html);
	buffer_add_string(out, "<script id=\"data\" type=\"application/octet-stream\">");
	TRY(add_data(report, out));
	buffer_add_string(out, "\n</script>\n<script type=\"module\">\n");
	for (size_t i = 0; i < COUNT_OF(modules); i++)
		add_without_imports(modules[i], out);
	buffer_add_string(out, "</script>\n</body>\n</html>\n");
	return NULL;
}
