/* What a block is for. */
#ifndef VS_PROGRAM_ROLES_H
#define VS_PROGRAM_ROLES_H

#include <vramsim/explain.h>

#include "program/program.h"

vs_purpose vs_purpose_of(const vs_program *program, uint32_t allocation);

#endif
