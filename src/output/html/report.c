#include "output/html/report.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "base/escape.h"
#include "base/parallel.h"
#include "output/html/stacks.h"

extern const char asset_page_html[], asset_page_css[], asset_elements_js[], asset_live_heap_js[],
	asset_names_js[], asset_model_js[], asset_overview_view_js[], asset_ranks_view_js[],
	asset_timeline_view_js[], asset_flame_view_js[], asset_functions_view_js[], asset_source_view_js[],
	asset_waits_view_js[], asset_page_js[];

/* Each comes after those that it imports. */
static const char *const modules[] = { asset_elements_js,    asset_names_js,	      asset_live_heap_js,
				       asset_model_js,	     asset_overview_view_js,  asset_timeline_view_js,
				       asset_flame_view_js,  asset_functions_view_js, asset_ranks_view_js,
				       asset_source_view_js, asset_waits_view_js,     asset_page_js };

/* Mail may break lines that are longer than 998 bytes. */
enum { BYTES_IN_A_LINE = 3 * 200 };
enum { PACKED_AT_ONCE = 1 << 20 };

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
		char *quartet = buffer_reserve(out, 4);

		for (size_t i = 0; i < 4; i++)
			quartet[i] = i <= count ? digits[group >> (18 - 6 * i) & 63] : '=';
		out->size += 4;
	}
}

/* Each part is deflated by itself, and ends on a whole byte. Together they are one zlib stream. */
struct packer {
	struct page_data data;
	struct packed_part {
		struct buffer bytes;
		uLong checksum, size; /* of its text */
	} parts[PAGE_DATA_PARTS];
};

static void pack_part(void *context, size_t index)
{
	struct packer *packer = context;
	struct packed_part *part = &packer->parts[index];
	AUTO_BUFFER text = { 0 };
	AUTO_FREE struct isal_zstream *stream = NEW(struct isal_zstream);
	AUTO_FREE uint8_t *room = allocate(ISAL_DEF_LVL2_DEFAULT);

	page_data_write(&packer->data, index, &text);
	isal_deflate_init(stream);
	stream->level = 2;
	stream->level_buf = room;
	stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
	stream->end_of_stream = index + 1 == PAGE_DATA_PARTS;
	stream->flush = stream->end_of_stream ? NO_FLUSH : SYNC_FLUSH;
	part->size = stream->avail_in = (uint32_t)text.size;
	part->checksum = adler32_z(1, stream->next_in = (uint8_t *)buffer_string(&text), text.size);
	do {
		stream->avail_out = PACKED_AT_ONCE;
		stream->next_out = (uint8_t *)buffer_reserve(&part->bytes, PACKED_AT_ONCE);
		isal_deflate(stream);
		part->bytes.size = stream->total_out;
	} while (!stream->avail_out);
}

static void add_data(const struct html_report *report, struct buffer *out)
{
	struct packer packer = { 0 };
	AUTO_BUFFER packed = { 0 };
	uLong checksum = 1;

	page_data_init(&packer.data, report);
	parallel_for(report->jobs, PAGE_DATA_PARTS, pack_part, &packer);
	page_data_deinit(&packer.data);
	buffer_add(&packed, "\x78\x01", 2);
	for (struct packed_part *part = packer.parts; part < packer.parts + PAGE_DATA_PARTS; part++) {
		buffer_add(&packed, part->bytes.data, part->bytes.size);
		buffer_deinit(&part->bytes);
		checksum = adler32_combine(checksum, part->checksum, (z_off_t)part->size);
	}
	buffer_add(&packed, &(uint32_t){ htobe32((uint32_t)checksum) }, sizeof(uint32_t));
	add_base64((const uint8_t *)packed.data, packed.size, out);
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

void html_report_write(const struct html_report *report, struct buffer *out)
{
	buffer_add_string(out, head);
	escape_xml(out, report->title, strlen(report->title));
	buffer_printf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n%s", asset_page_css,
		      asset_page_html);
	/* The script comes before the data, so that it can tell when a file was cut short. */
	buffer_add_string(out, "<script type=\"module\">\n");
	for (size_t i = 0; i < COUNT_OF(modules); i++)
		add_without_imports(modules[i], out);
	buffer_add_string(out, "</script>\n<script id=\"data\" type=\"application/octet-stream\">");
	add_data(report, out);
	buffer_add_string(out, "\n</script>\n</body>\n</html>\n");
}
