#include "output/script/trace_text.h"

#include "replay/kernel_names.h"
#include "tracefmt/print.h"

void trace_text_print(const struct script_style *style, const struct item *item, struct buffer *out)
{
	struct trace_printer printer = { &style->catalog, item_find_kernel_symbol, (void *)item,
					 style->options->short_trace };

	trace_print(&printer, style_of(style, item)->format, item->sample.raw, out);
}
