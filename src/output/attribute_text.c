#include "output/attribute_text.h"

#include <inttypes.h>

#include "perfdata/format.h"

struct bit_name {
	uint64_t bit;
	const char *name;
};

enum form { DECIMAL, HEX, SIGNED, SAMPLE_BITS, READ_BITS, BRANCH_BITS };

struct attribute_field {
	const char *name;
	uint64_t value;
	enum form form;
};

/* clang-format off */
#define SAMPLE(name) { PERF_SAMPLE_##name, #name }
#define READ(name) { PERF_FORMAT_##name, #name }
#define BRANCH(name) { PERF_SAMPLE_BRANCH_##name, #name }

/* In the order in which perf prints them. */
static const struct bit_name sample_bits[] = {
	SAMPLE(IP), SAMPLE(TID), SAMPLE(TIME), SAMPLE(ADDR), SAMPLE(READ), SAMPLE(CALLCHAIN), SAMPLE(ID),
	SAMPLE(CPU), SAMPLE(PERIOD), SAMPLE(STREAM_ID), SAMPLE(RAW), SAMPLE(BRANCH_STACK), SAMPLE(REGS_USER),
	SAMPLE(STACK_USER), SAMPLE(IDENTIFIER), SAMPLE(REGS_INTR), SAMPLE(DATA_SRC), SAMPLE(WEIGHT),
	SAMPLE(PHYS_ADDR), SAMPLE(AUX), SAMPLE(CGROUP), SAMPLE(DATA_PAGE_SIZE), SAMPLE(CODE_PAGE_SIZE),
	SAMPLE(WEIGHT_STRUCT), SAMPLE(TRANSACTION), { 0 },
};

static const struct bit_name read_bits[] = {
	READ(TOTAL_TIME_ENABLED), READ(TOTAL_TIME_RUNNING), READ(ID), READ(GROUP), { READ_FORMAT_LOST, "LOST" },
	{ 0 },
};

static const struct bit_name branch_bits[] = {
	BRANCH(USER), BRANCH(KERNEL), BRANCH(HV), BRANCH(ANY), BRANCH(ANY_CALL), BRANCH(ANY_RETURN),
	BRANCH(IND_CALL), BRANCH(ABORT_TX), BRANCH(IN_TX), BRANCH(NO_TX), BRANCH(COND), BRANCH(CALL_STACK),
	BRANCH(IND_JUMP), BRANCH(CALL), BRANCH(NO_FLAGS), BRANCH(NO_CYCLES), BRANCH(TYPE_SAVE), BRANCH(HW_INDEX),
	{ 1 << 18, "PRIV_SAVE" }, { BRANCH_SAMPLE_COUNTERS, "COUNTERS" }, { 0 },
};
/* clang-format on */

static void add_bits(uint64_t value, const struct bit_name *names, struct buffer *out)
{
	for (const char *separator = ""; names->name; names++) {
		if (value & names->bit) {
			buffer_printf(out, "%s%s", separator, names->name);
			separator = "|";
		}
	}
}

static void add_field(const struct attribute_field *field, const char *link, struct buffer *out)
{
	buffer_printf(out, ", %s%s", field->name, link);
	if (field->form == DECIMAL)
		buffer_add_unsigned(out, field->value, 0);
	else if (field->form == HEX)
		buffer_printf(out, "%#" PRIx64, field->value);
	else if (field->form == SIGNED)
		buffer_add_signed(out, (int64_t)field->value, 0);
	else
		add_bits(field->value,
			 field->form == SAMPLE_BITS ? sample_bits :
			 field->form == READ_BITS   ? read_bits :
						      branch_bits,
			 out);
}

#define AS(member, form)                                   \
	{                                                  \
#member, (uint64_t)attribute->member, form \
	}
#define PLAIN(member) AS(member, DECIMAL)

void attribute_text_print(const struct perf_event_attr *attribute, const char *link, struct buffer *out)
{
	/* clang-format off */
	const struct attribute_field fields[] = {
		PLAIN(type), PLAIN(size), AS(config, HEX),
		{ "{ sample_period, sample_freq }", attribute->sample_period },
		AS(sample_type, SAMPLE_BITS), AS(read_format, READ_BITS),
		PLAIN(disabled), PLAIN(inherit), PLAIN(pinned), PLAIN(exclusive), PLAIN(exclude_user),
		PLAIN(exclude_kernel), PLAIN(exclude_hv), PLAIN(exclude_idle), PLAIN(mmap), PLAIN(comm),
		PLAIN(freq), PLAIN(inherit_stat), PLAIN(enable_on_exec), PLAIN(task), PLAIN(watermark),
		PLAIN(precise_ip), PLAIN(mmap_data), PLAIN(sample_id_all), PLAIN(exclude_host),
		PLAIN(exclude_guest), PLAIN(exclude_callchain_kernel), PLAIN(exclude_callchain_user),
		PLAIN(mmap2), PLAIN(comm_exec), PLAIN(use_clockid), PLAIN(context_switch),
		PLAIN(write_backward), PLAIN(namespaces), PLAIN(ksymbol), PLAIN(bpf_event), PLAIN(aux_output),
		PLAIN(cgroup), PLAIN(text_poke), PLAIN(build_id), PLAIN(inherit_thread),
		PLAIN(remove_on_exec), PLAIN(sigtrap),
		{ "{ wakeup_events, wakeup_watermark }", attribute->wakeup_events },
		PLAIN(bp_type),
		{ "{ bp_addr, config1 }", attribute->config1, HEX },
		{ "{ bp_len, config2 }", attribute->config2, HEX },
		AS(branch_sample_type, BRANCH_BITS), AS(sample_regs_user, HEX), PLAIN(sample_stack_user),
		AS(clockid, SIGNED), AS(sample_regs_intr, HEX), PLAIN(aux_watermark), PLAIN(sample_max_stack),
		PLAIN(aux_sample_size), PLAIN(sig_data),
	};
	/* clang-format on */

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i].value)
			add_field(&fields[i], link, out);
}
