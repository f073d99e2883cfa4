/* Runs a Perl script's handlers. Scripts use the modules in scripts/perl. */
#include "scripting/plugin.h"
#include "base/clock.h"

#undef LIKELY
#undef UNLIKELY
#define PERL_NO_GET_CONTEXT
#include <EXTERN.h>
#include <perl.h>

#include <XSUB.h>

#define MODULE_FOLDER "scripts/perl/Perf-Trace-Util/lib"

struct binding {
	CV *handler; /* of a tracepoint: its own, or trace_unhandled; or NULL */
	char *name; /* "sched::sched_switch" */
};

struct perl_script {
	PerlInterpreter *perl;
	const struct script_setup *setup;
	struct string_list words; /* Perl keeps its command line */
	char **word_pointers;
	CV *process_event;
	struct binding *bindings; /* by event */
};

void boot_DynaLoader(pTHX_ CV *cv);

static void common_field(pTHX_ CV *cv)
{
	dXSARGS;
	const struct script_host *host = CvXSUBANY(cv).any_ptr;

	if (items != 2)
		croak_xs_usage(cv, "context, name");
	XSRETURN_IV(host->common_field(host->context, SvPV_nolen(ST(1))));
}

static void add_built_ins(pTHX)
{
	newXS("DynaLoader::boot_DynaLoader", boot_DynaLoader, __FILE__);
	newXS("Perf::Trace::Context::common_field", common_field, __FILE__);
}

static CV *find(pTHX_ const char *name)
{
	CV *function = get_cv(name, 0);

	return function && (CvROOT(function) || CvXSUB(function)) ? function : NULL;
}

static struct error *flush_output(struct perl_script *script)
{
	dTHXa(script->perl);
	PerlIO *output = PerlIO_stdout();

	if (PerlIO_fileno(output) < 0 || (!PerlIO_flush(output) && !PerlIO_error(output)))
		return NULL;
	int code = errno;

	/* Otherwise Perl would try again when it ends, and complain. */
	PerlIO_close(output);
	return code == EPIPE ? error_stop() : error_system(code, "cannot write the script's output");
}

/* Calls a function with what was pushed since `begin_call`. Perl's `exit` comes back here by longjmp. */
static struct error *finish_call(struct perl_script *script, CV *function)
{
	dTHXa(script->perl);
	volatile I32 scopes = PL_scopestack_ix;
	int jump;
	dJMPENV;

	JMPENV_PUSH(jump);
	if (!jump)
		call_sv((SV *)function, G_VOID | G_DISCARD | G_EVAL);
	JMPENV_POP;
	if (jump) {
		while (PL_scopestack_ix >= scopes)
			LEAVE;
		*script->setup->exit_status = STATUS_EXIT;
		return error_stop();
	}
	FREETMPS;
	LEAVE;
	if (!SvTRUE(ERRSV))
		return NULL;
	error_discard(flush_output(script));
	PerlIO_printf(PerlIO_stderr(), "%" SVf, SVfARG(ERRSV));
	return error_create("%s died", script->setup->path);
}

static void begin_call(pTHX)
{
	ENTER;
	SAVETMPS;
	PUSHMARK(PL_stack_sp);
}

static void push(pTHX_ SV *value)
{
	dSP;

	mXPUSHs(value);
	PUTBACK;
}

static SV *bytes_scalar(pTHX_ const void *bytes, size_t size)
{
	return newSVpvn(size ? bytes : "", size);
}

static SV *value_scalar(pTHX_ const struct script_value *value)
{
	if (value->kind == SCRIPT_TEXT || value->kind == SCRIPT_BYTES)
		return bytes_scalar(aTHX_ value->bytes.data, value->bytes.size);
	return value->kind == SCRIPT_SIGNED ? newSViv((IV)value->number) : newSVuv(value->number);
}

static struct error *call(void *state, const char *name, const struct script_value *arguments, size_t count)
{
	struct perl_script *script = state;
	dTHXa(script->perl);
	CV *function = find(aTHX_ name);

	if (!function)
		return NULL;
	begin_call(aTHX);
	for (size_t i = 0; i < count; i++)
		push(aTHX_ value_scalar(aTHX_ & arguments[i]));
	return finish_call(script, function);
}

static void make_command_line(struct perl_script *script)
{
	const struct script_setup *setup = script->setup;
	AUTO_FREE char *modules = format_string("-I%s/" MODULE_FOLDER, setup->companion_folder);
	const char *const first[] = { "brisk", modules, "--", setup->path };

	for (size_t i = 0; i < COUNT_OF(first); i++)
		string_list_add(&script->words, first[i]);
	for (size_t i = 0; i < setup->argument_count; i++)
		string_list_add(&script->words, setup->arguments[i]);
	script->word_pointers = NEW_ARRAY(char *, script->words.count + 1);
	memcpy(script->word_pointers, script->words.items, script->words.count * sizeof(char *));
}

