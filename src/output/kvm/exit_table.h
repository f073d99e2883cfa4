#pragma once

#include "analysis/kvm/exits.h"

void exit_table_print(const struct exit_rows *rows, const struct exit_options *options, struct buffer *out);
