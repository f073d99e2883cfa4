/* The text of single instructions. objdump runs once for each function that is asked about. */
#pragma once

#include "base/notes.h"
#include "replay/frame.h"

/* The notes say why some code cannot be shown. */
struct disassembler *disassembler_create(struct notes *notes);
void disassembler_destroy(struct disassembler *disassembler);

/* Such as "mov    %rdi,%rax", which lives as long as the disassembler; or NULL. For any thread. */
const char *disassembler_text(struct disassembler *disassembler, const struct frame *frame);
