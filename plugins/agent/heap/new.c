/*
 * Stands in for C++'s operators, because jemalloc and tcmalloc have their own, which do not call malloc. All
 * other operators are only passed on. An exception may pass through here, so no state is held during a call.
 *
 * Every form takes at most three words, and ignores any more.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "heap.h"

/* clang-format off */
#define EACH_NEW(DO, array) \
	DO(_Zn##array##m) DO(_Zn##array##mRKSt9nothrow_t) \
	DO(_Zn##array##mSt11align_val_t) DO(_Zn##array##mSt11align_val_tRKSt9nothrow_t)
#define EACH_DELETE(DO, array) \
	DO(_Zd##array##Pv) DO(_Zd##array##Pvm) DO(_Zd##array##PvRKSt9nothrow_t) \
	DO(_Zd##array##PvSt11align_val_t) DO(_Zd##array##PvmSt11align_val_t) \
	DO(_Zd##array##PvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */
#define EACH_OPERATOR(DO) EACH_NEW(DO, w) EACH_NEW(DO, a) EACH_DELETE(DO, l) EACH_DELETE(DO, a)

typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

struct operator_form {
	const char *name;
	void *_Atomic next;
	atomic_bool is_allocators;
};

#define DEFINE_FORM(symbol) static struct operator_form form##symbol = { #symbol };
EACH_OPERATOR(DEFINE_FORM)

/* For a library that was opened before we could hide our operators, and has the only real ones. */
static void *plain_new(size_t size, UNUSED uintptr_t second, UNUSED uintptr_t third)
{
	return malloc(size);
}

static void *aligned_new(size_t size, uintptr_t alignment, UNUSED uintptr_t third)
{
	return aligned_alloc(alignment, ALIGN_UP(size, alignment));
}

static void plain_delete(void *block, UNUSED uintptr_t second, UNUSED uintptr_t third)
{
	free(block);
}

static bool is_new(const struct operator_form *form)
{
	return form->name[2] == 'n';
}

/* Returns whether there is a real one. */
static __attribute__((noinline)) bool find(struct operator_form *form)
{
	void *real = dlsym(RTLD_NEXT, form->name);
	void *substitute = !is_new(form)	       ? (void *)plain_delete :
			   strstr(form->name, "align") ? (void *)aligned_new :
							 (void *)plain_new;

	allocator_find();
	form->is_allocators = code_range_holds(allocator_code, (uintptr_t)real);
	form->next = real ?: substitute;
	return real;
}

static inline void *next_of(struct operator_form *form)
{
	if (UNLIKELY(!form->next))
		find(form);
	return form->next;
}

static ALWAYS_INLINE void *obtain(struct operator_form *form, size_t size, uintptr_t second, uintptr_t third)
{
	new_function *next = next_of(form);

	if (!form->is_allocators || heap_passes_over(size))
		return next(size, second, third);
	uintptr_t caller = CALLER;

	return heap_sample(next(size, second, third), size, caller);
}

static ALWAYS_INLINE void release(struct operator_form *form, void *block, uintptr_t second, uintptr_t third)
{
	delete_function *next = next_of(form);

	if (form->is_allocators && blocks_may_hold(block))
		heap_release(block);
	next(block, second, third);
}

#define DEFINE_NEW(symbol)                                                \
	EXPORTED new_function own##symbol __asm__(#symbol);               \
	void *own##symbol(size_t size, uintptr_t second, uintptr_t third) \
	{                                                                 \
		return obtain(&form##symbol, size, second, third);        \
	}
#define DEFINE_DELETE(symbol)                                            \
	EXPORTED delete_function own##symbol __asm__(#symbol);           \
	void own##symbol(void *block, uintptr_t second, uintptr_t third) \
	{                                                                \
		release(&form##symbol, block, second, third);            \
	}

EACH_NEW(DEFINE_NEW, w)
EACH_NEW(DEFINE_NEW, a)
EACH_DELETE(DEFINE_DELETE, l)
EACH_DELETE(DEFINE_DELETE, a)

static ElfW(Sym) * symbol_at(const void *address)
{
	void *symbol = NULL;
	Dl_info place;

	return dladdr1(address, &place, &symbol, RTLD_DL_SYMENT) ? symbol : NULL;
}

/*
 * A C program may open a C++ library later, whose operators we could not find. It must get those and not ours,
 * and the dynamic linker passes over a symbol without a value. Our symbols share no page with our code.
 */
static void hide(const void *own)
{
	ElfW(Sym) *symbol = symbol_at(own);

	if (symbol)
		binding_store(&symbol->st_value, 0, PROT_READ);
}

void operators_prepare(struct code_range *wrappers, size_t most)
{
#define LIST_FORM(symbol) { &form##symbol, own##symbol },
	static const struct {
		struct operator_form *form;
		const void *own;
	} all[] = { EACH_OPERATOR(LIST_FORM) };

	for (size_t i = 0, count = 0; i < COUNT_OF(all); i++) {
		struct operator_form *form = all[i].form;

		if (!find(form)) {
			hide(all[i].own);
			continue;
		}
		const ElfW(Sym) *real = is_new(form) && !form->is_allocators ? symbol_at(form->next) : NULL;

		if (real && count < most)
			wrappers[count++] = (struct code_range){ (uintptr_t)form->next, real->st_size };
	}
}
