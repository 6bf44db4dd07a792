#include "naming/services.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "naming/cgroups.h"
#include "naming/program.h"
#include "util/lexicon.h"

#define MAX_NAME_LENGTH 128
#define MAX_NAMES 16384

enum rule_kind {
    RULE_EXECUTABLE,
    RULE_CGROUP,
    RULE_PORT,
    RULE_HOST,
    RULE_KIND_COUNT,
};

static const char *const rule_kinds[RULE_KIND_COUNT] = {"exe", "cgroup", "port", "host"};

struct rule {
    const char *name;
    enum rule_kind kind;
    char *glob;
    uint16_t port;
};

struct services {
    struct buffer rules; /* of struct rule */
    struct cgroup_names cgroups;
    struct table names;
};

struct services *services_new(const char *own_cgroup)
{
    struct services *services = allocate(sizeof(*services));

    services->cgroups.own_cgroup = string_copy(own_cgroup ? own_cgroup : "");
    services->cgroups.root = string_copy("");
    return services;
}

static void free_rules(struct services *services)
{
    BUFFER_EACH(struct rule, rule, &services->rules)
        free(rule->glob);
    buffer_free(&services->rules);
}

void services_free(struct services *services)
{
    if (!services)
        return;
    free_rules(services);
    cgroup_names_free(&services->cgroups);
    table_free(&services->names);
    free(services);
}

void services_set_root(struct services *services, const char *root)
{
    free(services->cgroups.root);
    services->cgroups.root = string_copy(root);
}

static const char *keep_name(struct services *services, struct text raw)
{
    CLEANUP(buffer_free) struct buffer name = {0};

    if (raw.length > MAX_NAME_LENGTH) {
        raw.length = MAX_NAME_LENGTH;
        /* Do not cut within a character. */
        for (int i = 0; i < 3 && (raw.data[raw.length] & 0xc0) == 0x80; i++)
            raw.length--;
    }
    buffer_append_printable(&name, raw);
    return lexicon_admit(&services->names, MAX_NAMES, buffer_text(&name)) ?: "{overflow}";
}

static void keep_names_of_rules(struct services *services)
{
    BUFFER_EACH(struct rule, rule, &services->rules)
        rule->name = lexicon_admit(&services->names, SIZE_MAX, text_of(rule->name));
}

void services_adopt_rules(struct services *services, struct services *from)
{
    free_rules(services);
    services->rules = from->rules;
    from->rules = (struct buffer){0};
    keep_names_of_rules(services);
}

void services_forget_unused(struct services *services)
{
    keep_names_of_rules(services);
    lexicon_forget_unused(&services->names);
}

static char *copy_text(struct text text)
{
    struct buffer copy = {0};

    buffer_append(&copy, text.data, text.length);
    return buffer_release(&copy);
}

/* People paste a cgroup as they see it in the file system. */
static struct text without_cgroup_mount(struct text glob)
{
    static const char *const mounts[] = {"/sys/fs/cgroup/unified/", "/sys/fs/cgroup/"};

    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        if (text_starts_with(glob, mounts[i]))
            glob = text_skip(glob, strlen(mounts[i]) - 1);
    }
    while (glob.length > 1 && text_ends_with(glob, "/"))
        glob.length--;
    return glob;
}

int services_add_rule(struct services *services, const char *rule, struct error *error)
{
    struct text value = text_of(rule);
    struct text name = text_trim(text_take(&value, '='));
    struct text kind_name = text_trim(text_take(&value, ':'));
    enum rule_kind kind = RULE_EXECUTABLE;
    uint64_t port = 0;

    while (kind < RULE_KIND_COUNT && !text_is(kind_name, rule_kinds[kind]))
        kind++;
    value = text_trim(value);
    if (!name.length || kind == RULE_KIND_COUNT || !value.length)
        return fail(error,
                    "--name takes NAME=exe:GLOB, NAME=cgroup:GLOB, NAME=port:N or NAME=host:GLOB, "
                    "not \"%s\"",
                    rule);
    if (name.length > MAX_NAME_LENGTH)
        return fail(error, "--name: the name is longer than %d bytes in \"%s\"", MAX_NAME_LENGTH,
                    rule);
    if (kind == RULE_PORT && (!text_to_number(value, &port) || !port || port > UINT16_MAX))
        return fail(error, "--name: the port must be a number from 1 to 65535 in \"%s\"", rule);

    *BUFFER_PUSH(&services->rules, struct rule) = (struct rule){
        .name = keep_name(services, name),
        .kind = kind,
        .glob = copy_text(kind == RULE_CGROUP ? without_cgroup_mount(value) : value),
        .port = (uint16_t)port,
    };
    return 0;
}

