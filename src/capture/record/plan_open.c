#include <errno.h>

#include "capture/record/core_kinds.h"
#include "capture/record/plan.h"

struct opening {
	struct plan *plan;
	struct event_opener opener;
	struct target everywhere; /* the target's threads, on every CPU */
};

static struct error *open_as_planned(struct opening *opening, struct planned_event *event)
{
	const struct plan *plan = opening->plan;
	const struct event_request *request = event->request;
	const struct cpu_list *candidates =
		event->role == ROLE_WATCH ? &plan->target->usual_cpus : &plan->online_cpus;
	struct cpu_list cpus = { 0 };

	VECTOR_FOR_EACH (cpu, candidates)
		if (request_covers_cpu(request, *cpu))
			VECTOR_PUSH(&cpus, *cpu);

	struct open_request wanted = {
		.name = request->name,
		.attribute = &event->attribute,
		.precision = !request->wants_most_precise ? PRECISION_AS_GIVEN :
			     plan->has_default_event	  ? PRECISION_IF_FREE :
							    PRECISION_HIGHEST,
		.insists_on_host = request->has_guest_or_host,
		.cpus = &cpus,
		.is_per_cpu_only = request->pmu && request->pmu->is_uncore,
		.cgroup = event->cgroup,
		.filter = request->filter,
		.leader = event->leader == event ? NULL : &event->leader->opened,
	};
	/* A process may map its code on a CPU where it is not sampled. */
	opening->opener.target = planned_event_measures(event) ? plan->target : &opening->everywhere;
	opening->opener.threads_on_any_cpu = plan_opens_on_any_cpu(plan, event);

	struct error *error = event_open(&opening->opener, &wanted, &event->opened);
	VECTOR_DEINIT(&cpus);
	return error;
}

static bool fall_back_to_clock(struct plan *plan, struct planned_event *event, const struct error *error)
{
	struct perf_event_attr *attribute = &event->attribute;
	struct event_request *request = event->request;

	if (event->role != ROLE_SAMPLED || !event_error_is_unsupported(error) ||
	    attribute->type != PERF_TYPE_HARDWARE || attribute->config != PERF_COUNT_HW_CPU_CYCLES ||
	    attribute->branch_sample_type)
		return false;
	if (!plan->has_default_event)
		notes_add(plan->notes, "this machine cannot sample cycles, so cpu-clock takes their place");

	AUTO_FREE char *name = request->name;
	request->name = format_string("cpu-clock%s", name + strcspn(name, ":"));
	attribute->type = PERF_TYPE_SOFTWARE;
	attribute->config = PERF_COUNT_SW_CPU_CLOCK;
	attribute->precise_ip = 0;
	return true;
}

