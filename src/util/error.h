/* A function that can fail returns -1 or NULL, and leaves one line for the user in its error. */
#pragma once

struct error {
    char message[1024];
};

/* Sets the message, which may quote the previous one, and returns -1. %m stands for errno. */
int fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints "callmap: ..." as one line on standard error, with control characters made visible. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
