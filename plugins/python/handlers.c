/* Finding the script's handlers for samples, and calling each in the form that it was written for. */
#include "base/clock.h"
#include "interpreter.h"

PyObject *handler_find(const struct interpreter *python, const char *name)
{
	PyObject *handler = PyDict_GetItemString(python->globals, name);

	return handler && PyCallable_Check(handler) ? handler : NULL;
}

static PyObject *call_helper(const char *name, PyObject *arguments)
{
	AUTO_OBJECT *tuple = arguments;
	AUTO_OBJECT *helper = tuple ? own_module_attribute("brisk_script", name) : NULL;

	return helper ? PyObject_CallObject(helper, tuple) : NULL;
}

bool handlers_list(struct interpreter *python, struct string_list *out)
{
	AUTO_OBJECT *names = call_helper("function_names", PyTuple_Pack(1, python->globals));

	for (Py_ssize_t i = 0; names && i < PyList_GET_SIZE(names); i++) {
		const char *name = PyUnicode_AsUTF8(PyList_GET_ITEM(names, i));

		if (!name)
			return false;
		string_list_add(out, name);
	}
	python->uses_sample_handler = string_list_contains(out, "sample");
	return names;
}

static PyObject *field_names_object(const struct trace_format *format)
{
	size_t count = format->field_count - format->common_field_count;
	AUTO_OBJECT *names = PyTuple_New((Py_ssize_t)count);

	for (size_t i = 0; names && i < count; i++)
		if (!tuple_give(names, i, text_object(format->fields[format->common_field_count + i].name)))
			return NULL;
	return TAKE(names);
}

/* Tells Core, or the script's own stand-in for it, what flag_str and symbol_str should say. */
static bool define_names(struct interpreter *python, PyObject *event_name,
			 const struct trace_name_table *table)
{
	AUTO_OBJECT *names = PyList_New((Py_ssize_t)table->count);

	for (size_t i = 0; names && i < table->count; i++)
		if (!list_give(names, i,
			       Py_BuildValue("(KN)", (unsigned long long)table->names[i].value,
					     text_object(table->names[i].name))))
			return false;
	if (!names)
		return false;
	AUTO_OBJECT *result = call_helper(
		"define_names",
		Py_BuildValue("(OONNO)", python->globals, event_name, text_object(table->field->name),
			      table->delimiter ? text_object(table->delimiter) : Py_BuildValue(""), names));

	return result;
}

static bool describe_tracepoint(struct interpreter *python, struct binding *binding,
				const struct trace_format *format)
{
	AUTO_FREE char *name = format_string("%s__%s", format->system, format->name);

	if (!(binding->handler_name = text_object(name)) ||
	    !(binding->field_names = field_names_object(format)))
		return false;
	for (const struct trace_name_table *table = format->tables; table; table = table->next)
		if (table->field && !define_names(python, binding->handler_name, table))
			return false;
	return true;
}

static bool plan_tracepoint_call(struct interpreter *python, struct binding *binding)
{
	int style, takes_dictionary, takes_callchain;
	PyObject *handler;
	AUTO_OBJECT *plan = call_helper(
		"plan_call", PyTuple_Pack(3, python->globals, binding->handler_name, binding->field_names));

	if (!plan || plan == Py_None)
		return plan;
	if (!PyArg_ParseTuple(plan, "Oppp", &handler, &style, &takes_callchain, &takes_dictionary))
		return false;
	Py_INCREF(handler);
	binding->handler = handler;
	binding->style = style ? CALL_WITH_FIELDS : CALL_UNHANDLED;
	binding->takes_callchain = takes_callchain;
	binding->takes_dictionary = takes_dictionary;
	return true;
}

static PyObject *global_name_of(const struct interpreter *python, const struct binding *binding)
{
	if (!binding->handler_name)
		return PyUnicode_InternFromString(python->uses_sample_handler ? "sample" : "process_event");
	if (binding->style == CALL_UNHANDLED)
		return PyUnicode_InternFromString("trace_unhandled");
	Py_INCREF(binding->handler_name);
	return binding->handler_name;
}

static bool choose_handler(struct interpreter *python, struct binding *binding)
{
	Py_CLEAR(binding->handler);
	Py_CLEAR(binding->global_name);
	Py_CLEAR(binding->global);
	if (binding->handler_name && !plan_tracepoint_call(python, binding))
		return false;
	if (!(binding->global_name = global_name_of(python, binding)))
		return false;
	binding->global = PyDict_GetItem(python->globals, binding->global_name);
	Py_XINCREF(binding->global);
	if (!binding->handler_name && binding->global && PyCallable_Check(binding->global)) {
		Py_INCREF(binding->global);
		binding->handler = binding->global;
	}
	return true;
}

