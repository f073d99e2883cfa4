#include "method.h"

#include "base/buffer.h"

static const char *const primitive_names[128] = {
	['B'] = "byte", ['C'] = "char",	 ['D'] = "double", ['F'] = "float",   ['I'] = "int",
	['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
};

/* Appends one type of a descriptor, such as "[Ljava/lang/String;", and returns what follows it. */
static const char *add_type(struct buffer *out, const char *descriptor)
{
	size_t dimensions = strspn(descriptor, "[");
	const char *type = descriptor + dimensions;

	if (*type == 'L') {
		while (*++type && *type != ';')
			buffer_add_char(out, *type == '/' ? '.' : *type);
	} else {
		buffer_add_string(out, primitive_names[*type & 0x7f] ?: "?");
	}
	while (dimensions--)
		buffer_add_string(out, "[]");
	return *type ? type + 1 : type;
}

static char *format_name(const char *holder, const char *name, const char *descriptor)
{
	const char *end = strchr(descriptor, ')');
	struct buffer out = { 0 };

	if (!end)
		return copy_string(name);
	add_type(&out, end + 1);
	buffer_add_char(&out, ' ');
	add_type(&out, holder);
	buffer_printf(&out, ".%s(", name);
	for (const char *next = descriptor + 1; next < end;) {
		next = add_type(&out, next);
		if (next < end)
			buffer_add_string(&out, ", ");
	}
	buffer_add_char(&out, ')');
	return buffer_take_string(&out);
}

static char *format_file(const char *holder, const char *source)
{
	const char *slash = strrchr(holder, '/');

	return format_string("%.*s%s", slash ? (int)(slash - holder) : 0, holder + 1, source);
}

void give_back(jvmtiEnv *jvmti, void *memory)
{
	if (memory)
		(*jvmti)->Deallocate(jvmti, memory);
}

char *method_name(jvmtiEnv *jvmti, const char *holder, jmethodID id)
{
	char *name, *descriptor;

	if ((*jvmti)->GetMethodName(jvmti, id, &name, &descriptor, NULL))
		return NULL;
	char *whole = format_name(holder, name, descriptor);

	give_back(jvmti, name);
	give_back(jvmti, descriptor);
	return whole;
}

void method_init(struct method *method, jvmtiEnv *jvmti, jmethodID id)
{
	char *holder = NULL, *source = NULL;
	jclass class;

	*method = (struct method){ 0 };
	bool is_known = !(*jvmti)->GetMethodDeclaringClass(jvmti, id, &class) &&
			!(*jvmti)->GetClassSignature(jvmti, class, &holder, NULL);
	bool has_source = is_known && !(*jvmti)->GetSourceFileName(jvmti, class, &source);

	method->name = (is_known ? method_name(jvmti, holder, id) : NULL) ?: copy_string("[unknown]");
	method->file = has_source ? format_file(holder, source) : copy_string("");
	if ((*jvmti)->GetLineNumberTable(jvmti, id, &method->line_count, &method->lines))
		method->line_count = 0;
	give_back(jvmti, holder);
	give_back(jvmti, source);
}

void method_deinit(struct method *method, jvmtiEnv *jvmti)
{
	free(method->name);
	free(method->file);
	give_back(jvmti, method->lines);
}

uint32_t method_line(const struct method *method, jint bytecode_index)
{
	const jvmtiLineNumberEntry *best = NULL;

	/* The table is in no order. A negative index stands for the method's entry. */
	for (jint i = 0; i < method->line_count; i++) {
		const jvmtiLineNumberEntry *entry = &method->lines[i];

		if (entry->start_location <= MAXIMUM(bytecode_index, 0) &&
		    (!best || entry->start_location > best->start_location))
			best = entry;
	}
	return best ? (uint32_t)best->line_number : 0;
}
