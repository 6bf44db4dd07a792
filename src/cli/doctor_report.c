#include "cli/doctor_report.h"

#include <jansson.h>
#include <stdio.h>

#include "util/table.h"

static const char *const verdict_names[] = {
    [VERDICT_OK] = "ok", [VERDICT_LIMITED] = "limited", [VERDICT_MISSING] = "missing"};

/* All but its PID, so that a service's workers share one entry. */
static char *describe(const struct outlook *outlook)
{
    struct buffer text = {0};

    buffer_printf(&text, "%s: %s, %s\n", outlook->service, outlook->runtime, outlook->executable);
    BUFFER_EACH(const char *const, what, &outlook->seen)
        buffer_printf(&text, "  seen      %s\n", *what);
    BUFFER_EACH(const struct blind_spot, spot, &outlook->blind_spots) {
        AUTO_FREE char *why = printable_copy(text_of(spot->why));

        buffer_printf(&text, "  not seen  %s\n       why  %s\n", spot->what, why);
    }
    return buffer_release(&text);
}

static void print_outlooks(const struct buffer *outlooks)
{
    struct table entries = {0}; /* the PIDs, by their description */

    BUFFER_EACH(const struct outlook, outlook, outlooks) {
        AUTO_FREE char *description = describe(outlook);
        struct buffer *pids = table_insert(&entries, text_of(description), sizeof(*pids), NULL);

        if (outlook->pid)
            buffer_printf(pids, " %d", outlook->pid);
        else
            buffer_append_string(pids, " COMMAND");
    }
    TABLE_EACH(struct buffer, pids, &entries) {
        struct text rest = table_key(pids);
        struct text title = text_take(&rest, '\n');

        printf("\n%.*s\n  process  %s\n%s", (int)title.length, title.data, buffer_string(pids),
               rest.data);
        buffer_free(pids);
    }
    table_free(&entries);
}

void doctor_print_table(const struct diagnosis *diagnosis)
{
    BUFFER_EACH(const struct finding, finding, &diagnosis->findings) {
        AUTO_FREE char *detail = printable_copy(text_of(finding->detail.message));

        printf("%-8s %-19s %s\n", verdict_names[finding->verdict], finding->name, detail);
    }
    print_outlooks(&diagnosis->outlooks);
}

static json_t *json_of_outlook(const struct outlook *outlook)
{
    json_t *seen = json_array();
    json_t *not_seen = json_array();

    BUFFER_EACH(const char *const, what, &outlook->seen)
        json_array_append_new(seen, json_string(*what));
    BUFFER_EACH(const struct blind_spot, spot, &outlook->blind_spots) {
        AUTO_FREE char *why = printable_copy(text_of(spot->why));

        json_array_append_new(not_seen, json_pack("{ss ss ss}", "reason", spot->name, "what",
                                                  spot->what, "why", why));
    }
    return json_pack("{so ss ss ss so so}", "pid",
                     outlook->pid ? json_integer(outlook->pid) : json_null(), "service",
                     outlook->service, "runtime", outlook->runtime, "executable",
                     outlook->executable, "seen", seen, "not_seen", not_seen);
}

void doctor_print_json(const struct diagnosis *diagnosis, bool can_record)
{
    json_t *checks = json_array();
    json_t *processes = json_array();
    json_auto_t *document =
        json_pack("{sb so so}", "can_record", can_record, "checks", checks, "processes", processes);

    BUFFER_EACH(const struct finding, finding, &diagnosis->findings) {
        AUTO_FREE char *detail = printable_copy(text_of(finding->detail.message));

        json_array_append_new(checks, json_pack("{ss ss ss}", "name", finding->name, "status",
                                                verdict_names[finding->verdict], "detail", detail));
    }
    BUFFER_EACH(const struct outlook, outlook, &diagnosis->outlooks)
        json_array_append_new(processes, json_of_outlook(outlook));
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
}
