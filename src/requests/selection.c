#include "requests/selection.h"

#include <ctype.h>

#include "source/endpoint_name.h"
#include "topology/order.h"
#include "util/nearest.h"

#define SHORTEST_ID 8

struct candidate {
    struct branch *root;
    int64_t duration; /* of the span that was asked for */
    size_t number;
};

/* The start of an id, or a whole traceparent. The text is empty if it is neither. */
static struct id_text parse_id(const char *string)
{
    struct text rest = text_trim(text_of(string));
    struct text digits = text_take(&rest, '-');
    struct id_text id = {0};

    if (digits.length == 2)
        digits = text_take(&rest, '-');
    else if (rest.length)
        return id;
    if (digits.length < SHORTEST_ID || digits.length >= sizeof(id.string))
        return id;
    for (size_t i = 0; i < digits.length; i++) {
        if (!isxdigit((unsigned char)digits.data[i]))
            return (struct id_text){0};
        id.string[i] = (char)tolower((unsigned char)digits.data[i]);
    }
    return id;
}

int selection_prepare(struct selection_settings *settings, struct error *error)
{
    settings->digits = parse_id(settings->trace_id ?: "");
    if (settings->trace_id && !settings->digits.string[0])
        return fail(error,
                    "--trace-id takes 32 hexadecimal digits, or the first %d or more, not '%s'",
                    SHORTEST_ID, settings->trace_id);
    return 0;
}

static const char *callee_of(const struct trace_span *span)
{
    return span->kind == SPAN_SERVER ? span->service : span->peer;
}

/* 'SERVICE', or 'SERVICE ENDPOINT'. The endpoint may lack its method, or be the path itself. */
static bool is_named(const struct trace_span *span, const char *name)
{
    const char *service = callee_of(span);
    struct text rest = text_skip(text_of(name), strlen(service));

    if (!text_starts_with(text_of(name), service) || (rest.length && *rest.data != ' '))
        return false;
    rest = text_trim(rest);
    if (!rest.length || (span->endpoint && text_is(rest, span->endpoint)))
        return true;
    if (!span->endpoint)
        return false;

    CLEANUP(buffer_free) struct buffer shape = {0}, wanted_shape = {0};
    struct endpoint_name own = endpoint_name_parse(span->endpoint);
    struct endpoint_name wanted = endpoint_name_parse(rest.data);
    if (!methods_agree(own.method, wanted.method))
        return false;
    shape_of(&shape, own.path);
    shape_of(&wanted_shape, wanted.path);
    return strcmp(buffer_string(&shape), buffer_string(&wanted_shape)) == 0 ||
           (span->path && text_is(wanted.path, span->path));
}

static int refuse_name(const struct forest *forest, const char *name, struct error *error)
{
    CLEANUP(table_free) struct table offered = {0};
    CLEANUP(buffer_free) struct buffer spelling = {0};
    AUTO_FREE char *quoted = string_format("'%s'", name);
    struct nearest nearest = {quoted};
    bool lacks_method = name[0] == '/' || text_starts_with(text_of(strchrnul(name, ' ')), " /");

    BUFFER_EACH(struct branch *const, branch, &forest->branches) {
        const struct trace_span *span = &(*branch)->span;
        const char *endpoint = strpbrk(name, " /") ? span->endpoint : NULL;
        bool is_new;

        if (endpoint && lacks_method)
            endpoint = strchr(endpoint, '/') ?: endpoint;
        buffer_truncate(&spelling, 0);
        buffer_printf(&spelling, "'%s%s%s'", callee_of(span), endpoint ? " " : "", endpoint ?: "");
        table_insert(&offered, buffer_text(&spelling), 1, &is_new);
        if (is_new)
            nearest_offer(&nearest, spelling.data);
    }
    fail(error, "no request that was kept reached %s", quoted);
    nearest_suggest(&nearest, error);
    return -1;
}

/* What a tree holds of what was asked for. */
struct match {
    int64_t duration; /* of its longest span with that name, or -1 */
    bool has_error, has_id;
};

static struct match match_tree(struct branch *root, const char *name, const char *id)
{
    struct match match = {name ? -1 : branch_duration(root), .has_id = !*id};

    EACH_BRANCH(branch, root) {
        const struct trace_span *span = &branch->span;

        match.has_error |= span_is_error(span);
        if (!match.has_id)
            match.has_id = text_starts_with(text_of(trace_id_text(span->trace_id).string), id);
        if (name && branch_duration(branch) > match.duration && is_named(span, name))
            match.duration = branch_duration(branch);
    }
    return match;
}

static int compare_slowness(const void *left_item, const void *right_item)
{
    const struct candidate *left = left_item, *right = right_item;

    return COMPARE_NUMBERS(right->duration, left->duration)
               ?: COMPARE_NUMBERS(left->number, right->number);
}

int selection_make(struct selection *selection, const struct selection_settings *settings,
                   struct error *error)
{
    CLEANUP(buffer_free) struct buffer candidates = {0};
    bool is_name_known = false;

    BUFFER_EACH(struct branch *const, branch, &selection->forest->branches) {
        struct branch *root = *branch;
        struct span window = root->archive->window;

        if (root->parent || root->span.start < window.start || root->span.start >= window.end)
            continue;

        struct match match = match_tree(root, settings->endpoint, settings->digits.string);
        if (!match.has_id)
            continue;
        selection->total++;
        is_name_known |= match.duration >= 0;
        if (match.duration >= 0 && (match.has_error || !settings->wants_errors))
            *BUFFER_PUSH(&candidates, struct candidate) =
                (struct candidate){root, match.duration, selection->matched++};
    }
    if (selection->total && !is_name_known && !settings->trace_id)
        return refuse_name(selection->forest, settings->endpoint, error);
    if (settings->slowest)
        sort_items(&candidates, sizeof(struct candidate), compare_slowness);
    if (settings->slowest && settings->slowest < selection->matched)
        buffer_truncate(&candidates, settings->slowest * sizeof(struct candidate));
    BUFFER_EACH(const struct candidate, candidate, &candidates)
        *BUFFER_PUSH(&selection->roots, struct branch *) = candidate->root;
    return 0;
}

void selection_free(struct selection *selection)
{
    buffer_free(&selection->roots);
}
