/* Exports what CPython 3.99 would, with data that means nothing, and spins for a while. */
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096] = "xdebugpy\xff\xff\xff", PyCode_Type[512], PyType_Type[512];

void PyEval_EvalFrameEx(void)
{
}

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		_PyEval_EvalFrameDefault();
	return 0;
}