/* Changes what the refusal may have been about. Returns whether to try again. */
static bool give_way(struct plan *plan, struct planned_event *event, const struct error *error)
{
	struct perf_event_attr *attribute = &event->attribute;

	if (fall_back_to_clock(plan, event, error))
		return true;
	if (error->system_code != EINVAL && error->system_code != EOPNOTSUPP)
		return false;
	if (attribute->sample_type & PERF_SAMPLE_WEIGHT_STRUCT) { /* before Linux 5.12 */
		VECTOR_FOR_EACH (other, &plan->events)
			if (!(*other)->opened.descriptors.count &&
			    (*other)->attribute.sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
				(*other)->attribute.sample_type ^=
					PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
		return true;
	}
	if (event->leader != event && event->request->has_weak_group &&
	    !event->leader->request->reads_in_samples) {
		attribute->disabled = 1;
		attribute->enable_on_exec = event->leader->attribute.enable_on_exec;
		event->leader = event;
		return true;
	}
	return false;
}

/* Makes it count what its original samples. Returns false if it is of no use, or would take a counter of the PMU. */
static bool prepare_twin(struct planned_event *twin)
{
	const struct perf_event_attr *original = &twin->original->attribute;
	struct perf_event_attr *attribute = &twin->attribute;

	attribute->type = original->type;
	attribute->config = original->config;
	attribute->exclude_user = original->exclude_user;
	attribute->exclude_kernel = original->exclude_kernel;
	attribute->exclude_hv = original->exclude_hv;
	attribute->sample_period = attribute->freq = attribute->precise_ip = 0;
	return original->inherit &&
	       (original->type == PERF_TYPE_SOFTWARE || original->type == PERF_TYPE_TRACEPOINT);
}

static struct error *open_event(struct opening *opening, struct planned_event *event)
{
	struct error *error;

	if (event->role == ROLE_TWIN && !prepare_twin(event))
		return NULL;
	if (event->role == ROLE_MADE || event->role == ROLE_HEAP ||
	    (event->role == ROLE_WAITS && !opening->plan->samples_switches))
		return NULL;
	while ((error = open_as_planned(opening, event)) && give_way(opening->plan, event, error))
		error_discard(error);
	if (error && event->role == ROLE_WAKES) {
		opening->plan->wakes = NULL;
		error_discard(error);
		return NULL;
	}
	if (error && error->system_code == EINVAL && event->attribute.inherit &&
	    event->attribute.sample_type & PERF_SAMPLE_READ)
		return error_append(error, "; before Linux 6.12, :S needs --no-inherit");
	if (!error && event->opened.is_narrowed_to_user)
		event_request_restrict_to_user(event->request);
	return error;
}

static struct perf_event_attr attribute_to_store(const struct plan *plan, const struct planned_event *event)
{
	struct perf_event_attr attribute = event->attribute;

	/* The copy's size stays: see event_was_unwound. */
	if (event->call_graph.mode == CALL_GRAPH_UNWIND) {
		attribute.sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
		if (!plan->options->user_registers || event->role == ROLE_HEAP) {
			attribute.sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
			attribute.sample_regs_user = 0;
		}
	}
	/* The user part of each chain is stored as a spare chain. */
	attribute.exclude_callchain_user |= event->call_graph.mode == CALL_GRAPH_DWARF;
	if (event->role == ROLE_WAITS)
		attribute.config = PERF_COUNT_SW_BPF_OUTPUT;
	attribute.context_switch &= plan->options->switch_events;
	return attribute;
}

static void describe_for_file(struct plan *plan, struct planned_event *event)
{
	const struct event_request *request = event->request;
	struct perf_event_attr attribute = attribute_to_store(plan, event);
	struct event *stored = event_create(&attribute, sizeof(attribute), (unsigned)plan->stored.count);

	stored->name = copy_string(request->name);
	stored->scale = request->scale;
	stored->unit = request->unit && *request->unit ? copy_string(request->unit) : NULL;
	stored->group_name = request->group_name ? copy_string(request->group_name) : NULL;
	/* The file's groups are runs of events, which a member that was opened alone interrupts. */
	if (event->leader != event && VECTOR_LAST(&plan->stored)->leader == event->leader->stored) {
		stored->leader = event->leader->stored;
		stored->leader->group_size++;
	}
	VECTOR_FOR_EACH (opened, &event->opened.descriptors)
		VECTOR_PUSH(&stored->ids, opened->id);
	/* The kernel counts its ids up from 1. */
	if (!stored->ids.count && (planned_event_is_stretch(event) || event->role == ROLE_HEAP)) {
		VECTOR_PUSH(&stored->ids, UINT64_C(1) << 48 | stored->index);
		hash_table_put(&plan->by_id, stored->ids.items[0], event);
	}
	event->stored = stored;
	VECTOR_PUSH(&plan->stored, stored);
}

static struct error *open_all(void *context)
{
	struct opening *opening = context;

	opening->everywhere.threads = opening->plan->target->threads;
	VECTOR_FOR_EACH (event, &opening->plan->events)
		TRY(open_event(opening, *event));
	return NULL;
}

static void close_all(void *context)
{
	const struct plan *plan = ((struct opening *)context)->plan;

	for (size_t i = plan->events.count; i-- > 0;)
		opened_event_close(&plan->events.items[i]->opened);
}

static void describe_all(struct plan *plan)
{
	VECTOR_FOR_EACH (slot, &plan->events) {
		struct planned_event *event = *slot;

		event->written = event_create(&event->attribute, sizeof(event->attribute),
					      (unsigned)(slot - plan->events.items));
		VECTOR_FOR_EACH (opened, &event->opened.descriptors)
			hash_table_put(&plan->by_id, opened->id, event);
		if (planned_event_is_stored(event))
			describe_for_file(plan, event);
	}
}

struct error *plan_open(struct plan *plan, struct target *target)
{
	struct opening opening = { .plan = plan, .opener.notes = plan->notes, .everywhere = *plan->target };

	opening.everywhere.cpus = plan->online_cpus;
	opening.everywhere.has_cpu_list = false;
	TRY(target_open(target, &plan->options->target,
			(struct target_opener){ &opening, open_all, close_all }, plan->notes));
	if (target->left_out_descendants)
		notes_add(plan->notes, "%zu of the target's descendants ran already and %s",
			  target->left_out_descendants,
			  plan->options->target.includes_descendants ?
				  "belong to another user, so they are left out" :
				  "are left out; --tree takes them in");
	describe_all(plan);
	return NULL;
}
