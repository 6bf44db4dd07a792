/* What a process runs, told from its executable and its command line. */
#pragma once

#include "util/text.h"

/* The path without the " (deleted)" that the kernel adds once the file is replaced. */
struct text executable_path(const char *executable);
struct text base_name(struct text path);
/* The executable's base name, unless that is known to mislead. */
struct text program_name(const char *executable, struct text arguments);

/*
 * For an interpreter: its script, module, jar or main class as given, or else its php-fpm pool or
 * the first word of its title. Otherwise empty. It is never any other argument.
 */
struct text program_script(const char *executable, struct text arguments);
