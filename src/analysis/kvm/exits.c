#include "analysis/kvm/exits.h"

#include <inttypes.h>

#include "base/clock.h"
#include "tracefmt/print.h"

enum { MMIO_READ = 1, MMIO_WRITE = 2, ARM_EXCEPTION_TRAP = 2 };

enum source_kind { SOURCE_NONE, SOURCE_ENTRY, SOURCE_EXIT, SOURCE_MMIO, SOURCE_PORT, SOURCE_KIND_COUNT };

/*
 * The two fields that tell one row from another. Reasons are named by the recorded kernel's own
 * tables, so that they are right for its vendor and its version.
 */
static const struct {
	const char *tracepoint, *detail, *variant;
	enum source_kind kind;
} layouts[] = {
	{ "kvm_entry", "vcpu_id", "", SOURCE_ENTRY },
	{ "kvm_exit", "exit_reason", "isa", SOURCE_EXIT }, /* x86 */
	{ "kvm_exit", "esr_ec", "ret", SOURCE_EXIT }, /* arm64 */
	{ "kvm_mmio", "gpa", "type", SOURCE_MMIO },
	{ "kvm_pio", "port", "rw", SOURCE_PORT },
};

struct exit_source {
	enum source_kind kind;
	const struct trace_format *format;
	const struct trace_field *detail, *variant;
};

struct row_key {
	uint64_t detail, variant;
	const char *name;
};

struct vcpu {
	int id;
	uint64_t start; /* of what is being handled, or 0 */
	const char *name; /* of its row; NULL while an exit may yet turn out to be an MMIO read */
	uint32_t losses_seen;
};

static struct exit_source describe(const struct trace_format *format)
{
	for (size_t i = 0; format && text_equal(format->system, "kvm") && i < COUNT_OF(layouts); i++) {
		struct exit_source source = { layouts[i].kind, format,
					      trace_format_field(format, layouts[i].detail),
					      trace_format_field(format, layouts[i].variant) };

		if (text_equal(format->name, layouts[i].tracepoint) &&
		    (source.detail || source.kind == SOURCE_ENTRY))
			return source;
	}
	return (struct exit_source){ SOURCE_NONE };
}

static void name_reason(const struct exits *exits, const struct exit_source *source, struct span raw,
			struct buffer *out)
{
	const struct trace_field *field = source->detail;

	/* On arm64, only a trap has an exception class. */
	if (source->variant && text_equal(source->variant->name, "ret") &&
	    trace_field_unsigned(source->variant, raw) != ARM_EXCEPTION_TRAP)
		field = source->variant;
	if (!trace_print_field_name(&(struct trace_printer){ exits->catalog }, source->format, field, raw,
				    out))
		buffer_printf(out, "0x%" PRIx64, trace_field_unsigned(field, raw));
}

static bool is_same_key(const void *value, const void *wanted)
{
	const struct row_key *a = value, *b = wanted;

	return a->detail == b->detail && a->variant == b->variant;
}

static const char *row_name(struct exits *exits, const struct exit_source *source, struct span raw)
{
	struct row_key key = { trace_field_unsigned(source->detail, raw),
			       trace_field_unsigned(source->variant, raw) };
	uint64_t hash = hash_combine(key.variant << 48, key.detail);
	const struct row_key *known = hash_table_find(&exits->rows_by_key, hash, is_same_key, &key);

	if (known)
		return known->name;

	AUTO_BUFFER name = { 0 };

	if (source->kind == SOURCE_EXIT)
		name_reason(exits, source, raw, &name);
	else if (source->kind == SOURCE_MMIO)
		buffer_printf(&name, "%#" PRIx64 ":%s", key.detail, key.variant == MMIO_WRITE ? "W" : "R");
	else
		buffer_printf(&name, "%#" PRIx64 ":%s", key.detail, key.variant ? "POUT" : "PIN");
	key.name = string_pool_add_string(&exits->names, buffer_string(&name));
	hash_table_add(&exits->rows_by_key, hash, copy_bytes(&key, sizeof(key)));
	VECTOR_RESIZE(&exits->rows, exits->names.strings.count);
	exits->rows.items[pooled_number(key.name)].name = key.name;
	return key.name;
}

static struct vcpu *vcpu_of(struct exits *exits, const struct item *item)
{
	struct vcpu *vcpu = hash_table_get(&exits->vcpus, (uint32_t)item->sample.tid);

	if (!vcpu) {
		vcpu = NEW(struct vcpu);
		vcpu->id = ANY_VCPU;
		hash_table_add(&exits->vcpus, (uint32_t)item->sample.tid, vcpu);
	}
	if (vcpu->losses_seen != exits->losses)
		*vcpu = (struct vcpu){ vcpu->id, .losses_seen = exits->losses };
	return vcpu;
}

static bool is_halt(const char *name)
{
	return strcasecmp(name, "hlt") == 0 || text_equal(name, "WFx");
}

