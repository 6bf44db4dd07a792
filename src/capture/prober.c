#include "capture/prober.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "binary/go.h"
#include "capture/procfs.h"
#include "util/clock.h"
#include "util/table.h"

/* A removal holds a kernel lock that the next probe would wait for, so it waits for a lull. */
#define LULL_SECONDS 1
#define MAX_RETIRED 64

struct job {
    uint64_t image; /* which is also the id of the process that executed it */
    uint32_t tgid;
    int pid, proc_pid; /* 0 to remove */
};

struct probe {
    struct bpf_link *link; /* NULL for a program that makes no HTTP calls */
    struct stat file;
    int pid;
    bool is_retired; /* its process no longer runs that program */
};

struct prober {
    const struct hooks *hooks;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct buffer jobs, outcomes;
    bool is_working, is_stopping;

    /* The thread's own. */
    struct table probes; /* by image */
    size_t retired_count;
};

static void remove_probe(struct prober *prober, struct probe *probe)
{
    prober->retired_count -= probe->is_retired;
    hooks_remove_go_probe(probe->link);
    table_remove(&prober->probes, probe);
}

static bool is_rewritten(const struct stat *before, const struct stat *after)
{
    return before->st_dev == after->st_dev && before->st_ino == after->st_ino &&
           (before->st_ctim.tv_sec != after->st_ctim.tv_sec ||
            before->st_ctim.tv_nsec != after->st_ctim.tv_nsec);
}

/*
 * The kernel knows a uprobe by inode and offset, and keeps a copy of the instruction there. While
 * an old probe lasts, new code in that inode could be given the old instruction.
 */
static void remove_probes_of_older_content(struct prober *prober, const struct stat *file)
{
    TABLE_EACH(struct probe, probe, &prober->probes) {
        if (probe->is_retired && is_rewritten(&probe->file, file))
            remove_probe(prober, probe);
    }
}

static void relocate(struct go_layout *layout, uint64_t bias)
{
    for (size_t i = 0; i < GO_CONTEXT_COUNT; i++)
        layout->value_method[i] += layout->value_method[i] ? bias : 0;
    layout->processors += layout->processors ? bias : 0;
}

static int place_probe(struct prober *prober, const struct job *job, int file,
                       const struct stat *inspected, struct go_program *program,
                       struct error *error)
{
    uint64_t entry = procfs_entry_point(job->proc_pid);
    struct probe probe = {.file = *inspected, .pid = job->pid};
    struct stat now;

    if (!entry)
        return fail(error, "cannot tell where its program is loaded");
    relocate(&program->layout, entry - program->entry);
    if (hooks_add_go_image(prober->hooks, job->image, &program->layout, error))
        return -1;

    /* A program that serves nothing makes only background calls, which need no probe. */
    bool needs_probe = program->round_trip_probe && program->serves_http;
    if (needs_probe) {
        remove_probes_of_older_content(prober, inspected);
        if (fstat(file, &now) || is_rewritten(inspected, &now) ||
            !hooks_is_running(prober->hooks, job->tgid, job->image))
            fail(error, "its executable changed while it was inspected");
        else
            probe.link =
                hooks_add_go_probe(prober->hooks, job->pid, file, program->round_trip_probe, error);
    }
    *(struct probe *)table_insert(&prober->probes, KEY_OF(job->image), sizeof(probe), NULL) = probe;
    return needs_probe && !probe.link ? -1 : 0;
}

static void inspect(struct prober *prober, const struct job *job)
{
    AUTO_FREE char *path = string_format("/proc/%d/exe", job->proc_pid);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    struct go_outcome outcome = {job->image, .reason = REASON_GO_UNSUPPORTED};
    struct go_program program;
    struct error error = {""};
    struct stat status;

    if (file < 0 || fstat(file, &status))
        return;

    enum go_verdict verdict = go_inspect(file, &program, &error);
    if (verdict == GO_NOT_GO)
        return;
    if (verdict == GO_SUPPORTED) {
        outcome.reason = REASON_PROBE_FAILED;
        if (place_probe(prober, job, file, &status, &program, &error) == 0)
            outcome.probed_at = clock_monotonic();
        else if (!procfs_entry_point(job->proc_pid))
            fail(&error, "it exited before its probe was placed");
    }
    snprintf(outcome.version, sizeof(outcome.version), "%s", program.version);
    snprintf(outcome.detail, sizeof(outcome.detail), "%.255s", error.message);
    pthread_mutex_lock(&prober->lock);
    buffer_append(&prober->outcomes, &outcome, sizeof(outcome));
    pthread_mutex_unlock(&prober->lock);
}

