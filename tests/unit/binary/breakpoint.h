#pragma once

#include "binary/go.h"

/*
 * Runs the subject up to its probe site, and there follows the layout as the kernel side does: to
 * the goroutine, the request, its contexts and the socket. Fails the test at the first wrong value.
 */
void check_at_probe(int file, const struct go_program *program);
