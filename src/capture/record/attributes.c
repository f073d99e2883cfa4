#include "capture/record/attributes.h"

#include <inttypes.h>

#include "capture/event_open.h"
#include "capture/heap/samples.h"
#include "capture/proc.h"
#include "capture/record/buffer_size.h"
#include "capture/record/registers.h"

enum { DEFAULT_FREQUENCY = 4000, DEFAULT_DWARF_STACK_BYTES = 8192, ARM64_LINK_REGISTER = 30 };

static const uint64_t counting_format =
	PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;

/* Flags of Linux 6.19, by their place among the attribute's bit fields, which older headers do not name. */
enum { ATTRIBUTE_DEFER_CALLCHAIN = 38, ATTRIBUTE_DEFER_OUTPUT = 39 };

static void attribute_set_flag(struct perf_event_attr *attribute, unsigned flag)
{
	uint8_t *flags =
		(uint8_t *)attribute + offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t);

	flags[flag / 8] |=
		(uint8_t)(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0x80 >> flag % 8 : 1 << flag % 8);
}

static bool is_on(enum event_switch own, bool otherwise)
{
	return own == EVENT_SWITCH_UNSET ? otherwise : own == EVENT_SWITCH_ON;
}

static struct error *set_frequency(const struct plan *plan, struct perf_event_attr *attribute,
				   uint64_t wanted)
{
	uint64_t most = (uint64_t)proc_kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);

	attribute->freq = 1;
	attribute->sample_freq = MINIMUM(wanted ?: DEFAULT_FREQUENCY, most);
	if (wanted <= most || wanted == FREQUENCY_MOST)
		return NULL;
	if (plan->options->strict_frequency)
		return error_create("%" PRIu64 " Hz is above kernel.perf_event_max_sample_rate, %" PRIu64,
				    wanted, most);
	notes_add(plan->notes,
		  "sampling at %" PRIu64 " Hz, not %" PRIu64 ": that is kernel.perf_event_max_sample_rate",
		  most, wanted);
	return NULL;
}

static struct error *decide_rate(const struct plan *plan, struct planned_event *event)
{
	const struct record_options *options = plan->options;
	const struct event_settings *own = &event->request->settings;
	struct perf_event_attr *attribute = &event->attribute;
	bool has_own_rate = own->period || own->frequency;
	uint64_t period = has_own_rate ? own->period : options->period;
	uint64_t frequency = has_own_rate ? own->frequency : options->frequency;
	bool fires_rarely =
		attribute->type == PERF_TYPE_TRACEPOINT || attribute->type == PERF_TYPE_BREAKPOINT;

	if (!period && !frequency)
		period = own->default_period;
	if (period > INT64_MAX)
		return error_usage("the period %" PRIu64 " is too large", period);
	if (event->role != ROLE_SAMPLED)
		attribute->sample_period = 1;
	else if (period || (fires_rarely && !frequency))
		attribute->sample_period = period ?: 1;
	else
		TRY(set_frequency(plan, attribute, frequency));
	if (event->role == ROLE_WAITS ||
	    is_on(options->with_period, attribute->freq || attribute->type == PERF_TYPE_TRACEPOINT))
		attribute->sample_type |= PERF_SAMPLE_PERIOD;
	if (options->no_samples && event->role == ROLE_SAMPLED)
		attribute->sample_period = 0;
	return NULL;
}

static void decide_fields(const struct plan *plan, struct planned_event *event)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attribute = &event->attribute;
	bool is_raw = options->with_raw || attribute->type == PERF_TYPE_TRACEPOINT;
	bool is_by_cpu = plan->target->is_system_wide || plan->target->has_cpu_list;
	bool has_time = is_on(options->with_time, !options->per_thread || is_by_cpu) || is_raw;
	const struct {
		bool is_wanted;
		uint64_t bits;
	} fields[] = {
		{ true, PERF_SAMPLE_IP | PERF_SAMPLE_TID },
		{ is_on(event->request->settings.time, has_time), PERF_SAMPLE_TIME },
		{ options->with_cpu || is_by_cpu, PERF_SAMPLE_CPU },
		{ is_raw, PERF_SAMPLE_RAW | PERF_SAMPLE_CPU },
		{ options->with_address, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC },
		{ options->with_data_source, PERF_SAMPLE_DATA_SRC },
		{ options->with_weight, PERF_SAMPLE_WEIGHT_STRUCT },
		{ options->with_physical_address, PERF_SAMPLE_PHYS_ADDR },
		{ options->with_data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE },
		{ options->with_code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE },
		{ options->with_transaction, PERF_SAMPLE_TRANSACTION },
		{ options->all_cgroups, PERF_SAMPLE_CGROUP },
		{ options->user_registers, PERF_SAMPLE_REGS_USER },
		{ options->interrupt_registers, PERF_SAMPLE_REGS_INTR },
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		attribute->sample_type |= fields[i].is_wanted ? fields[i].bits : 0;
	attribute->sample_regs_user = options->user_registers;
	attribute->sample_regs_intr = options->interrupt_registers;
}

