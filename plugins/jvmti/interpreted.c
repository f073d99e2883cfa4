#include "interpreted.h"

#include "method.h"
#include "symbols/jit/dump_format.h"

enum {
	METHOD_SLOT = -3, /* in words from the frame pointer */
	LAST_VERSION_WITH_POINTERS =
		25, /* up to here a method's id points to its address; later ids are numbers */
};

#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)
#define FRAMES_ARE_KNOWN true
#else
#define FRAMES_ARE_KNOWN false
#endif

bool interpreted_can_be_named(jvmtiEnv *jvmti)
{
	char *name = NULL;
	jint version;

	if (!FRAMES_ARE_KNOWN || (*jvmti)->GetVersionNumber(jvmti, &version) ||
	    (*jvmti)->GetSystemProperty(jvmti, "java.vm.name", &name))
		return false;
	bool is_hotspot = strstr(name, "Server VM") || strstr(name, "Client VM");

	give_back(jvmti, name);
	return is_hotspot && (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR <=
				     LAST_VERSION_WITH_POINTERS;
}

void interpreted_describe_interpreter(struct buffer *out, const void *code)
{
	struct jit_interpreter_record record = {
		.debug = { { JIT_DEBUG_INFO, sizeof(record) }, (uintptr_t)code },
		.version = JIT_INTERPRETER_VERSION,
		.value = METHOD_SLOT,
	};

	memcpy(record.magic, JIT_INTERPRETER_MAGIC, sizeof(record.magic));
	buffer_add(out, &record, sizeof(record));
}

static void add_function(struct buffer *entries, jvmtiEnv *jvmti, const char *holder, jmethodID id)
{
	uint64_t address = *(const uintptr_t *)id;
	AUTO_FREE char *name = method_name(jvmti, holder, id);

	if (!name || strlen(name) >= JIT_MOST_FUNCTIONS_BYTES / 4)
		return;
	buffer_add(entries, &address, sizeof(address));
	buffer_add(entries, name, strlen(name) + 1);
}

struct error *interpreted_add_class(struct dump_file *file, jvmtiEnv *jvmti, jclass class)
{
	AUTO_BUFFER entries = { 0 };
	struct error *error = NULL;
	jmethodID *methods = NULL;
	char *holder = NULL;
	jint count = 0;

	if ((*jvmti)->GetClassMethods(jvmti, class, &count, &methods) ||
	    (*jvmti)->GetClassSignature(jvmti, class, &holder, NULL))
		count = 0;
	for (jint i = 0; i < count && !error; i++) {
		add_function(&entries, jvmti, holder, methods[i]);
		if (i + 1 < count && entries.size < JIT_MOST_FUNCTIONS_BYTES / 2)
			continue;
		error = dump_file_add_functions(file, &entries);
		entries.size = 0;
	}
	give_back(jvmti, holder);
	give_back(jvmti, methods);
	return error;
}

struct error *interpreted_add_loaded_classes(struct dump_file *file, jvmtiEnv *jvmti)
{
	struct error *error = NULL;
	jclass *classes;
	jint count;

	if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes))
		return NULL;
	for (jint i = 0; i < count && !error; i++)
		error = interpreted_add_class(file, jvmti, classes[i]);
	give_back(jvmti, classes);
	return error;
}
