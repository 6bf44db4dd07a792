#include "capture/capture.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "capture/command.h"
#include "capture/intake.h"
#include "util/clock.h"

#define DRAIN_PERIOD (50 * MILLISECOND)
#define ADVANCE_PERIOD (200 * MILLISECOND)
/* How long COMMAND has to end after SIGTERM. */
#define TERMINATION_GRACE (5 * SECOND)

struct capture {
    struct capture_options options;
    struct intake *intake;
    struct hooks *hooks;
    struct assembler *assembler;
    struct command command;
    sigset_t original_mask;
    int signals, poller;

    int64_t deadline; /* of --duration, and then of COMMAND's grace */
    int64_t slice_start, advanced_at;
    bool is_stopping;
};

/* Before any thread starts, since each inherits the mask. */
static int take_signals(struct capture *capture, struct error *error)
{
    struct sigaction hangup;
    sigset_t taken;

    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGCHLD);
    /* nohup asks that it be ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&taken, SIGHUP);
    capture->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    /* A closed pipe or a limit on file size is then an error, and not the end. */
    sigaddset(&taken, SIGPIPE);
    sigaddset(&taken, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &taken, &capture->original_mask);
    signal(SIGCHLD, SIG_DFL);
    return capture->signals < 0 ? fail(error, "cannot wait for signals: %m") : 0;
}

static int watch(struct capture *capture, int descriptor, struct error *error)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    if (epoll_ctl(capture->poller, EPOLL_CTL_ADD, descriptor, &event))
        return fail(error, "cannot wait for events: %m");
    return 0;
}

static int prepare(struct capture *capture, struct error *error)
{
    const struct capture_options *options = &capture->options;
    char **words = options->scope->command;

    if ((words && command_prepare(&capture->command, words, error)) || take_signals(capture, error))
        return -1;
    capture->intake = intake_new(&options->hooks, options->scope, error);
    if (!capture->intake)
        return -1;
    capture->hooks = intake_hooks(capture->intake);
    capture->poller = epoll_create1(EPOLL_CLOEXEC);
    /* Loading took several copies of the kernel's types, which are of no more use. */
    malloc_trim(0);
    return watch(capture, capture->signals, error) ||
           watch(capture, hooks_descriptor(capture->hooks), error);
}

struct capture *capture_prepare(const struct capture_options *options, struct error *error)
{
    struct capture *capture = allocate(sizeof(*capture));

    *capture = (struct capture){.options = *options, .signals = -1, .poller = -1};
    if (prepare(capture, error) == 0)
        return capture;
    capture_free(capture);
    return NULL;
}

/* Each probe takes descriptors. Returns the limit as it was. */
static struct rlimit raise_descriptor_limit(void)
{
    struct rlimit limit = {0};

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return limit;
}

int capture_start(struct capture *capture, struct error *error)
{
    const struct capture_options *options = &capture->options;

    capture->command.descriptor_limit = raise_descriptor_limit();
    capture->slice_start = clock_wall();
    capture->assembler = assembler_new(options->routes, options->services, clock_monotonic());
    if (intake_start(capture->intake, capture->assembler, scope_needs_adoption(options->scope),
                     error))
        return -1;
    capture->deadline = options->duration ? clock_monotonic() + options->duration : INT64_MAX;
    return 0;
}

int capture_start_command(struct capture *capture, struct error *error)
{
    if (!capture->command.words)
        return 0;
    return command_start(&capture->command, &capture->original_mask, error);
}

/*
 * The kernel's side knows COMMAND's descendants, whatever groups or sessions they have made, and
 * tells them from children that a shell left us. Returns whether there are any; 0 only asks that.
 */
static bool signal_command(const struct capture *capture, int number)
{
    CLEANUP(buffer_free) struct buffer processes = {0};
    bool has_any = false;

    hooks_list_processes(capture->hooks, &processes);
    BUFFER_EACH(const struct scoped_process, process, &processes) {
        if (process->is_of_command && process->pid)
            has_any |= kill((pid_t)process->pid, number) == 0 || errno != ESRCH;
    }
    return has_any;
}

void capture_stop(struct capture *capture)
{
    /* A second request does not wait. */
    capture->deadline = clock_monotonic() + (capture->is_stopping ? 0 : TERMINATION_GRACE);
    if (!capture->is_stopping && capture->command.pid > 0) {
        signal_command(capture, SIGTERM);
        signal_command(capture, SIGCONT);
    }
    capture->is_stopping = true;
}

static void read_signals(struct capture *capture)
{
    struct signalfd_siginfo signal;

    while (read(capture->signals, &signal, sizeof(signal)) == sizeof(signal)) {
        if (signal.ssi_signo != SIGCHLD)
            capture_stop(capture);
    }
}

static bool is_over(struct capture *capture)
{
    read_signals(capture);

    int64_t now = clock_monotonic();
    if (!capture->is_stopping && now >= capture->deadline)
        capture_stop(capture);
    if (!capture->command.words) {
        return capture->is_stopping || !(scope_is_open_ended(capture->options.scope) ||
                                         hooks_have_processes(capture->hooks));
    }
    if (capture->is_stopping && now >= capture->deadline)
        signal_command(capture, SIGKILL);
    /* What SIGKILL cannot end is left behind. */
    return (command_reap(&capture->command) && !signal_command(capture, 0)) ||
           (capture->is_stopping && now - capture->deadline > TERMINATION_GRACE);
}

static void wait_for_events(const struct capture *capture, int64_t longest)
{
    struct epoll_event events[2];
    int64_t timeout = longest < DRAIN_PERIOD ? longest : DRAIN_PERIOD;

    epoll_wait(capture->poller, events, COUNT_OF(events), (int)(timeout / MILLISECOND) + 1);
}

/* Returns whether the capture is over. */
static bool run_to_next_second(struct capture *capture)
{
    int64_t end = clock_monotonic() + SECOND - clock_wall() % SECOND;

    for (int64_t now = 0; now < end;) {
        if (is_over(capture))
            return true;
        now = clock_monotonic();

        int64_t drained_to = intake_drain(capture->intake);
        if (drained_to - capture->advanced_at >= ADVANCE_PERIOD || now >= end) {
            assembler_advance(capture->assembler, drained_to);
            capture->advanced_at = drained_to;
        }
        if (drained_to >= now && now < end)
            wait_for_events(capture, end - now);
    }
    return false;
}

struct capture_slice capture_next(struct capture *capture)
{
    struct capture_slice slice = {.start = capture->slice_start};

    slice.is_last = run_to_next_second(capture);
    if (slice.is_last) {
        intake_finish(capture->intake);
        assembler_finish(capture->assembler, clock_monotonic());
    } else {
        intake_tidy(capture->intake);
    }
    capture->slice_start = clock_wall();
    slice.topology = assembler_take(capture->assembler, clock_monotonic());
    slice.totals = assembler_totals(capture->assembler);
    return slice;
}

int capture_status(const struct capture *capture)
{
    return capture->is_stopping ? 0 : capture->command.status;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    intake_free(capture->intake);
    assembler_free(capture->assembler);
    command_free(&capture->command);
    close_indirect(&capture->signals);
    close_indirect(&capture->poller);
    free(capture);
}