static void finish(struct exits *exits, struct vcpu *vcpu, const struct sample *sample)
{
	const struct exit_options *options = exits->options;
	uint64_t start = vcpu->start, time = sample->time - start;

	vcpu->start = 0;
	if (!start || !vcpu->name || sample->time < start ||
	    (options->vcpu != ANY_VCPU && options->vcpu != vcpu->id))
		return;
	spread_add(&exits->rows.items[pooled_number(vcpu->name)].times, time);
	if (options->long_microseconds && time / NANOSECONDS_PER_MICROSECOND > options->long_microseconds &&
	    !is_halt(vcpu->name))
		buffer_printf(&exits->long_exits,
			      "%" PRIu64 " VM %d, vcpu %d: %s event took %" PRIu64 "usec\n", sample->time,
			      sample->pid, vcpu->id, vcpu->name,
			      (uint64_t)(time / NANOSECONDS_PER_MICROSECOND));
}

/* A write is handled from its event to the next entry, a read from the exit to its event. */
static void take_mmio(struct exits *exits, struct vcpu *vcpu, const struct exit_source *source,
		      const struct sample *sample)
{
	uint64_t type = trace_field_unsigned(source->variant, sample->raw);

	if (type != MMIO_READ && type != MMIO_WRITE)
		return;
	vcpu->name = row_name(exits, source, sample->raw);
	if (type == MMIO_WRITE)
		vcpu->start = sample->time;
	else
		finish(exits, vcpu, sample);
}

static struct error *take_item(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct exits *exits = context;
	const struct exit_options *options = exits->options;
	const struct sample *sample = &item->sample;

	if (!item_is_sample(item)) {
		exits->losses++;
		return NULL;
	}

	const struct exit_source *source = &exits->sources[item->event->index];

	if (!source->kind ||
	    (options->pids.count && !number_ranges_contain(&options->pids, (uint32_t)sample->pid)))
		return NULL;

	struct vcpu *vcpu = vcpu_of(exits, item);

	if (source->kind == SOURCE_ENTRY) {
		if (source->detail)
			vcpu->id = (int)trace_field_integer(source->detail, sample->raw);
		finish(exits, vcpu, sample);
	} else if (source->kind == SOURCE_MMIO && options->grouping == EXITS_BY_ADDRESS) {
		take_mmio(exits, vcpu, source, sample);
	} else if (source->kind == (options->grouping == EXITS_BY_PORT ? SOURCE_PORT : SOURCE_EXIT)) {
		vcpu->start = sample->time;
		vcpu->name =
			options->grouping == EXITS_BY_ADDRESS ? NULL : row_name(exits, source, sample->raw);
	}
	return NULL;
}

struct error *exits_init(struct exits *exits, const struct exit_options *options,
			 const struct recording *recording, const struct trace_catalog *catalog)
{
	const struct exit_source *found[SOURCE_KIND_COUNT] = { 0 };

	*exits = (struct exits){ options, .catalog = catalog,
				 .sources = NEW_ARRAY(struct exit_source, recording->events.count) };
	VECTOR_FOR_EACH (event, &recording->events) {
		struct exit_source *source = &exits->sources[(*event)->index];

		if (event_has(*event, PERF_SAMPLE_RAW) && event_has(*event, PERF_SAMPLE_TIME))
			*source = describe(trace_catalog_format_of(catalog, *event));
		found[source->kind] = source;
	}
	if (!found[SOURCE_ENTRY] || !found[SOURCE_EXIT])
		return error_create(
			"%s has no kvm:kvm_entry and kvm:kvm_exit of x86 or arm64; record them with "
			"'brisk kvm stat record'",
			recording->name);
	if (options->grouping == EXITS_BY_ADDRESS && !found[SOURCE_MMIO])
		return error_create("%s has no kvm:kvm_mmio; record it with 'brisk kvm stat record'",
				    recording->name);
	if (options->grouping == EXITS_BY_PORT && !found[SOURCE_PORT])
		return error_create("%s has no kvm:kvm_pio; only x86 has I/O ports", recording->name);
	if (options->vcpu != ANY_VCPU && !found[SOURCE_ENTRY]->detail)
		return error_create("%s does not say which virtual CPU exits; leave out --vcpu",
				    recording->name);
	return NULL;
}

void exits_deinit(struct exits *exits)
{
	free(exits->sources);
	hash_table_deinit_freeing(&exits->vcpus);
	hash_table_deinit_freeing(&exits->rows_by_key);
	string_pool_deinit(&exits->names);
	VECTOR_DEINIT(&exits->rows);
	buffer_deinit(&exits->long_exits);
}

struct consumer exits_consumer(struct exits *exits)
{
	return (struct consumer){ exits, .record_types = { [PERF_RECORD_LOST] = true }, .commit = take_item };
}

static int compare_by_count(const void *left, const void *right)
{
	const struct exit_row *a = left, *b = right;

	return a->times.count != b->times.count ? COMPARE(b->times.count, a->times.count) :
						  strcmp(a->name, b->name);
}

static int compare_by_time(const void *left, const void *right)
{
	const struct exit_row *a = left, *b = right;

	return a->times.mean != b->times.mean ? COMPARE(b->times.mean, a->times.mean) :
						compare_by_count(left, right);
}

struct exit_rows exits_take_rows(struct exits *exits)
{
	struct exit_rows taken = { 0 };

	VECTOR_FOR_EACH (row, &exits->rows) {
		if (row->times.count)
			VECTOR_PUSH(&taken, *row);
		row->times = (struct spread){ 0 };
	}
	VECTOR_SORT(&taken, exits->options->sorts_by_time ? compare_by_time : compare_by_count);
	return taken;
}
