#include "analysis/annotate/jit_objects.h"

#include <errno.h>

#include "symbols/elf/image.h"

struct error *jit_objects_add(struct jit_objects *objects, const char *path, struct notes *notes)
{
	AUTO_ELF_IMAGE *image = NULL;

	TRY(error_append(elf_image_open(path, &image),
			 "; name the JIT's object files first, and then its maps"));
	AUTO_FREE char *whole_path = realpath(path, NULL);

	if (!whole_path)
		return error_system(errno, "cannot find %s", path);
	if (!objects->store)
		objects->store =
			binary_store_create(&(struct symbol_options){ .demangle = true, .force = true },
					    &(struct recorded_system){ .machine = image->machine }, notes);
	struct binary *binary =
		binary_store_get(objects->store, &(struct binary_identity){ BINARY_FILE, whole_path });

	if (binary_number(binary) == objects->binaries.count)
		VECTOR_PUSH(&objects->binaries, binary);
	return NULL;
}

void jit_objects_deinit(struct jit_objects *objects)
{
	binary_store_destroy(objects->store);
	VECTOR_DEINIT(&objects->binaries);
}

struct candidate {
	struct binary *binary;
	const struct symbol *symbol;
	int likeness;
};

static uint64_t size_of(const struct symbol *symbol)
{
	return symbol->end - symbol->start;
}

static bool have_same_code(const struct candidate *a, const struct candidate *b)
{
	uint8_t first[256], second[sizeof(first)];
	uint64_t size = size_of(a->symbol);

	if (size != size_of(b->symbol))
		return false;
	for (uint64_t done = 0; done < size; done += sizeof(first)) {
		size_t part = (size_t)MINIMUM(size - done, (uint64_t)sizeof(first));

		if (!binary_read(a->binary, a->symbol->start + done, part, first) ||
		    !binary_read(b->binary, b->symbol->start + done, part, second) ||
		    memcmp(first, second, part) != 0)
			return false;
	}
	return true;
}

/* Every process numbers its kernels from 0, so names repeat. The pid tells them apart, or else the size. */
static struct error *find_code(const struct jit_objects *objects, const struct jit_function *function,
			       struct candidate *best)
{
	const char *name = function->mapped->raw_name;
	struct binary *rival = NULL;

	VECTOR_FOR_EACH (binary, &objects->binaries) {
		int32_t pid = jit_file_pid(binary_name(*binary));
		struct candidate next = { *binary };

		while ((next.symbol = binary_find_symbol_named(*binary, name, next.symbol))) {
			next.likeness = 1 + (size_of(next.symbol) == size_of(function->mapped)) +
					2 * (pid && pid == function->map->pid);
			if (next.likeness > best->likeness) {
				*best = next;
				rival = NULL;
			} else if (next.likeness == best->likeness && !have_same_code(best, &next)) {
				rival = *binary;
			}
		}
	}
	if (!best->symbol)
		return error_create("none of the object files defines it; add the one that does");
	if (rival)
		return error_create("%s and %s define it differently; name only the one that ran",
				    binary_name(best->binary), binary_name(rival));
	return NULL;
}

static struct jit_function start_function(const struct jit_objects *objects, const struct jit_hit *hit)
{
	struct jit_function function = { hit->map, hit->symbol, hit->event };
	struct candidate code = { 0 };

	function.error = find_code(objects, &function, &code);
	if (!function.error && code.symbol)
		function.function = sampled_function_create(code.binary, code.symbol, 1);
	return function;
}

static void add_hit(struct jit_function *function, const struct jit_hit *hit)
{
	struct sampled_function *sampled = function->function;

	if (!sampled)
		return;
	if (hit->distance < size_of(sampled->symbol)) {
		sampled_function_add(sampled, (struct sampled_offset){ sampled->symbol->start + hit->distance,
								       0, hit->counts });
		return;
	}
	function->error =
		error_create("samples fell beyond its end in %s; name the object file of the recorded run",
			     binary_name(sampled->binary));
	sampled_function_destroy(TAKE(function->function));
}

static int compare_heat(const void *first, const void *second)
{
	const struct jit_function *a = first, *b = second;
	uint64_t heat_a = a->function ? a->function->totals->samples : 0;
	uint64_t heat_b = b->function ? b->function->totals->samples : 0;

	return COMPARE(a->event, b->event)     ?:
		       COMPARE(heat_b, heat_a) ?:
		       COMPARE(a->map, b->map) ?:
						 COMPARE(a->mapped->start, b->mapped->start);
}

void jit_functions_gather(struct jit_functions *functions, const struct jit_samples *samples,
			  const struct jit_objects *objects, const struct string_list *names,
			  const bool *events)
{
	VECTOR_FOR_EACH (hit, &samples->hits) {
		if (!events[hit->event] ||
		    (names->count && !string_list_contains(names, hit->symbol->raw_name)))
			continue;
		if (!functions->count || VECTOR_LAST(functions).mapped != hit->symbol ||
		    VECTOR_LAST(functions).event != hit->event)
			VECTOR_PUSH(functions, start_function(objects, hit));
		add_hit(&VECTOR_LAST(functions), hit);
	}
	VECTOR_FOR_EACH (function, functions)
		if (function->function)
			sampled_function_finish(function->function);
	VECTOR_SORT(functions, compare_heat);
}

void jit_functions_deinit(struct jit_functions *functions)
{
	VECTOR_FOR_EACH (function, functions) {
		sampled_function_destroy(function->function);
		error_discard(function->error);
	}
	VECTOR_DEINIT(functions);
}