bool handlers_bind(struct interpreter *python, const struct script_event *event)
{
	struct binding *binding = &python->bindings[event->event->index];
	size_t attribute_size = MAXIMUM(sizeof(event->event->attribute),
					MINIMUM(event->event->attribute.size, ATTRIBUTE_MOST_BYTES));

	binding->event_name = text_object(event->event->name);
	binding->attribute = PyBytes_FromStringAndSize((const char *)event->event->attribute_bytes,
						       (Py_ssize_t)attribute_size);
	if (!binding->event_name || !binding->attribute)
		return false;
	if (event->format && !python->uses_sample_handler &&
	    !describe_tracepoint(python, binding, event->format))
		return false;
	return choose_handler(python, binding);
}

void handlers_deinit(struct interpreter *python)
{
	for (size_t i = 0; i < python->setup->event_count; i++) {
		struct binding *binding = &python->bindings[i];
		PyObject *objects[] = { binding->handler,    binding->handler_name, binding->field_names,
					binding->event_name, binding->attribute,    binding->global_name,
					binding->global };

		for (size_t j = 0; j < COUNT_OF(objects); j++)
			Py_XDECREF(objects[j]);
		for (size_t j = 0; j < COUNT_OF(binding->forms); j++)
			form_destroy(binding->forms[j]);
	}
}

static bool push(struct interpreter *python, PyObject *argument)
{
	if (argument)
		VECTOR_PUSH(&python->arguments, argument);
	return argument;
}

static bool push_shared(struct interpreter *python, PyObject *argument)
{
	Py_INCREF(argument);
	return push(python, argument);
}

static bool push_fields(struct interpreter *python, const struct binding *binding,
			const struct script_sample *sample, PyObject *callchain)
{
	uint64_t time = sample->sample->time;

	if (!(push(python, PyLong_FromLong((int32_t)sample->sample->cpu)) &&
	      push(python, PyLong_FromUnsignedLongLong(time / NANOSECONDS_PER_SECOND)) &&
	      push(python, PyLong_FromUnsignedLongLong(time % NANOSECONDS_PER_SECOND)) &&
	      push(python, PyLong_FromLong(sample->common_pid)) &&
	      push(python, lasting_text_object(python, sample->comm)) &&
	      (!binding->takes_callchain || push_shared(python, callchain))))
		return false;
	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(binding->field_names); i++)
		if (!push(python, value_object(&sample->fields[i])))
			return false;
	return true;
}

static void drop_arguments(struct interpreter *python, size_t kept)
{
	while (python->arguments.count > kept)
		Py_DECREF(python->arguments.items[--python->arguments.count]);
}

/* trace_unhandled gets by name, in one dictionary, what follows the first two arguments. */
static bool gather_fields(struct interpreter *python, const struct binding *binding)
{
	enum { KEPT = 2, COMMON = KEY_common_callchain - KEY_common_cpu + 1 };
	AUTO_OBJECT *fields = PyDict_New();

	for (size_t i = 0; fields && KEPT + i < python->arguments.count; i++) {
		PyObject *key = i < COMMON ? python->keys[KEY_common_cpu + i] :
					     PyTuple_GET_ITEM(binding->field_names, i - COMMON);

		if (PyDict_SetItem(fields, key, python->arguments.items[KEPT + i]))
			return false;
	}
	drop_arguments(python, KEPT);
	return push(python, TAKE(fields));
}

static bool push_arguments(struct interpreter *python, const struct binding *binding,
			   const struct script_sample *sample)
{
	AUTO_OBJECT *callchain = callchain_object(python, sample);

	if (!callchain)
		return false;
	if (binding->style == CALL_WITH_DICTIONARY)
		return push(python, sample_dictionary(python, sample, callchain));
	return push_shared(python, binding->handler_name) && push_shared(python, python->context) &&
	       push_fields(python, binding, sample, callchain) &&
	       (binding->style != CALL_UNHANDLED || gather_fields(python, binding)) &&
	       (!binding->takes_dictionary || push(python, sample_dictionary(python, sample, callchain)));
}

bool handlers_call(struct interpreter *python, const struct script_sample *sample)
{
	struct binding *binding = &python->bindings[sample->event->event->index];
	AUTO_OBJECT *result = NULL;

	/* perf looks a handler up for each sample, so a script may replace it as it runs. */
	if (UNLIKELY(PyDict_GetItem(python->globals, binding->global_name) != binding->global) &&
	    !choose_handler(python, binding))
		return false;
	if (UNLIKELY(!binding->handler))
		return true;
	if (push_arguments(python, binding, sample))
		result = PyObject_Vectorcall(binding->handler, python->arguments.items,
					     python->arguments.count, NULL);
	drop_arguments(python, 0);
	sample_dictionary_take_back(python, binding);
	return result;
}
