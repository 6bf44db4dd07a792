/* Tries each thing that a capture needs, without observing any process. */
#pragma once

#include <stdbool.h>

#include "capture/scope.h"

enum verdict {
    VERDICT_OK,
    VERDICT_LIMITED, /* a capture works, and lacks something */
    VERDICT_MISSING, /* no capture works */
};

struct finding {
    const char *name;
    enum verdict verdict;
    struct error detail; /* what was found, or what is missing and how to mend it */
};

/* Appends a struct finding for each check that could be made. */
void diagnose(const struct scope_request *request, struct buffer *findings);
