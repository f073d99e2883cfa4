#include "output/script/trace_text.h"

#include "replay/resolver.h"
#include "tracefmt/print.h"

static const char *find_kernel_symbol(void *context, uint64_t address, uint64_t *offset)
{
	const struct item *item = context;
	const struct frame *frame =
		resolver_frame(item->resolver, item->thread, address, PERF_RECORD_MISC_KERNEL);

	if (frame->symbol)
		*offset = frame->offset - frame->symbol->start;
	return frame->name;
}

void trace_text_print(const struct script_style *style, const struct item *item, struct buffer *out)
{
	struct trace_printer printer = { &style->catalog, find_kernel_symbol, (void *)item,
					 style->options->short_trace };

	trace_print(&printer, style_of(style, item)->format, item->sample.raw, out);
}
