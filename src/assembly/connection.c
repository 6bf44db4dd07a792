/* A connection's life in user space: announced, paired with its other end, settled, dropped. */
#include "assembly/internal.h"

#include <stdlib.h>
#include <string.h>

#include "assembly/frames.h"
#include "assembly/spans.h"
#include "assembly/streams.h"
#include "assembly/tls.h"

/* How long an ended connection is kept, for late reports of calls that its requests made. */
#define LINGERING_TIME (2 * SETTLING_TIME)
/* How long bytes may fit no protocol before the connection counts as opaque. */
#define PATIENCE_WITH_UNCLEAR (5 * SECOND)
/* How long TLS may take to follow them, where a claim waits: its evidence is soon forgotten. */
#define PATIENCE_WITH_CLAIMED_PREAMBLE SECOND
/* How long a request from before the capture is taken to be open. */
#define PATIENCE_WITH_AWAITED (30 * SECOND)
#define PATIENCE_WITH_BACKLOG (120 * SECOND)
#define CACHE_LINE 64
#define PREFETCH_DISTANCE 4

struct connection *connection_find(struct assembler *assembler, uint64_t id)
{
    return table_find(&assembler->connections, KEY_OF(id));
}

static void set_busy(struct connection *connection, bool is_busy)
{
    connection->process->busy_connections += (unsigned)(is_busy - connection->is_busy);
    connection->process->busy_changes += is_busy != connection->is_busy;
    connection->is_busy = is_busy;
}

/* A Unix socket is never counted as a whole, but may hide a server's requests. */
static bool awaits_judgment(const struct connection *connection)
{
    if (connection->is_counted || connection->role == ROLE_LISTENER)
        return false;
    return !connection->unix_address ||
           (connection->role == ROLE_SERVER && connection->traffic == TRAFFIC_OPAQUE);
}

/* No later than advance() has work for it, unless another record comes first. */
static int64_t next_look(const struct connection *connection)
{
    if (!connection->is_settled)
        return connection->changed_at + SETTLING_TIME;
    if (connection->traffic == TRAFFIC_AWAITED ||
        (awaits_judgment(connection) &&
         (connection->traffic != TRAFFIC_NONE || is_in_tls(connection))))
        return 0;
    return connection->ended_at ? connection->ended_at + LINGERING_TIME : AGENDA_NEVER;
}

void connection_update(struct assembler *assembler, struct connection *connection)
{
    bool may_hide_requests =
        connection->traffic != TRAFFIC_NONE && connection->traffic != TRAFFIC_FRAMED;

    set_busy(connection, connection->role == ROLE_SERVER && !connection->ended_at &&
                             (connection->open.length || may_hide_requests ||
                              (connection->streams && streams_are_open(connection))));
    agenda_set(&assembler->agenda, connection, next_look(connection));
}

void connection_set_process(struct connection *connection, struct process *process)
{
    if (connection->process)
        set_busy(connection, false);
    process_refer(&connection->process, process);
    process->uses_sockets = true;
}

static void settle(struct assembler *assembler, struct connection *connection)
{
    connection->is_settled = true;
    BUFFER_EACH(struct exchange, exchange, &connection->finished)
        exchange_finish(assembler, connection, exchange);
    buffer_free(&connection->finished);
}

static void stop_waiting_for_peer(struct assembler *assembler, const struct connection *connection)
{
    struct connection **waiting = table_find(&assembler->unpaired, KEY_OF(connection->pair));

    if (waiting && *waiting == connection)
        table_remove(&assembler->unpaired, (void *)waiting);
}

static bool are_ends_of_one(const struct connection *newer, const struct connection *older)
{
    if (newer->role == older->role || !newer->unix_address)
        return newer->role != older->role;
    /* The kernel reuses a pair of Unix sockets at once. A live client keeps its server's in use. */
    return older->unix_address && strcmp(newer->unix_address, older->unix_address) == 0 &&
           !(older->role == ROLE_SERVER && older->ended_at);
}

static void pair(struct assembler *assembler, struct connection *connection)
{
    struct connection **waiting = table_insert(&assembler->unpaired, KEY_OF(connection->pair),
                                               sizeof(struct connection *), NULL);
    struct connection *other = *waiting;

    if (!other || !are_ends_of_one(connection, other)) {
        *waiting = connection;
        return;
    }
    table_remove(&assembler->unpaired, (void *)waiting);
    process_refer(&connection->peer, other->process);
    process_refer(&other->peer, connection->process);
    connection->peer_id = other->id;
    other->peer_id = connection->id;
}

static void tell_peer(const struct connection *from, struct connection *to)
{
    to->is_peer_opaque = from->traffic == TRAFFIC_OPAQUE || from->traffic == TRAFFIC_UNCLEAR;
    to->is_peer_framed = !to->is_peer_opaque && from->traffic != TRAFFIC_NONE;
    to->tls.peer_read_from = from->tls.read_from;
}

/* Where a client splices, or its TLS cannot be read, the server must count its calls. */
static void share_opacity(struct assembler *assembler, struct connection *connection)
{
    struct connection *other = connection_find(assembler, connection->peer_id);

    if (other) {
        tell_peer(connection, other);
        tell_peer(other, connection);
    }
}

