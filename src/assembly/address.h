/* One end of a TCP connection, and how addresses are spelled. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/text.h"

struct address {
    uint8_t ip[16]; /* IPv4 is mapped into IPv6 */
    uint16_t port;
};

struct address_text {
    char string[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

struct address address_of(const uint8_t ip[16], uint16_t port);
bool address_is_ipv4(const struct address *address);
bool address_is_loopback(const struct address *address);
/* 0.0.0.0 or [::], with the same port. */
struct address address_wildcard(const struct address *address, bool is_ipv4);

struct address_text address_ip(const struct address *address);
struct address_text address_with_port(const struct address *address);
/* Returns unix:/run/app.sock, or unix:@name for an abstract socket, to be freed. */
char *address_of_unix_path(struct text path);