/* perl_run returns the same whether the top level ran to its end or called exit(0). */
static OP *leave_top_level(pTHX)
{
	PL_op->op_ppaddr = PL_ppaddr[PL_op->op_type];
	return PL_op->op_ppaddr(aTHX);
}

static struct error *load(const struct script_setup *setup, void **state)
{
	struct perl_script *script = *state = NEW(struct perl_script);

	script->setup = setup;
	script->bindings = NEW_ARRAY(struct binding, setup->event_count);
	make_command_line(script);
	int count = (int)script->words.count;
	char **words = script->word_pointers, **environment = environ;

	PERL_SYS_INIT3(&count, &words, &environment);
	script->perl = perl_alloc();
	dTHXa(script->perl);
	perl_construct(script->perl);
	PL_exit_flags |= PERL_EXIT_DESTRUCT_END;
	PL_origalen = 1; /* assigning to $0 must not write over the words */
	if (perl_parse(script->perl, add_built_ins, count, words, NULL))
		return error_create("%s does not compile", setup->path);
	CvXSUBANY(get_cv("Perf::Trace::Context::common_field", 0)).any_ptr = (void *)&setup->host;
	OP *last = PL_main_start ? PL_main_root : NULL;

	if (last)
		last->op_ppaddr = leave_top_level;
	int status = perl_run(script->perl);

	if (!status && (!last || last->op_ppaddr != leave_top_level))
		return NULL;
	if (!(PL_exit_flags & PERL_EXIT_EXPECTED))
		return error_create("%s died", setup->path);
	*setup->exit_status = status;
	return error_stop();
}

static struct error *unload(void *state)
{
	struct perl_script *script = state;
	dTHXa(script->perl);
	struct error *error = flush_output(script);

	for (size_t i = 0; i < script->setup->event_count; i++) {
		SvREFCNT_dec(script->bindings[i].handler);
		free(script->bindings[i].name);
	}
	SvREFCNT_dec(script->process_event);
	perl_destruct(script->perl);
	perl_free(script->perl);
	PERL_SYS_TERM();
	string_list_deinit(&script->words);
	free(script->word_pointers);
	free(script->bindings);
	free(script);
	return error;
}

/* Adds all of main's functions, and those of other packages that the script's own file defines. */
static void list_package(struct perl_script *script, HV *package, const char *prefix, struct string_list *out)
{
	dTHXa(script->perl);

	hv_iterinit(package);
	for (HE *entry; (entry = hv_iternext(package));) {
		I32 length;
		const char *key = hv_iterkey(entry, &length);
		AUTO_FREE char *name = format_string("%s%.*s", prefix, (int)length, key);
		bool is_package = text_ends_with(name, "::");
		CV *function = is_package ? NULL : find(aTHX_ name);
		HV *inner = is_package && !*prefix && isGV(HeVAL(entry)) ? GvHV((GV *)HeVAL(entry)) : NULL;

		if (function && (!*prefix || (!CvISXSUB(function) && CvFILE(function) &&
					      text_equal(CvFILE(function), script->setup->path))))
			string_list_add(out, name);
		if (inner && inner != package)
			list_package(script, inner, name, out);
	}
}

static void list_functions(void *state, struct string_list *out)
{
	struct perl_script *script = state;
	dTHXa(script->perl);

	list_package(script, PL_defstash, "", out);
	string_list_sort(out);
}

/* Tells Perf::Trace::Core, if the script uses it, what flag_str and symbol_str should say. */
static struct error *define_names(struct perl_script *script, const char *event,
				  const struct trace_name_table *table)
{
	struct script_value values[4] = { text_value(event), text_value(table->field->name),
					  text_value(table->delimiter ?: "") };

	if (table->delimiter)
		TRY(call(script, "Perf::Trace::Core::define_flag_field", values, 3));
	else
		TRY(call(script, "Perf::Trace::Core::define_symbolic_field", values, 2));
	for (size_t i = 0; i < table->count; i++) {
		values[2] = UNSIGNED_VALUE(table->names[i].value);
		values[3] = text_value(table->names[i].name);
		TRY(call(script,
			 table->delimiter ? "Perf::Trace::Core::define_flag_value" :
					    "Perf::Trace::Core::define_symbolic_value",
			 values, 4));
	}
	return NULL;
}

static struct error *bind_event(void *state, const struct script_event *event, bool *is_handled)
{
	struct perl_script *script = state;
	dTHXa(script->perl);
	struct binding *binding = &script->bindings[event->event->index];