static void describe(struct connection *connection, const struct connection_record *record)
{
    bool is_client = record->role == ROLE_CLIENT;

    connection->id = record->record.subject;
    connection->role = record->role;
    connection->opened_at = (int64_t)record->record.time;
    connection->network_namespace = record->network_namespace;
    if (record->is_unix) {
        connection->unix_address =
            address_of_unix_path((struct text){record->path, record->path_length});
        return;
    }
    *(is_client ? &connection->client : &connection->server) =
        address_of(record->local_ip, record->local_port);
    *(is_client ? &connection->server : &connection->client) =
        address_of(record->remote_ip, record->remote_port);
}

void connection_announce(struct assembler *assembler, const struct connection_record *record)
{
    struct process *process = process_find(assembler, record->process);
    int64_t time = (int64_t)record->record.time;
    bool is_new;

    if (!process) {
        assembler_add_trouble(assembler, 0, (enum reason)TROUBLE_BUFFER_FULL, 1, time);
        return;
    }

    struct connection *connection = table_insert(
        &assembler->connections, KEY_OF(record->record.subject), sizeof(*connection), &is_new);
    connection_set_process(connection, process);
    if (is_new) {
        agenda_add(&assembler->agenda, connection);
        describe(connection, record);
        if (connection->role != ROLE_CLIENT)
            listener_attach(assembler, connection);
    }

    bool is_unframed = record->traffic != TRAFFIC_FRAMED && record->traffic != TRAFFIC_TUNNEL;
    if (connection->role == ROLE_CLIENT && is_unframed &&
        (is_new ||
         (!connection->opener.request && !connection->opener.claim && record->opener.connection))) {
        connection->opener = attribute(assembler, process, &record->opener, time);
    }
    if (!connection->pair[0] && record->pair[0]) {
        memcpy(connection->pair, record->pair, sizeof(connection->pair));
        pair(assembler, connection);
    }
    /* Otherwise its judgment tells whether anything was hidden. */
    if (record->traffic == TRAFFIC_OPAQUE && connection->role == ROLE_SERVER &&
        (record->tls ? record->tls == TLS_OPEN : connection->is_counted))
        coverage_add(process, REASON_OPAQUE_INBOUND, time);
    connection->traffic = record->traffic;
    /* Unless a request follows, this is the reply to one that was not seen, and may go on. */
    if (record->traffic == TRAFFIC_FRAMED && connection->role == ROLE_SERVER &&
        !connection->is_counted)
        connection->traffic = TRAFFIC_AWAITED;
    /* The other end may be about to say the same, which decides who counts the first call. */
    if (record->tls == TLS_OPEN &&
        (connection->tls.state != TLS_OPEN || connection->tls.read_from > time))
        connection->is_settled = false;
    tls_note_announcement(connection, record);
    if (connection->peer)
        share_opacity(assembler, connection);
    connection->changed_at = time;
    connection->is_settled &= connection->peer != NULL;
    connection_update(assembler, connection);
}

/* Counts the connection as one call with no endpoint. */
static void count_whole(struct assembler *assembler, struct connection *connection,
                        enum outcome outcome)
{
    struct exchange exchange = {
        .cause = connection->opener, .outcome = outcome, .start = connection->opened_at};

    if (assembler->spans && outcome != OUTCOME_OK) {
        exchange.failed_at = connection->ended_at;
        spans_begin_call(assembler->spans, &exchange);
    }
    connection->opener.request = NULL;
    connection->opener.claim = NULL;
    connection->is_counted = true;
    exchange_finish(assembler, connection, &exchange);
}

static enum outcome outcome_of_connect(enum ending ending)
{
    switch (ending) {
    case ENDING_REFUSED:
    case ENDING_PEER_RESET:
        return OUTCOME_REFUSED;
    case ENDING_TIMED_OUT:
        return OUTCOME_TIMEOUT;
    default:
        return OUTCOME_UNREACHABLE;
    }
}

/* The C library tries these at each look-up of a name, and expects most of them to be missing. */
static bool is_optional_system_socket(const char *unix_address)
{
    static const char *const parts[] = {"/nscd/",         "/systemd/",  "/sss/",   "/dbus/",
                                        "/avahi-daemon/", "/winbindd/", "/nslcd/", "/dev/log"};

    for (size_t i = 0; unix_address && i < COUNT_OF(parts); i++) {
        if (strstr(unix_address, parts[i]))
            return true;
    }
    return false;
}

void connection_end(struct assembler *assembler, struct connection *connection,
                    const struct ending_record *record)
{
    exchanges_end(assembler, connection, record);
    if (record->ending == ENDING_OUT_OF_STEP) {
        connection->traffic = TRAFFIC_UNCLEAR;
        return;
    }
    connection->ended_at = (int64_t)record->record.time;
    /* It lingers for long, and the next connection can use this while it is in the cache. */
    if (!connection->open.length)
        buffer_free(&connection->open);
    listener_detach(connection, connection->ended_at);
    if (record->never_connected && !is_optional_system_socket(connection->unix_address))
        count_whole(assembler, connection, outcome_of_connect(record->ending));
}

