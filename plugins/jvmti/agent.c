/* A JVMTI agent that describes all code that the JVM generates in a jitdump. */
#include <stdio.h>

#include "debug_record.h"
#include "dump_file.h"
#include "method.h"

/* Returns whether there was an error. The agent is its own program, with no command above it. */
static bool report(struct error *error)
{
	if (error)
		fprintf(stderr, "brisk-jvmti: %s\n", error->message);
	return error_discard(error);
}

static struct dump_file *file_of(jvmtiEnv *jvmti)
{
	void *file = NULL;

	(*jvmti)->GetEnvironmentLocalStorage(jvmti, &file);
	return file;
}

static void JNICALL on_method_compiled(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
				       UNUSED jint map_length, UNUSED const jvmtiAddrLocationMap *map,
				       const void *compile_info)
{
	AUTO_BUFFER debug_record = { 0 };
	struct method method;

	method_init(&method, jvmti, id);
	debug_record_build(&debug_record, jvmti, code, (size_t)size, compile_info);
	report(dump_file_add_code(file_of(jvmti), method.name, code, (size_t)size, &debug_record));
	method_deinit(&method, jvmti);
}

/* The interpreter and stubs. */
static void JNICALL on_code_generated(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
	if (size > 0)
		report(dump_file_add_code(file_of(jvmti), name, code, (size_t)size, &(struct buffer){ 0 }));
}

static const jvmtiEvent events[] = { JVMTI_EVENT_DYNAMIC_CODE_GENERATED, JVMTI_EVENT_COMPILED_METHOD_LOAD };

static struct error *listen(jvmtiEnv *jvmti, struct dump_file *file, bool is_running)
{
	const jvmtiCapabilities capabilities = {
		.can_generate_compiled_method_load_events = 1,
		.can_get_line_numbers = 1,
		.can_get_source_file_name = 1,
	};
	const jvmtiEventCallbacks callbacks = {
		.CompiledMethodLoad = on_method_compiled,
		.DynamicCodeGenerated = on_code_generated,
	};
	jvmtiError failure = (*jvmti)->SetEnvironmentLocalStorage(jvmti, file)	     ?:
				     (*jvmti)->AddCapabilities(jvmti, &capabilities) ?:
				     (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));

	for (size_t i = 0; i < COUNT_OF(events) && !failure; i++) {
		failure = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
		if (!failure && is_running)
			failure = (*jvmti)->GenerateEvents(jvmti, events[i]);
	}
	return failure ? error_create("this JVM does not report compiled code (JVMTI error %d)", failure) :
			 NULL;
}

static struct error *start(JavaVM *machine, const char *options, bool is_running)
{
	jvmtiEnv *jvmti;

	if (options && *options)
		return error_create("the agent takes no options; JITDUMPDIR says where it writes");
	if ((*machine)->GetEnv(machine, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
		return error_create("this JVM has no tool interface");
	AUTO_FREE struct dump_file *file = NEW(struct dump_file);

	TRY(error_append(dump_file_open(file), "; set JITDUMPDIR to a folder that allows this"));
	/* The file lives as long as the process: compiler threads report code until the very end. */
	return listen(jvmti, TAKE(file), is_running);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, UNUSED void *reserved)
{
	return report(start(vm, options, false)) ? JNI_ERR : JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, UNUSED void *reserved)
{
	return report(start(vm, options, true)) ? JNI_ERR : JNI_OK;
}
