/*
 * The file is in SQLite's WAL mode while it is written: a commit survives SIGKILL, and readers and
 * the writer do not wait for each other. Each commit is copied from the log into the file at once,
 * so that the file is whole without its log, and at the end the log is removed.
 */
#include "recording/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "recording/claim.h"
#include "recording/format.h"
#include "recording/store.h"

enum {
    LOCK_WAIT_MILLISECONDS = 250,
    CLOSE_ATTEMPTS = 20,
    CLOSE_PAUSE_MILLISECONDS = 50,
};

struct writer {
    char *name; /* as the user spelled it */
    struct claim claim;
    sqlite3 *database;
    struct store *store;
    int64_t reserved; /* bytes */
};

static int execute(struct writer *writer, const char *script)
{
    return sqlite3_exec(writer->database, script, NULL, NULL, NULL);
}

/* SQLite answers with the mode that it kept, where it cannot change it. */
static bool set_journal_mode(struct writer *writer, const char *mode)
{
    AUTO_FREE char *pragma = string_format("PRAGMA journal_mode = %s", mode);
    CLEANUP(finalize_indirect) sqlite3_stmt *statement = NULL;

    return sqlite3_prepare_v2(writer->database, pragma, -1, &statement, NULL) == SQLITE_OK &&
           sqlite3_step(statement) == SQLITE_ROW &&
           sqlite3_stricmp((const char *)sqlite3_column_text(statement, 0), mode) == 0 &&
           sqlite3_step(statement) == SQLITE_DONE;
}

/* A checkpoint that ran out of space half way would leave the file useless without its log. */
static int reserve_space(struct writer *writer)
{
    CLEANUP(finalize_indirect) sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(
        writer->database, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        -1, &statement, NULL);

    if (status || sqlite3_step(statement) != SQLITE_ROW)
        return status ?: sqlite3_reset(statement);

    int64_t size = sqlite3_column_int64(statement, 0);
    if (size > writer->reserved &&
        fallocate(writer->claim.descriptor, FALLOC_FL_KEEP_SIZE, writer->reserved,
                  size - writer->reserved) &&
        (errno == ENOSPC || errno == EDQUOT))
        return SQLITE_FULL;
    writer->reserved = size;
    return SQLITE_OK;
}

static void explain(const struct writer *writer, int status, struct error *error)
{
    int number = sqlite3_system_errno(writer->database);
    const char *cause = sqlite3_errstr(status);

    if (status == SQLITE_FULL)
        cause = strerror(ENOSPC);
    else if (status == SQLITE_BUSY)
        cause = "another program has locked it";
    else if ((status == SQLITE_IOERR || status == SQLITE_CANTOPEN) && number)
        cause = strerror(number);
    fail(error, "cannot write %s: %s", writer->name, cause);
}

/* Copies from the log into the file, without waiting for readers. True if nothing is left. */
static bool checkpoint(struct writer *writer)
{
    int logged, copied;

    return sqlite3_wal_checkpoint_v2(writer->database, NULL, SQLITE_CHECKPOINT_PASSIVE, &logged,
                                     &copied) == SQLITE_OK &&
           copied == logged;
}

/* Commits the transaction if `status` says that all went well, and else undoes it. */
static enum write_result finish(struct writer *writer, int status, struct error *error)
{
    status = status ?: reserve_space(writer) ?: execute(writer, "COMMIT");
    if (status) {
        explain(writer, status, error);
        execute(writer, "ROLLBACK");
        return status == SQLITE_BUSY ? WRITE_LOCKED : WRITE_FAILED;
    }
    /* What a reader keeps this checkpoint from copying is safe in the log until the next one. */
    checkpoint(writer);
    return WRITE_DONE;
}

static int open_database(struct writer *writer, struct error *error)
{
    int status = sqlite3_open_v2(writer->claim.path, &writer->database,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL);
    int has_moved = 0;

    if (status) {
        explain(writer, status, error);
        return -1;
    }
    sqlite3_file_control(writer->database, NULL, SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved || !claim_holds(&writer->claim))
        return fail(error, "%s was replaced while it was being created", writer->name);
    sqlite3_busy_timeout(writer->database, LOCK_WAIT_MILLISECONDS);
    /* The file's owner may be another user, who must not make root run SQL of theirs. */
    sqlite3_db_config(writer->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(writer->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    status = execute(writer, "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024;"
                             "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304");
    if (status || !set_journal_mode(writer, "wal")) {
        explain(writer, sqlite3_errcode(writer->database) ?: SQLITE_IOERR, error);
        return -1;
    }
    writer->store = store_new(writer->database);
    return 0;
}

static void release(struct writer *writer, bool remove_file)
{
    store_free(writer->store);
    sqlite3_close(writer->database);
    claim_release(&writer->claim, remove_file);
    free(writer->name);
    free(writer);
}

struct writer *writer_create(const char *path, bool overwrite, int64_t bucket_length,
                             struct error *error)
{
    struct writer *writer = allocate(sizeof(*writer));

    writer->name = string_copy(path);
    if (claim_create(&writer->claim, path, overwrite, error) == 0 &&
        open_database(writer, error) == 0) {
        int status =
            execute(writer, "BEGIN IMMEDIATE") ?: store_start(writer->store, bucket_length);

        if (finish(writer, status, error) == WRITE_DONE)
            return writer;
    }
    release(writer, true);
    return NULL;
}

enum write_result writer_add(struct writer *writer, int64_t bucket, const struct topology *topology,
                             struct error *error)
{
    int status = execute(writer, "BEGIN IMMEDIATE") ?: store_add(writer->store, bucket, topology);

    return finish(writer, status, error);
}

enum write_result writer_mark_complete(struct writer *writer, struct error *error)
{
    int status = execute(writer, "BEGIN IMMEDIATE") ?: store_mark_complete(writer->store);

    return finish(writer, status, error);
}

/* Fails while any other program has the file open. Mode "memory" needs no room on the disk. */
static bool remove_log(struct writer *writer)
{
    sqlite3_busy_timeout(writer->database, 0);
    for (int attempt = 0; attempt < CLOSE_ATTEMPTS; attempt++) {
        if (set_journal_mode(writer, "memory"))
            return true;
        sqlite3_sleep(CLOSE_PAUSE_MILLISECONDS);
    }
    return false;
}

void writer_close(struct writer *writer)
{
    if (!claim_holds(&writer->claim)) {
        /* The log's name may be another recording's by now, so it must not be removed. */
        sqlite3_db_config(writer->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        tell("%s was moved or removed while it was being written", writer->name);
    } else if (!remove_log(writer) && !checkpoint(writer)) {
        tell("the end of %s is still in %s-wal; keep the two together", writer->name, writer->name);
    }
    release(writer, false);
}