static struct error *decide_branches(const struct plan *plan, struct planned_event *event)
{
	const char *own = event->request->settings.branch_type;
	uint64_t filter = event->role == ROLE_SAMPLED ? plan->options->branch_filter : 0;

	if (own)
		TRY(branch_filter_parse(own, &filter));
	if (event->call_graph.mode == CALL_GRAPH_LBR) {
		if (filter)
			return error_usage(
				"--call-graph lbr uses the branch records itself: leave out -b and -j");
		filter = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
			 PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS |
			 PERF_SAMPLE_BRANCH_HW_INDEX;
	}
	event->attribute.branch_sample_type = filter;
	event->attribute.sample_type |= filter ? PERF_SAMPLE_BRANCH_STACK : 0;
	return NULL;
}

static struct error *choose_call_graph(const struct plan *plan, struct planned_event *event)
{
	const struct event_settings *own = &event->request->settings;
	struct call_graph *call_graph = &event->call_graph;

	if (event->role != ROLE_TRACKING)
		*call_graph = plan->options->call_graph;
	if (own->call_graph)
		TRY(call_graph_parse(own->call_graph, call_graph));
	if (own->stack_size)
		TRY(stack_size_check(own->stack_size, &call_graph->stack_size));
	if (own->max_stack)
		call_graph->most_frames = (uint16_t)MINIMUM(own->max_stack, (uint64_t)UINT16_MAX);

	bool lacks_stacks = call_graph->mode == CALL_GRAPH_OFF;
	if ((lacks_stacks && own->max_stack) ||
	    (event->role == ROLE_WAITS && (lacks_stacks || call_graph->mode == CALL_GRAPH_LBR)))
		call_graph->mode = CALL_GRAPH_FRAME_POINTERS;
	/* From outside, the frame pointer cannot be seen. */
	if (event->role == ROLE_WAITS && !plan->samples_switches && registers_for_unwinding())
		*call_graph =
			(struct call_graph){ CALL_GRAPH_UNWIND, .most_frames = call_graph->most_frames };
	return NULL;
}

static struct error *ask_for_stack_copy(const struct plan *plan, struct planned_event *event)
{
	struct perf_event_attr *attribute = &event->attribute;
	bool unwinds = event->call_graph.mode == CALL_GRAPH_UNWIND;

	if (!registers_for_unwinding())
		return error_usage("stacks cannot be unwound on this architecture: use --call-graph fp");
	attribute->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attribute->sample_regs_user |= registers_for_unwinding();
	attribute->sample_stack_user = event->call_graph.stack_size ?:
					       unwinds		    ? buffer_size_affordable_stack(plan) :
								      DEFAULT_DWARF_STACK_BYTES;
	if (!unwinds) {
		/* As perf has them for this mode. */
		attribute->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	}
	return NULL;
}

static struct error *decide_call_graph(const struct plan *plan, struct planned_event *event)
{
	struct perf_event_attr *attribute = &event->attribute;

	TRY(choose_call_graph(plan, event));

	enum call_graph_mode mode = event->call_graph.mode;
	if (mode == CALL_GRAPH_OFF)
		return NULL;
	attribute->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attribute->sample_max_stack = event->call_graph.most_frames;
	attribute->exclude_callchain_user = plan->options->kernel_chains_only;
	attribute->exclude_callchain_kernel = plan->options->user_chains_only;
	if (mode != CALL_GRAPH_DWARF && mode != CALL_GRAPH_UNWIND) {
#ifdef __aarch64__
		/* A leaf function's caller is in no frame. */
		attribute->sample_type |= PERF_SAMPLE_REGS_USER;
		attribute->sample_regs_user |= UINT64_C(1) << ARM64_LINK_REGISTER;
#endif
		return NULL;
	}
	if (plan->options->kernel_chains_only)
		return error_usage(
			"a stack copy is for user call chains: --kernel-callchains needs --call-graph fp");
	return ask_for_stack_copy(plan, event);
}

