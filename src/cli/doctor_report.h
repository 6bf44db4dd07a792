/* Prints what `doctor` has found, to standard output. */
#pragma once

#include "capture/diagnosis.h"

void doctor_print_table(const struct diagnosis *diagnosis);
void doctor_print_json(const struct diagnosis *diagnosis, bool can_record);
