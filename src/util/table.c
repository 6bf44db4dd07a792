#include "util/table.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "util/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct table_entry {
    struct table_entry *same_bucket;
    struct table_entry *previous, *next;
    uint64_t hash;
    struct text key; /* stored after the value */
    alignas(max_align_t) char value[];
};

/* Strangers choose many keys, so they must not be able to choose collisions. */
static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
    memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));
}

uint64_t table_hash(struct text key)
{
    return XXH3_64bits_withSeed(key.data, key.length, seed);
}

static struct table_entry *entry_of(const void *value)
{
    return (struct table_entry *)((uintptr_t)value - offsetof(struct table_entry, value));
}

static struct table_entry **bucket_of(const struct table *table, uint64_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static void *find(const struct table *table, struct text key, uint64_t hash)
{
    if (!table->count)
        return NULL;
    for (struct table_entry *entry = *bucket_of(table, hash); entry; entry = entry->same_bucket) {
        if (entry->hash == hash && entry->key.length == key.length &&
            (!key.length || memcmp(entry->key.data, key.data, key.length) == 0))
            return entry->value;
    }
    return NULL;
}

static void link_to_bucket(struct table *table, struct table_entry *entry)
{
    struct table_entry **bucket = bucket_of(table, entry->hash);

    entry->same_bucket = *bucket;
    *bucket = entry;
}

static void grow(struct table *table)
{
    free((void *)table->buckets);
    table->bucket_count = table->bucket_count ? table->bucket_count * 2 : 8;
    table->buckets = (struct table_entry **)allocate(table->bucket_count * sizeof(void *));
    for (struct table_entry *entry = table->first; entry; entry = entry->next)
        link_to_bucket(table, entry);
}

void table_free(struct table *table)
{
    for (struct table_entry *entry = table->first, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    free((void *)table->buckets);
    *table = (struct table){0};
}

void *table_find(const struct table *table, struct text key)
{
    return find(table, key, table_hash(key));
}

void *table_insert(struct table *table, struct text key, size_t value_size, bool *added)
{
    uint64_t hash = table_hash(key);
    void *value = find(table, key, hash);

    if (added)
        *added = !value;
    if (value)
        return value;
    if (table->count >= table->bucket_count)
        grow(table);

    struct table_entry *entry = allocate(sizeof(*entry) + value_size + key.length + 1);
    if (key.length)
        memcpy(entry->value + value_size, key.data, key.length);
    entry->key = (struct text){entry->value + value_size, key.length};
    entry->hash = hash;
    entry->previous = table->last;
    *(table->last ? &table->last->next : &table->first) = entry;
    table->last = entry;
    table->count++;
    link_to_bucket(table, entry);
    return entry->value;
}

void table_remove(struct table *table, void *value)
{
    struct table_entry *entry = entry_of(value);
    struct table_entry **link = bucket_of(table, entry->hash);

    while (*link != entry)
        link = &(*link)->same_bucket;
    *link = entry->same_bucket;
    *(entry->previous ? &entry->previous->next : &table->first) = entry->next;
    *(entry->next ? &entry->next->previous : &table->last) = entry->previous;
    table->count--;
    free(entry);
}

struct text table_key(const void *value)
{
    return entry_of(value)->key;
}

const char *table_intern(struct table *table, struct text text)
{
    return table_key(table_insert(table, text, 0, NULL)).data;
}

void *table_first(const struct table *table)
{
    return table->first ? table->first->value : NULL;
}

void *table_next(const void *value)
{
    struct table_entry *next = value ? entry_of(value)->next : NULL;

    return next ? next->value : NULL;
}
