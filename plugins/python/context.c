/* The module perf_trace_context. Its functions ask about the sample that is being handled. */
#include "interpreter.h"

#define MODULE_NAME "perf_trace_context"

static const struct script_host *host_of(PyObject *context)
{
	if (PyCapsule_IsValid(context, MODULE_NAME))
		return PyCapsule_GetPointer(context, MODULE_NAME);
	PyErr_SetString(PyExc_TypeError,
			"expected a handler's context, or perf_trace_context.perf_script_context");
	return NULL;
}

static PyObject *common_field(PyObject *context, const char *name)
{
	const struct script_host *host = host_of(context);

	return host ? PyLong_FromLongLong(host->common_field(host->context, name)) : NULL;
}

static PyObject *common_pc(UNUSED PyObject *module, PyObject *context)
{
	return common_field(context, "common_preempt_count");
}

static PyObject *common_flags(UNUSED PyObject *module, PyObject *context)
{
	return common_field(context, "common_flags");
}

static PyObject *common_lock_depth(UNUSED PyObject *module, PyObject *context)
{
	return common_field(context, "common_lock_depth");
}

static PyObject *sample_instruction(UNUSED PyObject *module, PyObject *context)
{
	const struct script_host *host = host_of(context);
	uint8_t bytes[INSTRUCTION_MOST_BYTES];

	if (!host)
		return NULL;
	size_t size = host->instruction(host->context, bytes);

	return size ? PyBytes_FromStringAndSize((const char *)bytes, (Py_ssize_t)size) : Py_BuildValue("");
}

static PyObject *text_or_none(const char *text)
{
	return text ? text_object(text) : Py_BuildValue("");
}

static PyObject *sample_source(PyObject *context, bool with_text)
{
	const struct script_host *host = host_of(context);
	AUTO_BUFFER text = { 0 };
	unsigned line = 0;

	if (!host)
		return NULL;
	const char *file = host->source_line(host->context, &line);

	if (!with_text)
		return Py_BuildValue("(NI)", text_or_none(file), line);
	bool has_text = host->source_text(host->context, &text);

	return Py_BuildValue("(NIN)", text_or_none(file), line,
			     text_or_none(has_text ? buffer_string(&text) : NULL));
}

static PyObject *sample_source_line(UNUSED PyObject *module, PyObject *context)
{
	return sample_source(context, false);
}

static PyObject *sample_source_code(UNUSED PyObject *module, PyObject *context)
{
	return sample_source(context, true);
}

/* -1 is perf's answer to options that it cannot use. */
static PyObject *set_trace_options(UNUSED PyObject *module, UNUSED PyObject *arguments)
{
	if (PyErr_WarnEx(PyExc_RuntimeWarning,
			 "brisk does not decode hardware traces, so --itrace options have no effect", 1))
		return NULL;
	return PyLong_FromLong(-1);
}

bool context_module_install(struct interpreter *python)
{
	static const PyMethodDef functions[] = {
		{ "common_pc", common_pc, METH_O, "The tracepoint's preemption count." },
		{ "common_flags", common_flags, METH_O, "The tracepoint's interrupt flags." },
		{ "common_lock_depth", common_lock_depth, METH_O,
		  "The big kernel lock's depth; 0 on any recent kernel." },
		{ "perf_sample_insn", sample_instruction, METH_O,
		  "The sampled instruction's bytes, or None." },
		{ "perf_sample_srcline", sample_source_line, METH_O,
		  "The sample's source file and line number." },
		{ "perf_sample_srccode", sample_source_code, METH_O, "The same, and the line's text." },
		{ "perf_set_itrace_options", set_trace_options, METH_VARARGS, "Warns, and returns -1." },
		{ 0 },
	};
	PyObject *module = PyImport_AddModule(MODULE_NAME);

	python->context = PyCapsule_New((void *)&python->setup->host, MODULE_NAME, NULL);
	return module && python->context && !PyModule_AddFunctions(module, (PyMethodDef *)functions) &&
	       !PyObject_SetAttrString(module, "perf_script_context", python->context) &&
	       !PyDict_SetItemString(python->globals, "perf_script_context", python->context);
}
