/* Names the container or systemd unit that a cgroup belongs to. */
#pragma once

#include "util/buffer.h"
#include "util/table.h"

struct cgroup_names {
    char *own_cgroup;
    char *root;              /* above the container runtimes' files */
    struct table containers; /* of struct buffer, by id: the names already looked up */
};

void cgroup_names_free(struct cgroup_names *names);

/* Fills an empty buffer with raw bytes, or leaves it empty if the cgroup names nothing. */
void cgroup_append_name(struct cgroup_names *names, const char *cgroup, struct buffer *name);
