/* What tells this host from others, when their recordings are merged. */
#pragma once

#include "util/buffer.h"

struct host_facts {
    char *name;
    char *machine_id, *boot_id; /* each may be NULL */
    char *kernel;
    struct buffer addresses; /* char *, without loopback's */
};

struct host_facts host_facts_gather(void);
void host_facts_free(struct host_facts *facts);
