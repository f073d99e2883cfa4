/* A JVMTI agent that describes all code that the JVM generates in a jitdump. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "debug_record.h"
#include "interpreted.h"
#include "method.h"

#define FOLDER_OPTION "folder="

struct agent {
	struct dump_file file;
	bool names_interpreted;
};

/* Returns whether there was an error. The agent is its own program, with no command above it. */
static bool report(struct error *error)
{
	if (error)
		fprintf(stderr, "brisk-jvmti: %s\n", error->message);
	return error_discard(error);
}

static struct agent *agent_of(jvmtiEnv *jvmti)
{
	void *agent = NULL;

	(*jvmti)->GetEnvironmentLocalStorage(jvmti, &agent);
	return agent;
}

static void JNICALL on_method_compiled(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
				       UNUSED jint map_length, UNUSED const jvmtiAddrLocationMap *map,
				       const void *compile_info)
{
	AUTO_BUFFER debug_record = { 0 };
	struct method method;

	method_init(&method, jvmti, id);
	debug_record_build(&debug_record, jvmti, code, (size_t)size, compile_info);
	report(dump_file_add_code(&agent_of(jvmti)->file, method.name, code, (size_t)size, &debug_record));
	method_deinit(&method, jvmti);
}

/* The interpreter and stubs. */
static void JNICALL on_code_generated(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
	struct agent *agent = agent_of(jvmti);
	AUTO_BUFFER debug_record = { 0 };

	if (agent->names_interpreted && text_equal(name, "Interpreter"))
		interpreted_describe_interpreter(&debug_record, code);
	if (size > 0)
		report(dump_file_add_code(&agent->file, name, code, (size_t)size, &debug_record));
}

/* It comes before any of the class's methods runs. */
static void JNICALL on_class_prepared(jvmtiEnv *jvmti, UNUSED JNIEnv *jni, UNUSED jthread thread,
				      jclass class)
{
	report(interpreted_add_class(&agent_of(jvmti)->file, jvmti, class));
}

static void JNICALL on_running(jvmtiEnv *jvmti, UNUSED JNIEnv *jni, UNUSED jthread thread)
{
	struct agent *agent = agent_of(jvmti);

	if (agent->names_interpreted &&
	    !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL))
		report(interpreted_add_loaded_classes(&agent->file, jvmti));
}

static const jvmtiEvent events[] = { JVMTI_EVENT_DYNAMIC_CODE_GENERATED, JVMTI_EVENT_COMPILED_METHOD_LOAD };

static struct error *listen(jvmtiEnv *jvmti, struct agent *agent, bool is_running)
{
	const jvmtiCapabilities capabilities = {
		.can_generate_compiled_method_load_events = 1,
		.can_get_line_numbers = 1,
		.can_get_source_file_name = 1,
	};
	const jvmtiEventCallbacks callbacks = {
		.CompiledMethodLoad = on_method_compiled,
		.DynamicCodeGenerated = on_code_generated,
		.ClassPrepare = on_class_prepared,
		.VMInit = on_running,
	};
	jvmtiError failure = (*jvmti)->SetEnvironmentLocalStorage(jvmti, agent)	     ?:
				     (*jvmti)->AddCapabilities(jvmti, &capabilities) ?:
				     (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));

	for (size_t i = 0; i < COUNT_OF(events) && !failure; i++) {
		failure = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
		if (!failure && is_running)
			failure = (*jvmti)->GenerateEvents(jvmti, events[i]);
	}
	if (!failure && is_running)
		on_running(jvmti, NULL, NULL);
	else if (!failure)
		failure = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
	return failure ? error_create("this JVM does not report compiled code (JVMTI error %d)", failure) :
			 NULL;
}

static struct error *open_in_usual_folder(struct dump_file *file)
{
	AUTO_FREE char *folder = format_string("%s/.debug/jit", getenv("JITDUMPDIR")   ?:
									getenv("HOME") ?:
											 ".");

	return error_append(folder_create(folder, 0755) ?: dump_file_open(file, folder),
			    "; set JITDUMPDIR to a folder that allows this");
}

/* `folder` is NULL for the usual one. */
static struct error *start(JavaVM *machine, const char *folder, bool is_running)
{
	jvmtiEnv *jvmti;

	if ((*machine)->GetEnv(machine, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
		return error_create("this JVM has no tool interface");
	AUTO_FREE struct agent *agent = NEW(struct agent);

	agent->names_interpreted = interpreted_can_be_named(jvmti);
	TRY(folder ? dump_file_open(&agent->file, folder) : open_in_usual_folder(&agent->file));
	/* It lives as long as the process: compiler threads report code until the very end. */
	return listen(jvmti, TAKE(agent), is_running);
}

static jint start_with_options(JavaVM *machine, const char *options, bool is_running)
{
	if (!options || !*options)
		return report(start(machine, NULL, is_running)) ? JNI_ERR : JNI_OK;
	if (!text_starts_with(options, FOLDER_OPTION)) {
		report(error_create("the agent's only option is " FOLDER_OPTION "PATH"));
		return JNI_ERR;
	}
	/* A recorder has added us, and its folder may be gone by now. That must not stop the program. */
	error_discard(start(machine, options + strlen(FOLDER_OPTION), is_running));
	return JNI_OK;
}

/* The kernel's copy of a stack stops at a page that was never used, and the function that starts the JVM has one. */
static void touch_callers_frames(void)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	pthread_attr_t attributes;
	void *lowest = NULL;
	size_t size = 0;

	if (pthread_getattr_np(pthread_self(), &attributes))
		return;
	pthread_attr_getstack(&attributes, &lowest, &size);
	pthread_attr_destroy(&attributes);
	for (size_t at = here - (uintptr_t)lowest; at < size; at += (size_t)getpagesize())
		(void)((const volatile char *)lowest)[at];
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, UNUSED void *reserved)
{
	touch_callers_frames();
	return start_with_options(vm, options, false);
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, UNUSED void *reserved)
{
	return start_with_options(vm, options, true);
}