/* The counterpart of tls_is_unread(), for a connection that is not in TLS. */
static bool plain_is_unread(struct assembler *assembler, struct connection *connection,
                            int64_t waited, bool is_over)
{
    if (connection->traffic == TRAFFIC_OPAQUE) {
        int64_t patience =
            connection->opener.claim ? PATIENCE_WITH_CLAIMED_PREAMBLE : PATIENCE_WITH_UNCLEAR;

        /* Its bytes so far may be the preamble to TLS. */
        if (waited <= patience && !is_over && tls_can_be_read(connection))
            return false;
        if (connection->role == ROLE_SERVER)
            coverage_add(connection->process, REASON_OPAQUE_INBOUND, connection->changed_at);
        return true;
    }

    bool is_unclear =
        connection->traffic == TRAFFIC_UNCLEAR && (is_over || waited > PATIENCE_WITH_UNCLEAR);
    bool is_silent =
        connection->traffic == TRAFFIC_NONE && connection->role == ROLE_CLIENT && is_over;

    /* Beside HTTP, those two are the rest of an earlier message, and a pool's spare. */
    return (is_unclear || is_silent) && !is_known_destination(assembler, connection);
}

/* Counts a connection that has carried no request, once it is clear that none will come. */
static void judge(struct assembler *assembler, struct connection *connection, int64_t now,
                  bool is_last_chance)
{
    if (!awaits_judgment(connection))
        return;

    int64_t waited = now - connection->changed_at;
    bool is_unread =
        is_in_tls(connection)
            ? tls_is_unread(assembler, connection, waited > PATIENCE_WITH_UNCLEAR, is_last_chance)
            : plain_is_unread(assembler, connection, waited, is_last_chance);

    connection->is_counted = is_unread;
    if (is_unread && !connection->is_peer_framed && !connection->unix_address)
        count_whole(assembler, connection, OUTCOME_OK);
}

static void drop(struct assembler *assembler, struct connection *connection)
{
    agenda_remove(&assembler->agenda, connection);
    if (!connection->peer)
        stop_waiting_for_peer(assembler, connection);
    set_busy(connection, false);
    for (size_t i = 0; i < RECENT_REQUESTS; i++)
        request_release(connection->recent[i].request);
    cause_release(&connection->opener);
    frames_free(connection);
    streams_free(connection);
    process_refer(&connection->process, NULL);
    process_refer(&connection->peer, NULL);
    buffer_free(&connection->open);
    free(connection->context);
    free(connection->unix_address);
    free(connection->client_text);
    free(connection->server_text);
    table_remove(&assembler->connections, connection);
}

/* A busy server may read a call long after its client has left, and must not count it again. */
static bool may_yet_be_accepted(struct assembler *assembler, const struct connection *connection,
                                int64_t now)
{
    return connection->role == ROLE_CLIENT && !connection->peer && connection->pair[0] &&
           (connection->is_counted || connection->traffic == TRAFFIC_OPAQUE) &&
           now - connection->ended_at < PATIENCE_WITH_BACKLOG &&
           listener_process(assembler, connection, connection->unix_address != NULL);
}

static void advance(struct assembler *assembler, struct connection *connection, int64_t now)
{
    if (!connection->is_settled)
        settle(assembler, connection);
    if (connection->traffic == TRAFFIC_AWAITED &&
        now - connection->changed_at > PATIENCE_WITH_AWAITED)
        connection->traffic = TRAFFIC_NONE;

    bool is_over = connection->ended_at && now - connection->ended_at > LINGERING_TIME &&
                   !may_yet_be_accepted(assembler, connection, now);
    judge(assembler, connection, now, is_over);
    if (is_over)
        exchanges_end(assembler, connection, NULL);
    if (is_over && !connection->waiting_calls)
        drop(assembler, connection);
    else
        connection_update(assembler, connection);
}

/* By the time that one is due, it has long left the processor's caches. */
static void prefetch(const struct connection *connection)
{
    for (size_t offset = 0; offset < sizeof(*connection); offset += CACHE_LINE)
        __builtin_prefetch((const char *)connection + offset);
}

void connections_advance(struct assembler *assembler, int64_t now)
{
    CLEANUP(buffer_free) struct buffer list = {0};

    agenda_list_due(&assembler->agenda, now, &list);

    struct connection **due = BUFFER_ITEMS(&list, struct connection *);
    size_t count = BUFFER_COUNT(&list, struct connection *);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch(due[i + PREFETCH_DISTANCE]);
        advance(assembler, due[i], now);
    }
}

void connections_finish(struct assembler *assembler, int64_t now)
{
    TABLE_EACH(struct connection, connection, &assembler->connections) {
        settle(assembler, connection);
        exchanges_end(assembler, connection, NULL);
    }
    TABLE_EACH(struct connection, connection, &assembler->connections) {
        judge(assembler, connection, now, true);
        listener_detach(connection, now);
        drop(assembler, connection);
    }
}