	if (!script->process_event)
		script->process_event = (CV *)SvREFCNT_inc(find(aTHX_ "main::process_event"));
	if (event->format) {
		binding->name = format_string("%s::%s", event->format->system, event->format->name);
		binding->handler =
			(CV *)SvREFCNT_inc(find(aTHX_ binding->name) ?: find(aTHX_ "main::trace_unhandled"));
		for (const struct trace_name_table *table = event->format->tables; table; table = table->next)
			if (table->field)
				TRY(define_names(script, binding->name, table));
	}
	*is_handled = binding->handler || script->process_event;
	return NULL;
}

static SV *frame_scalar(pTHX_ const struct script_place *place)
{
	HV *frame = newHV();

	hv_stores(frame, "ip", newSVuv(place->address));
	if (place->symbol) {
		HV *symbol = newHV();

		hv_stores(symbol, "start", newSVuv(place->symbol_start));
		hv_stores(symbol, "end", newSVuv(place->symbol_end));
		hv_stores(symbol, "binding", newSVuv(place->binding));
		hv_stores(symbol, "name", newSVpv(place->symbol, 0));
		hv_stores(frame, "sym", newRV_noinc((SV *)symbol));
	}
	if (place->binary)
		hv_stores(frame, "dso", newSVpv(place->binary, 0));
	return newRV_noinc((SV *)frame);
}

static struct error *call_with_fields(struct perl_script *script, const struct binding *binding,
				      const struct script_sample *sample)
{
	dTHXa(script->perl);
	const struct trace_format *format = sample->event->format;
	AV *callchain = newAV();

	for (size_t i = 0; i < sample->stack_count; i++)
		av_push(callchain, frame_scalar(aTHX_ sample->stack[i]));
	begin_call(aTHX);
	push(aTHX_ newSVpv(binding->name, 0));
	push(aTHX_ newSViv(1)); /* the context, which only has to be passed back */
	push(aTHX_ newSViv((int32_t)sample->sample->cpu));
	push(aTHX_ newSVuv(sample->sample->time / NANOSECONDS_PER_SECOND));
	push(aTHX_ newSVuv(sample->sample->time % NANOSECONDS_PER_SECOND));
	push(aTHX_ newSViv(sample->common_pid));
	push(aTHX_ newSVpv(sample->comm, 0));
	push(aTHX_ newRV_noinc((SV *)callchain));
	for (size_t i = 0; i < format->field_count - format->common_field_count; i++)
		push(aTHX_ value_scalar(aTHX_ & sample->fields[i]));
	return finish_call(script, binding->handler);
}

/* What scripts unpack from process_event's third argument. docs/scripting.md has the template. */
struct packed_sample {
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, address, id, stream_id, period, weight, transaction, instructions, cycles;
	uint32_t cpu, raw_size;
	uint64_t data_source, physical_address, data_page_size, code_page_size, cgroup;
};

static struct error *call_with_bytes(struct perl_script *script, const struct script_sample *given)
{
	dTHXa(script->perl);
	const struct sample *sample = given->sample;
	const struct packed_sample packed = { sample->ip,
					      sample->pid,
					      sample->tid,
					      sample->time,
					      sample->address,
					      sample->id,
					      sample->stream_id,
					      sample->period,
					      sample->weight,
					      sample->transaction,
					      0,
					      0,
					      sample->cpu,
					      (uint32_t)sample->raw.size,
					      given->data_source,
					      sample->physical_address,
					      sample->data_page_size,
					      sample->code_page_size,
					      sample->cgroup };

	begin_call(aTHX);
	push(aTHX_ bytes_scalar(aTHX_ given->record, given->record->size));
	push(aTHX_ bytes_scalar(aTHX_ & given->event->event->attribute, sizeof(struct perf_event_attr)));
	push(aTHX_ bytes_scalar(aTHX_ & packed, sizeof(packed)));
	push(aTHX_ bytes_scalar(aTHX_ sample->raw.data, sample->raw.size));
	return finish_call(script, script->process_event);
}

static struct error *handle_sample(void *state, const struct script_sample *sample)
{
	struct perl_script *script = state;
	const struct binding *binding = &script->bindings[sample->event->event->index];

	if (binding->handler)
		TRY(call_with_fields(script, binding, sample));
	return script->process_event ? call_with_bytes(script, sample) : NULL;
}

/* Perl's `print` does not die when it fails, so this is also where a reader that left is noticed. */
static struct error *pause_script(void *script, UNUSED bool flush)
{
	return flush_output(script);
}

SCRIPT_LANGUAGE = {
	.version = BRISK_VERSION,
	.separator = "::",
	.load = load,
	.unload = unload,
	.list_functions = list_functions,
	.bind = bind_event,
	.sample = handle_sample,
	.call = call,
	.pause = pause_script,
};