static void retire(struct prober *prober, uint64_t image)
{
    struct probe *probe = table_find(&prober->probes, KEY_OF(image));

    if (!probe || probe->is_retired)
        return;
    hooks_remove_go_image(prober->hooks, image);
    probe->is_retired = true;
    prober->retired_count++;
    if (!probe->link || prober->retired_count > MAX_RETIRED)
        remove_probe(prober, probe);
}

/* Removes one: that of the given process, or any for 0. */
static void remove_retired(struct prober *prober, int pid)
{
    if (!prober->retired_count)
        return;
    TABLE_EACH(struct probe, probe, &prober->probes) {
        if (probe->is_retired && (!pid || probe->pid == pid)) {
            remove_probe(prober, probe);
            return;
        }
    }
}

static void run_job(struct prober *prober, const struct job *job)
{
    if (!job->pid) {
        retire(prober, job->image);
        return;
    }
    /* After an exec the old probe still follows the process, which could run that inode again. */
    remove_retired(prober, job->pid);
    if (hooks_is_running(prober->hooks, job->tgid, job->image))
        inspect(prober, job);
}

/* Returns false when it is time to stop. `jobs` stays empty after a lull. */
static bool wait_for_jobs(struct prober *prober, struct buffer *jobs)
{
    struct timespec deadline;
    int waited = 0;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LULL_SECONDS;
    pthread_mutex_lock(&prober->lock);
    prober->is_working = false;
    while (!prober->jobs.length && !prober->is_stopping && waited != ETIMEDOUT)
        waited = pthread_cond_timedwait(&prober->has_work, &prober->lock, &deadline);
    *jobs = prober->jobs;
    prober->jobs = (struct buffer){0};
    prober->is_working = jobs->length > 0;

    bool goes_on = !prober->is_stopping;
    pthread_mutex_unlock(&prober->lock);
    return goes_on;
}

static void *work(void *context)
{
    struct prober *prober = context;

    for (;;) {
        CLEANUP(buffer_free) struct buffer jobs = {0};

        if (!wait_for_jobs(prober, &jobs))
            return NULL;
        if (!jobs.length)
            remove_retired(prober, 0);
        BUFFER_EACH(const struct job, job, &jobs)
            run_job(prober, job);
    }
}

struct prober *prober_new(const struct hooks *hooks, struct error *error)
{
    struct prober *prober = allocate(sizeof(*prober));

    *prober = (struct prober){
        .hooks = hooks, .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
    errno = pthread_create(&prober->thread, NULL, work, prober);
    if (!errno)
        return prober;
    fail(error, "cannot start a thread: %m");
    free(prober);
    return NULL;
}

void prober_free(struct prober *prober)
{
    if (!prober)
        return;
    pthread_mutex_lock(&prober->lock);
    prober->is_stopping = true;
    pthread_cond_signal(&prober->has_work);
    pthread_mutex_unlock(&prober->lock);
    pthread_join(prober->thread, NULL);
    TABLE_EACH(struct probe, probe, &prober->probes)
        remove_probe(prober, probe);
    table_free(&prober->probes);
    buffer_free(&prober->jobs);
    buffer_free(&prober->outcomes);
    free(prober);
}

static void add_job(struct prober *prober, struct job job)
{
    pthread_mutex_lock(&prober->lock);
    buffer_append(&prober->jobs, &job, sizeof(job));
    pthread_cond_signal(&prober->has_work);
    pthread_mutex_unlock(&prober->lock);
}

void prober_add(struct prober *prober, const struct process_record *process, int proc_pid)
{
    add_job(prober,
            (struct job){process->record.subject, process->tgid, (int)process->pid, proc_pid});
}

void prober_remove(struct prober *prober, uint64_t image)
{
    add_job(prober, (struct job){image});
}

bool prober_collect(struct prober *prober, struct buffer *outcomes)
{
    pthread_mutex_lock(&prober->lock);
    buffer_append(outcomes, prober->outcomes.data, prober->outcomes.length);
    buffer_truncate(&prober->outcomes, 0);

    bool is_busy = prober->is_working || prober->jobs.length;
    pthread_mutex_unlock(&prober->lock);
    return is_busy;
}