static bool matches(const char *glob, struct text text, int flags)
{
    AUTO_FREE char *string = copy_text(text);

    /* The comparison is for what only looks like a glob: [::1], or the \x2d of a unit. */
    return text.length && (strcmp(glob, string) == 0 || fnmatch(glob, string, flags) == 0);
}

static bool matches_file(const char *glob, struct text path)
{
    return matches(glob, strchr(glob, '/') ? path : base_name(path), 0);
}

/* A glob takes in the cgroups below those that it matches. A relative one may start at any level.
 */
static bool matches_cgroup(const char *glob, const char *cgroup)
{
    struct text rest = text_of(cgroup);

    while (!matches(glob, rest, FNM_LEADING_DIR | FNM_NOESCAPE)) {
        if (glob[0] == '/' || !rest.length)
            return strcmp(glob, "/") == 0;
        text_take(&rest, '/');
    }
    return true;
}

static bool matches_process(const struct rule *rule, const struct process_facts *facts,
                            struct text script)
{
    if (rule->kind == RULE_EXECUTABLE)
        return matches_file(rule->glob, executable_path(facts->executable)) ||
               matches_file(rule->glob, script);
    if (rule->kind == RULE_CGROUP)
        return matches_cgroup(rule->glob, facts->cgroup);
    for (size_t i = 0; rule->kind == RULE_PORT && i < facts->port_count; i++) {
        if (facts->ports[i] == rule->port)
            return true;
    }
    return false;
}

/* Not the 63 of /dev/fd/63, nor the dot of "node .". */
static bool is_telling(struct text name)
{
    uint64_t number;

    return name.length && !text_to_number(name, &number) && !text_is(name, ".") &&
           !text_is(name, "..") && !text_is(name, "stdin");
}

const char *services_name_process(struct services *services, const struct process_facts *facts)
{
    CLEANUP(buffer_free) struct buffer holder = {0};
    struct text script = program_script(facts->executable, facts->arguments);

    BUFFER_EACH(const struct rule, rule, &services->rules) {
        if (matches_process(rule, facts, script))
            return rule->name;
    }
    struct text name = text_trim(text_of(facts->declared_name));
    if (!name.length) {
        cgroup_append_name(&services->cgroups, facts->cgroup, &holder);
        name = buffer_text(&holder);
    }
    if (!name.length && is_telling(base_name(script)))
        name = base_name(script);
    if (!name.length)
        name = program_name(facts->executable, facts->arguments);
    return name.length ? keep_name(services, name) : "unknown";
}

/* The name in name:80, or the address in [::1]:80. */
static struct text without_port(struct text host)
{
    if (!text_starts_with(host, "["))
        return text_take(&host, ':');
    host = text_skip(host, 1);
    return text_take(&host, ']');
}

static bool matches_peer(const char *glob, struct text host, const char *ip, uint16_t port)
{
    if (matches(glob, host, FNM_CASEFOLD) || matches(glob, without_port(host), FNM_CASEFOLD) ||
        matches(glob, text_of(ip), FNM_CASEFOLD))
        return true;
    if (!*ip || !port)
        return false;

    AUTO_FREE char *address = string_format(strchr(ip, ':') ? "[%s]:%u" : "%s:%u", ip, port);
    return matches(glob, text_of(address), FNM_CASEFOLD);
}

const char *services_name_peer(const struct services *services, struct text host, const char *ip,
                               uint16_t port)
{
    BUFFER_EACH(const struct rule, rule, &services->rules) {
        if ((rule->kind == RULE_PORT && rule->port == port) ||
            (rule->kind == RULE_HOST && matches_peer(rule->glob, host, ip, port)))
            return rule->name;
    }
    return NULL;
}
