/* A dlfilter that prints all that it is told. With an argument, it fails in the function of that name. */
#include <stdio.h>
#include <string.h>

#include "perf_dlfilter.h"

struct perf_dlfilter_fns perf_dlfilter_fns;

static int result_of(const char *function, void *context)
{
	int count;
	char **words = perf_dlfilter_fns.args(context, &count);

	return count && !strcmp(words[0], function) ? -5 : 0;
}

int start(void **data, void *context)
{
	*data = "data";
	printf("start %d\n", !perf_dlfilter_fns.resolve_ip(context));
	return result_of("start", context);
}

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *context)
{
	printf("early %s %llu %d\n", (char *)data, sample->period,
	       !!perf_dlfilter_fns.resolve_ip(context)->filtered);
	return sample->raw_size != 0;
}

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *context)
{
	const struct perf_dlfilter_al *place = perf_dlfilter_fns.resolve_ip(context);
	struct perf_dlfilter_al outer = { .size = sizeof(outer) };
	__u32 length = 0, line = 0;
	__u8 code[16];
	const __u8 *instruction = perf_dlfilter_fns.insn(context, &length);

	perf_dlfilter_fns.srcline(context, &line);
	perf_dlfilter_fns.resolve_address(context, sample->raw_callchain[sample->raw_callchain_nr - 1],
					  &outer);
	printf("%s %s %s+%u %s line %u size %u code %d:", sample->event, place->comm, place->sym,
	       place->symoff, outer.sym, line, perf_dlfilter_fns.attr(context)->size,
	       perf_dlfilter_fns.object_code(context, sample->ip, code, sizeof(code)) == sizeof(code) &&
		       length && !memcmp(code, instruction, length));
	return result_of("filter_event", context);
}

int stop(void *data, void *context)
{
	printf("stop\n");
	return result_of("stop", context);
}

const char *filter_description(const char **long_text)
{
	*long_text = "at length";
	return "prints everything";
}
