/* Starting and ending Python, and what becomes of a script's exceptions. */
#include "interpreter.h"

#define MODULE_FOLDER "scripts/python/Perf-Trace-Util/lib/Perf/Trace"

static struct interpreter *resume(void *interpreter)
{
	struct interpreter *python = interpreter;

	if (UNLIKELY(python->paused))
		PyEval_RestoreThread(TAKE(python->paused));
	return python;
}

/* Turns the pending exception into the end of the run. */
static struct error *failure(struct interpreter *python)
{
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	PyErr_NormalizeException(&type, &value, &traceback);
	if (traceback)
		PyException_SetTraceback(value, traceback);
	AUTO_OBJECT *report = own_module_attribute("brisk_script", "report_exception");
	AUTO_OBJECT *verdict = report ? PyObject_CallFunctionObjArgs(report, value, NULL) : NULL;
	const char *advice = verdict && PyUnicode_Check(verdict) ? PyUnicode_AsUTF8(verdict) : NULL;

	PyErr_Clear();
	if (!verdict)
		PyErr_Display(type, value, traceback);
	Py_XDECREF(type);
	Py_XDECREF(value);
	Py_XDECREF(traceback);
	if (verdict && PyLong_Check(verdict)) {
		*python->setup->exit_status = (int)PyLong_AsUnsignedLongMask(verdict);
		return error_stop();
	}
	return advice ? error_create("%s", advice) :
			error_create("%s raised an exception", python->setup->path);
}

static struct error *outcome(struct interpreter *python, bool has_succeeded)
{
	return LIKELY(has_succeeded) ? NULL : failure(python);
}

static struct error *start_python(const struct script_setup *setup)
{
	AUTO_FREE char **words = NEW_ARRAY(char *, setup->argument_count + 1);
	PyPreConfig early;
	PyConfig config;

	words[0] = (char *)setup->path;
	for (size_t i = 0; i < setup->argument_count; i++)
		words[i + 1] = setup->arguments[i];
	/* Names from a recording are UTF-8 whatever the locale, and any other bytes in them pass through. */
	PyPreConfig_InitPythonConfig(&early);
	early.utf8_mode = true;
	early.coerce_c_locale = false;
	PyStatus status = Py_PreInitialize(&early);

	PyConfig_InitPythonConfig(&config);
	config.parse_argv = false;
	config.install_signal_handlers = false;
	/* Otherwise the first python3 on PATH decides whose libraries are used. */
	if (!PyStatus_Exception(status))
		status = PyConfig_SetBytesString(&config, &config.program_name, PYTHON_PROGRAM);
	if (!PyStatus_Exception(status))
		status = PyConfig_SetBytesArgv(&config, (Py_ssize_t)setup->argument_count + 1, words);
	if (!PyStatus_Exception(status))
		status = Py_InitializeFromConfig(&config);
	PyConfig_Clear(&config);
	if (PyStatus_Exception(status))
		return error_create("cannot start Python: %s; check PYTHONHOME and PYTHONPATH",
				    status.err_msg ?: "it exited");
	return NULL;
}

static bool run_script(struct interpreter *python)
{
	const struct script_setup *setup = python->setup;
	AUTO_FREE char *folder = format_string("%s/" MODULE_FOLDER, setup->companion_folder);
	AUTO_OBJECT *modules = text_object(folder);
	PyObject *main_module = PyImport_AddModule("__main__");

	if (!modules || !main_module || PyList_Append(PySys_GetObject("path"), modules))
		return false;
	python->globals = PyModule_GetDict(main_module);
	if (!objects_init(python) || !context_module_install(python))
		return false;
	AUTO_OBJECT *run = own_module_attribute("brisk_script", "run");
	AUTO_OBJECT *result = run ? PyObject_CallFunction(run, "NON", text_object(setup->path),
							  python->globals, text_object(setup->architecture)) :
				    NULL;

	return result;
}

static struct error *load(const struct script_setup *setup, void **interpreter)
{
	TRY(start_python(setup));
	struct interpreter *python = *interpreter = NEW(struct interpreter);

	python->setup = setup;
	python->bindings = NEW_ARRAY(struct binding, setup->event_count);
	return outcome(python, run_script(python));
}

static struct error *flush_output(struct interpreter *python)
{
	AUTO_OBJECT *flush = own_module_attribute("brisk_script", "flush_output");
	AUTO_OBJECT *result = flush ? PyObject_CallNoArgs(flush) : NULL;

	return outcome(python, result);
}

static struct error *unload(void *interpreter)
{
	struct interpreter *python = resume(interpreter);
	struct error *error = python->not_recorded ? flush_output(python) : NULL;

	handlers_deinit(python);
	batch_deinit(python);
	objects_deinit(python);
	Py_XDECREF(python->context);
	if (Py_FinalizeEx())
		error = error_first(error, error_create("cannot write the script's output"));
	VECTOR_DEINIT(&python->arguments);
	free(python->bindings);
	free(python);
	return error;
}

static void list_functions(void *interpreter, struct string_list *out)
{
	if (!handlers_list(resume(interpreter), out))
		PyErr_Print();
}

static struct error *bind_event(void *interpreter, const struct script_event *event, bool *is_handled)
{
	struct interpreter *python = resume(interpreter);

	TRY(outcome(python, handlers_bind(python, event)));
	*is_handled = python->bindings[event->event->index].handler;
	return NULL;
}

static struct error *handle_sample(void *interpreter, const struct script_sample *sample)
{
	return outcome(interpreter, handlers_call(resume(interpreter), sample));
}

static struct error *call(void *interpreter, const char *name, const struct script_value *arguments,
			  size_t count)
{
	struct interpreter *python = resume(interpreter);
	PyObject *handler = handler_find(python, name);

	if (!handler)
		return NULL;
	AUTO_OBJECT *tuple = PyTuple_New((Py_ssize_t)count);

	for (size_t i = 0; tuple && i < count; i++)
		if (!tuple_give(tuple, i, value_object(&arguments[i])))
			return failure(python);
	AUTO_OBJECT *result = tuple ? PyObject_CallObject(handler, tuple) : NULL;

	return outcome(python, result);
}

static struct error *pause_script(void *interpreter, bool flush)
{
	struct interpreter *python = resume(interpreter);
	struct error *error = flush ? flush_output(python) : NULL;

	python->paused = PyEval_SaveThread();
	return error;
}

static void forget_place(void *interpreter, struct script_place *place)
{
	resume(interpreter);
	place_cache_destroy(place);
}

static struct error *handle_batch(void *interpreter, struct script_batch *batch)
{
	return outcome(interpreter, batch_deliver(resume(interpreter), batch));
}

static bool variable_is_true(void *interpreter, const char *name)
{
	return PyDict_GetItemString(resume(interpreter)->globals, name) == Py_True;
}

SCRIPT_LANGUAGE = {
	.version = BRISK_VERSION,
	.separator = "__",
	.load = load,
	.unload = unload,
	.list_functions = list_functions,
	.bind = bind_event,
	.sample = handle_sample,
	.call = call,
	.pause = pause_script,
	.forget_place = forget_place,
	.batch = handle_batch,
	.variable_is_true = variable_is_true,
};
