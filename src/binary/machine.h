/* All that depends on the processor. One file implements it for each architecture. */
#pragma once

#include "binary/image.h"
#include "util/error.h"

/* Whether the executable is a 64-bit one for this architecture. */
bool machine_is_native(const struct image *image);

enum relocation_kind {
    RELOCATION_OTHER,
    RELOCATION_RELATIVE, /* the load bias plus the addend */
    RELOCATION_ADDRESS,  /* a symbol's address */
    RELOCATION_COPY,     /* a library's variable moves here */
};

enum relocation_kind machine_relocation(uint32_t type);

/* What the stack check that opens a Go function shows. */
struct go_prologue {
    int32_t goroutine_tls;    /* as in struct go_layout */
    uint32_t stack_arguments; /* likewise; right only for a function that takes two pointers */
    /* An instruction that uprobes emulate, which every call reaches with its arguments intact. */
    uint64_t probe;
};

/* Fails unless each instruction is one that the Go compiler writes there. */
int machine_read_go_prologue(const struct image *image, struct extent function,
                             struct go_prologue *prologue, struct error *error);

/* The address of the Go slice whose pointer and length a function loads first, or 0. */
uint64_t machine_find_global_slice(const struct image *image, struct extent function);
