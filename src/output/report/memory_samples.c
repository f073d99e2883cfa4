#include "output/report/memory_samples.h"

#include "base/escape.h"
#include "perfdata/data_source.h"

struct error *memory_sample_list_begin(const struct memory_sample_list *list)
{
	AUTO_BUFFER out = { 0 };

	buffer_printf(&out, "# PID, TID, IP, ADDR, %s%sLOCAL WEIGHT, DSRC, SYMBOL\n",
		      list->shows_physical_address ? "PHYS ADDR, " : "",
		      list->shows_page_size ? "DATA PAGE SIZE, " : "");
	return sink_flush(list->sink, &out);
}

static void add_hex(struct buffer *out, uint64_t value, int digits, const char *separator)
{
	buffer_add_string(out, "0x");
	buffer_add_hex_zero_padded(out, value, digits);
	buffer_add_string(out, separator);
}

static void add_decimal(struct buffer *out, int64_t value, const char *separator)
{
	buffer_add_signed(out, value, 0);
	buffer_add_string(out, separator);
}

static void add_name(struct buffer *out, const char *name, char end)
{
	escape_terminal(out, name ? name : "???", strlen(name ? name : "???"));
	buffer_add_char(out, end);
}

static struct error *work(void *context, struct item *item, struct buffer *out)
{
	const struct memory_sample_list *list = context;
	const struct sample *sample = &item->sample;
	const struct frame *location = item->location;

	if (list->drops_unnamed && !location->name)
		return NULL;
	add_decimal(out, sample->pid, list->separator);
	add_decimal(out, sample->tid, list->separator);
	add_hex(out, sample->ip, 1, list->separator);
	add_hex(out, sample->address, 1, list->separator);
	if (list->shows_physical_address)
		add_hex(out, sample->physical_address, 16, list->separator);
	if (list->shows_page_size) {
		page_size_describe(out, sample->data_page_size);
		buffer_add_string(out, list->separator);
	}
	buffer_add_unsigned(out, sample->weight, 0);
	buffer_add_string(out, list->separator);
	add_hex(out, sample->data_source, 1, list->separator);
	add_name(out, location->binary ? binary_name(location->binary) : NULL, ':');
	add_name(out, location->name, '\n');
	return NULL;
}

static struct error *commit_output(void *context, struct buffer *output)
{
	return sink_flush(((struct memory_sample_list *)context)->sink, output);
}

struct consumer memory_sample_list_consumer(struct memory_sample_list *list)
{
	return (struct consumer){
		.context = list,
		.needs = NEED_LOCATION | NEED_SYMBOLS,
		.work = work,
		.commit_output = commit_output,
	};
}