static void decide_reading(const struct plan *plan, struct planned_event *event)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attribute = &event->attribute;
	const struct event_request *request = event->request;

	attribute->read_format = PERF_FORMAT_ID | READ_FORMAT_LOST;
	if (request->reads_in_samples || request->leader->reads_in_samples) {
		attribute->sample_type |= PERF_SAMPLE_READ;
		if (request->leader->group_size > 1) {
			attribute->read_format |= PERF_FORMAT_GROUP;
			attribute->inherit = 0;
		}
	}

	bool has_totals = !options->no_totals && event->role != ROLE_WAITS &&
			  !(attribute->sample_type & PERF_SAMPLE_READ);
	if (has_totals || options->thread_counts || options->with_running_time)
		attribute->read_format |= counting_format;
	attribute->inherit_stat = options->thread_counts;
}

/* All such events have one layout, with only the fields that can be made up. */
static void decide_stretch_fields(const struct plan *plan, struct planned_event *event)
{
	struct perf_event_attr *attribute = &event->attribute;
	const struct planned_event *waits = plan->stretch_events[STRETCH_BLOCKED];

	if (event != waits) {
		*attribute = waits->attribute;
		attribute->config = event->request->attribute.config;
		event->call_graph = waits->call_graph;
		return;
	}
	if (registers_first_argument() >= 0)
		attribute->sample_regs_user |= UINT64_C(1) << registers_first_argument();
	attribute->sample_regs_intr = 0;
	attribute->sample_type &=
		SAMPLE_FIXED_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP;
	attribute->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_STREAM_ID |
				  (attribute->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0);
}

static struct error *decide_sampling(const struct plan *plan, struct planned_event *event)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attribute = &event->attribute;

	attribute->sample_id_all = 1;
	attribute->wakeup_events = options->no_buffering;
	attribute->write_backward =
		event->role != ROLE_TRACKING && is_on(event->request->settings.overwrite, options->overwrite);
	TRY(decide_rate(plan, event));
	if (event->role == ROLE_WAKES) {
		attribute->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW;
		return NULL;
	}
	decide_fields(plan, event);
	TRY(decide_call_graph(plan, event));
	TRY(decide_branches(plan, event));
	decide_reading(plan, event);
	if (planned_event_is_stretch(event))
		decide_stretch_fields(plan, event);
	if (event->leader != event && event->leader->request->reads_in_samples) {
		attribute->freq = 0;
		attribute->sample_period = 0;
		attribute->write_backward = 0;
		attribute->sample_type |=
			event->leader->attribute.sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
		attribute->sample_regs_user = event->leader->attribute.sample_regs_user;
	}
	return NULL;
}

static void decide_counting(const struct plan *plan, struct planned_event *event)
{
	struct perf_event_attr *attribute = &event->attribute;

	attribute->read_format = counting_format;
	attribute->inherit &= event->role != ROLE_ANCHOR;
	attribute->inherit_stat = plan->has_final_counts && attribute->inherit && event->role != ROLE_WATCH;
	if (event->role == ROLE_WATCH) {
		attribute->mmap = 1;
		attribute->watermark = 1;
		attribute->wakeup_watermark = 1;
	}
}

static struct error *decide_event(const struct plan *plan, struct planned_event *event)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attribute = &event->attribute;
	bool leads = event->leader == event, measures = planned_event_measures(event);

	*attribute = event->request->attribute;
	attribute->disabled = leads;
	attribute->enable_on_exec =
		leads && plan->starts_at_exec && !(measures && options->delay_milliseconds);
	attribute->inherit = is_on(event->request->settings.inherit, plan->inherits);
	if (attribute->inherit && options->per_thread)
		return error_usage("%s: the kernel cannot follow new threads with --per-thread",
				   event->request->name);
	attribute->use_clockid = 1;
	attribute->clockid = plan->clock_id;
	if (event->request->wants_most_precise)
		attribute->precise_ip = 3;
	if ((event->role == ROLE_SAMPLED || event->role == ROLE_COUNTED) &&
	    (options->all_user || options->all_kernel)) {
		attribute->exclude_kernel = options->all_user;
		attribute->exclude_user = options->all_kernel;
	}
	if (event->role == ROLE_HEAP) {
		heap_event_decide(plan, event);
		return NULL;
	}
	if (planned_event_is_sampled(event))
		return error_prefix(decide_sampling(plan, event), "%s", event->request->name);
	decide_counting(plan, event);
	return NULL;
}

