#include "naming/cgroups.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "naming/containers.h"
#include "naming/identifiers.h"
#include "naming/program.h"

#define MAX_REMEMBERED_CONTAINERS 4096

/* Runtimes that put the container's name in its cgroup's. */
static const struct {
    const char *parent, *prefix, *suffix;
} machines[] = {
    {NULL, "lxc.payload.", ""},
    {"lxc.payload", "", ""},
    {"lxc", "", ""},
    {NULL, "systemd-nspawn@", ".service"},
    {"machine.slice", "machine-", ".scope"},
};

/* Units that hold other people's programs, and those whose name is made up for one run. */
static const char *const anonymous_units[] = {
    "user",        "init",         "run-u[0-9]*", "run-r[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*",
    "run-p[0-9]*", "run-[0-9]*",   "ssh",         "sshd",
    "getty",       "serial-getty", "cron",        "crond",
    "atd",         "rc-local",     "supervisor",  "supervisord",
};

static void forget_containers(struct cgroup_names *names)
{
    TABLE_EACH(struct buffer, name, &names->containers)
        buffer_free(name);
    table_free(&names->containers);
}

void cgroup_names_free(struct cgroup_names *names)
{
    forget_containers(names);
    free(names->own_cgroup);
    free(names->root);
}

static struct text parent_of(struct text path)
{
    const char *slash = memrchr(path.data, '/', path.length);

    return (struct text){path.data, slash ? (size_t)(slash - path.data) : 0};
}

static bool holds_observer(const struct cgroup_names *names, struct text path)
{
    return strncmp(names->own_cgroup, path.data, path.length) == 0 &&
           (names->own_cgroup[path.length] == '\0' || names->own_cgroup[path.length] == '/');
}

/* The id in ID, docker-ID.scope, or kubepods-....slice:cri-containerd:ID. */
static struct text container_id_in(struct text level)
{
    size_t run = 0;

    for (size_t i = 0; i < level.length && run < CONTAINER_ID_LENGTH; i++) {
        run = isxdigit((unsigned char)level.data[i]) ? run + 1 : 0;
        if (run == CONTAINER_ID_LENGTH)
            return (struct text){level.data + i + 1 - run, run};
    }
    return text_of("");
}

static void append_container(struct cgroup_names *names, struct text id, struct buffer *name)
{
    bool added;

    if (names->containers.count >= MAX_REMEMBERED_CONTAINERS)
        forget_containers(names);

    struct buffer *known = table_insert(&names->containers, id, sizeof(*known), &added);
    if (added)
        container_append_name(known, names->root, id);
    buffer_append(name, known->data, known->length);
}

/* systemd writes a dash within a name as \x2d. */
static void append_unescaped(struct buffer *name, struct text escaped)
{
    while (escaped.length) {
        bool is_dash = text_starts_with(escaped, "\\x2d");

        buffer_append(name, is_dash ? "-" : escaped.data, 1);
        escaped = text_skip(escaped, is_dash ? 4 : 1);
    }
}

/* Returns whether this cgroup is a container's own, even if it has no name. */
static bool name_container(struct cgroup_names *names, struct text path, struct buffer *name)
{
    struct text level = base_name(path);
    struct text id = container_id_in(level);
    uint64_t number;

    if (id.length) {
        /* Podman's and CRI-O's monitor has the container's id, and is no part of it. */
        if (!memmem(level.data, level.length, "conmon", strlen("conmon")))
            append_container(names, id, name);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct text machine = text_skip(level, strlen(machines[i].prefix));

        if ((machines[i].parent && !text_is(base_name(parent_of(path)), machines[i].parent)) ||
            !text_starts_with(level, machines[i].prefix) ||
            !text_ends_with(machine, machines[i].suffix))
            continue;
        machine.length -= strlen(machines[i].suffix);
        if (!text_to_number(machine, &number))
            append_unescaped(name, machine);
        return true;
    }
    return false;
}

/* Returns whether this cgroup is a unit's own, even if it has no name. */
static bool name_unit(struct text path, struct buffer *name)
{
    struct text unit = base_name(path);
    bool is_scope = text_ends_with(unit, ".scope");

    if (!is_scope && !text_ends_with(unit, ".service"))
        return false;
    unit.length -= strlen(is_scope ? ".scope" : ".service");
    /* Scopes are mostly logins and terminals, but for those made by systemd-run --scope --unit. */
    if (is_scope && (!text_is(base_name(parent_of(path)), "system.slice") || is_identifier(unit)))
        return true;

    append_unescaped(name, text_take(&unit, '@'));
    for (size_t i = 0; i < COUNT_OF(anonymous_units); i++) {
        if (fnmatch(anonymous_units[i], buffer_string(name), 0) == 0)
            buffer_truncate(name, 0);
    }
    return true;
}

void cgroup_append_name(struct cgroup_names *names, const char *cgroup, struct buffer *name)
{
    struct text container = text_of(cgroup);

    /* Both searches go outwards, and stop short of what the observer is in. */
    while (container.length && !holds_observer(names, container) &&
           !name_container(names, container, name))
        container = parent_of(container);
    if (name->length)
        return;

    /* A unit around a container is the runtime's, so only one within it counts. */
    struct text unit = text_of(cgroup);
    while (unit.length > container.length && !name_unit(unit, name))
        unit = parent_of(unit);
}
