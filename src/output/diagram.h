/*
 * A map as boxes and arrows, for the formats that draw it. A service is a group of endpoints, and
 * has a node of its own for the calls that have no endpoint at that end. Nodes are known by number,
 * so a name is only ever a label.
 */
#pragma once

#include <stdio.h>

#include "topology/map.h"

/* How one language spells each part. */
struct diagram_syntax {
    void (*start_group)(FILE *stream, size_t number, const char *label);
    void (*end_group)(FILE *stream);
    void (*node)(FILE *stream, size_t number, const char *label, bool is_service, bool in_group);
    void (*arrow)(FILE *stream, size_t from, size_t to, const char *label,
                  const struct map_edge *edge);
};

/* Prints the groups and nodes, and then one arrow for each of the map's edges, in their order. */
void diagram_print(const struct map *map, const struct diagram_syntax *syntax, FILE *stream);