/* Of the event that reports tasks and mappings. */
static struct perf_event_attr *tracking_attribute(const struct plan *plan)
{
	struct perf_event_attr *attribute = &plan->events.items[0]->attribute;

	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->role == ROLE_TRACKING)
			attribute = &(*event)->attribute;
	return attribute;
}

static void decide_tracking(const struct plan *plan)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attribute = tracking_attribute(plan);
	bool has_data_addresses = false;

	VECTOR_FOR_EACH (event, &plan->events)
		has_data_addresses |= (*event)->attribute.sample_type & PERF_SAMPLE_ADDR &&
				      !planned_event_is_stretch(*event) && (*event)->role != ROLE_HEAP;
	attribute->mmap = attribute->mmap2 = attribute->comm = attribute->comm_exec = attribute->task = 1;
	attribute->mmap_data = is_on(options->data_mappings, has_data_addresses);
	attribute->build_id = !options->no_build_ids;
	attribute->ksymbol = 1;
	attribute->bpf_event = !options->no_bpf_events;
	attribute->context_switch = options->switch_events || options->off_cpu;
	attribute->namespaces = options->namespaces;
	attribute->cgroup = options->all_cgroups;
}

/* A reader must find a record's id before it knows the record's layout. */
static void decide_ids(const struct plan *plan)
{
	uint64_t first_layout = plan->events.items[0]->attribute.sample_type, field = 0;

	VECTOR_FOR_EACH (event, &plan->events) {
		uint64_t layout = (*event)->attribute.sample_type;

		if (!planned_event_is_stored(*event))
			continue;
		if (layout != first_layout || plan->options->with_identifier || plan->options->off_cpu)
			field = PERF_SAMPLE_IDENTIFIER;
		else if (!field && (event != plan->events.items || layout & PERF_SAMPLE_READ))
			field = PERF_SAMPLE_ID;
	}
	VECTOR_FOR_EACH (event, &plan->events)
		if (planned_event_is_sampled(*event))
			(*event)->attribute.sample_type |= field;
}

/* Unwinding and timing waits go through the records as they come, in order of time. */
static struct error *prepare_for_order(struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events)
		plan->needs_order |=
			(*event)->role == ROLE_WAITS || (*event)->call_graph.mode == CALL_GRAPH_UNWIND;
	if (!plan->needs_order)
		return NULL;

	size_t buffer_size = buffer_sizes_choose(plan).usual;
	VECTOR_FOR_EACH (event, &plan->events) {
		struct perf_event_attr *attribute = &(*event)->attribute;

		if (attribute->write_backward)
			return error_usage(
				"--call-graph unwind and --off-cpu need every record, which --overwrite "
				"discards; --call-graph dwarf works with it");
		if (!planned_event_is_sampled(*event))
			continue;
		attribute->sample_type |= PERF_SAMPLE_TIME;
		if ((*event)->call_graph.mode == CALL_GRAPH_UNWIND && !attribute->wakeup_events) {
			attribute->watermark = 1;
			attribute->wakeup_watermark = (uint32_t)(buffer_size / WAKEUPS_PER_RING_OF_STACKS);
		}
	}
	return NULL;
}

/* The stacks are the same either way, so a kernel that cannot defer them is no reason to fail. */
static void decide_deferring(const struct plan *plan)
{
	struct perf_event_attr trial = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = 1 };

	attribute_set_flag(&trial, ATTRIBUTE_DEFER_CALLCHAIN);
	VECTOR_FOR_EACH (event, &plan->events) {
		if (!(*event)->call_graph.is_deferred)
			continue;
		if (plan->needs_order || event_try(trial)) {
			notes_add(plan->notes, "stacks are walked at each sample, and not deferred: %s",
				  plan->needs_order ? "the recorder reads them as they come" :
						      "this kernel cannot");
			return;
		}
		attribute_set_flag(&(*event)->attribute, ATTRIBUTE_DEFER_CALLCHAIN);
		attribute_set_flag(tracking_attribute(plan), ATTRIBUTE_DEFER_OUTPUT);
	}
}

struct error *attributes_decide(struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events)
		TRY(decide_event(plan, *event));
	TRY(prepare_for_order(plan));
	decide_tracking(plan);
	decide_deferring(plan);
	decide_ids(plan);
	return NULL;
}
