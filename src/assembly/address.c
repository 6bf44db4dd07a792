#include "assembly/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "util/buffer.h"

static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};

struct address address_of(const uint8_t ip[16], uint16_t port)
{
    struct address address = {.port = port};

    memcpy(address.ip, ip, sizeof(address.ip));
    return address;
}

bool address_is_ipv4(const struct address *address)
{
    return memcmp(address->ip, ipv4_prefix, sizeof(ipv4_prefix)) == 0;
}

bool address_is_loopback(const struct address *address)
{
    if (address_is_ipv4(address))
        return address->ip[sizeof(ipv4_prefix)] == IN_LOOPBACKNET;
    return memcmp(address->ip, &in6addr_loopback, sizeof(address->ip)) == 0;
}

struct address address_wildcard(const struct address *address, bool is_ipv4)
{
    struct address wildcard = {.port = address->port};

    if (is_ipv4)
        memcpy(wildcard.ip, ipv4_prefix, sizeof(ipv4_prefix));
    return wildcard;
}

struct address_text address_ip(const struct address *address)
{
    struct address_text text;

    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->ip + sizeof(ipv4_prefix), text.string, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, address->ip, text.string, INET6_ADDRSTRLEN);
    return text;
}

struct address_text address_with_port(const struct address *address)
{
    struct address_text ip = address_ip(address);
    struct address_text text;

    snprintf(text.string, sizeof(text.string), address_is_ipv4(address) ? "%.45s:%u" : "[%.45s]:%u",
             ip.string, address->port);
    return text;
}

char *address_of_unix_path(struct text path)
{
    struct buffer spelling = {0};

    buffer_append_string(&spelling, "unix:");
    if (path.length && path.data[0] == '\0') {
        buffer_append_string(&spelling, "@");
        path = text_skip(path, 1);
    }
    buffer_append_printable(&spelling, text_of_field(path.data, path.length));
    return buffer_release(&spelling);
}
