/*
 * A connection in TLS is sealed until a probe gives its plaintext. One that stays so is one opaque
 * call, unless its other end can be read: that end then counts the calls.
 */
#pragma once

#include "assembly/internal.h"

bool is_in_tls(const struct connection *connection);
/* Whether either end has probes that would give its plaintext. */
bool tls_can_be_read(const struct connection *connection);
void tls_note_announcement(struct connection *connection, const struct connection_record *record);
/*
 * Whether a connection with no call so far is to be given up as unread, which is then noted as a
 * gap. `has_waited` is set once it has long been as it is, and `is_over` at the last chance.
 */
bool tls_is_unread(struct assembler *assembler, struct connection *connection, bool has_waited,
                   bool is_over);
