/* What the parts of a request's head mean. */
#pragma once

#include <stdbool.h>

#include "bpf/protocol/head.h"
#include "util/text.h"

/* The texts borrow from the head. No query, fragment or user name is among them. */
struct target {
    struct text method;
    struct text path; /* or "*", or CONNECT's host:port */
    struct text host; /* of the callee; empty if it is not known */
    bool is_path_cut;
    bool is_host_cut;
};

struct target head_target(const struct head *head, enum protocol protocol);
