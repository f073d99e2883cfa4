#include "perfdata/spare_chain.h"

#include "perfdata/write/records.h"

void spare_chain_put_sample(const struct event *event, const struct record *record, struct buffer *out)
{
	struct sample sample;

	if (error_discard(sample_decode(event, record, &sample)) ||
	    sample_user_part(&sample) == sample.callchain_count) {
		buffer_add(out, record, record->size);
		return;
	}
	uint32_t kernel_count = sample_user_part(&sample),
		 user_count = sample.callchain_count - kernel_count - 1;
	const uint8_t *length = (const uint8_t *)(sample.callchain - 1);
	const uint8_t *rest = (const uint8_t *)(sample.callchain + sample.callchain_count);
	size_t start = record_begin(out, record->type, record->misc);

	buffer_add(out, record->body, (size_t)(length - record->body));
	put_u64(out, kernel_count);
	buffer_add(out, sample.callchain, kernel_count * sizeof(uint64_t));
	buffer_add(out, rest, (size_t)(record->body + record_body_size(record) - rest));
	/* The last word takes the place of the marker, so the record never grows. */
	if (user_count > 1) {
		buffer_add(out, sample.callchain + kernel_count + 1, user_count * sizeof(uint64_t));
		put_u64(out, SPARE_CHAIN_MAGIC | user_count);
	}
	record_end(out, start);
}
