/* A column of a batch. It owns the engine's memory, so that nothing is copied and a script may keep it. */
#pragma once

#include "interpreter.h"

/* The base class of columns: their memory, the buffer protocol and sum_by. */
PyObject *column_base_type_create(void);

/* Takes over the given column's data. `type` derives from that base class. */
PyObject *column_create(PyObject *type, struct script_column *given, size_t rows);
