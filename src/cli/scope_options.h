/* The options by which every capturing command takes its SCOPE. They fill a scope_request. */
#pragma once

#include "capture/scope.h"
#include "cli/options.h"

#define SCOPE_TITLE "Scope (they repeat and combine, with -- COMMAND too, and take in descendants)"

extern const struct option_row scope_options[];

/* Parses the words of a command that takes a SCOPE and no operands. */
int scope_options_parse(const struct option_group *groups, char **words,
                        struct arguments *arguments, struct scope_request *request,
                        struct error *error);
