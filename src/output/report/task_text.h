/* The text of `report --tasks` and `--mmaps`. */
#pragma once

#include "analysis/task_tree.h"
#include "base/sink.h"

MUST_USE struct error *task_text_write(const struct task_tree *tree, bool with_mappings, struct sink *sink);
