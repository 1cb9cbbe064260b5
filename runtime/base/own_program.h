/* The programs and data that are installed with the runtime. */
#pragma once

/* Its path, beside the runtime's binary or in ../libexec/agentsbx, or NULL with an error. */
const char *own_program(const char *name);

/* Sealing the binary loses its path, so note that first. An exec of the sealed binary needs
 * own_program_export before it, and own_program_import after it. */
void own_program_remember(void);
void own_program_export(void);
void own_program_import(void);
