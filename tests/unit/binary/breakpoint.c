#include "breakpoint.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "subjects.h"
#include "unit.h"

#define ITAB_VALUE_METHOD (24 + 3 * 8)

struct subject {
    const struct go_layout *layout;
    pid_t pid;
    uint64_t bias;
};

static uint64_t word_at(const struct subject *subject, uint64_t address)
{
    return (uint64_t)ptrace(PTRACE_PEEKDATA, subject->pid, address, NULL);
}

static uint64_t entry_point_of(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/auxv", pid);
    CLEANUP(buffer_free) struct buffer vector = {0};

    read_whole_file(path, &vector);
    BUFFER_EACH(const Elf64_auxv_t, item, &vector) {
        if (item->a_type == AT_ENTRY)
            return item->a_un.a_val;
    }
    return 0;
}

/* A uprobe takes a file offset, so let the kernel's own mappings translate it. */
static uint64_t address_of_offset(pid_t pid, uint64_t offset)
{
    AUTO_FREE char *path = string_format("/proc/%d/maps", pid);
    CLEANUP(buffer_free) struct buffer maps = {0};

    read_whole_file(path, &maps);
    for (struct text rest = buffer_text(&maps); rest.length;) {
        struct text line = text_take(&rest, '\n');
        char *field;
        uint64_t start = strtoull(line.data, &field, 16);
        uint64_t end = strtoull(field + 1, &field, 16);
        uint64_t first = strtoull(field + sizeof("r-xp"), NULL, 16);

        if (field[3] == 'x' && text_ends_with(line, "subject (deleted)") &&
            offset - first < end - start)
            return start + offset - first;
    }
    fail_msg("the probe is in no executable mapping");
    return 0;
}

static int wait_for_stop(pid_t pid)
{
    int status;

    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

static void run_to(const struct subject *subject, uint64_t site, struct user_regs_struct *registers)
{
    uint64_t with_breakpoint = (word_at(subject, site) & ~UINT64_C(0xff)) | 0xcc;
    long signal = 0;

    assert_int_equal(ptrace(PTRACE_POKETEXT, subject->pid, site, with_breakpoint), 0);
    do {
        assert_int_equal(ptrace(PTRACE_CONT, subject->pid, NULL, signal), 0);
        signal = wait_for_stop(subject->pid);
    } while (signal != SIGTRAP);
    assert_int_equal(ptrace(PTRACE_GETREGS, subject->pid, NULL, registers), 0);
    assert_int_equal(registers->rip, site + 1);
}

static void check_goroutine(const struct subject *subject, const struct user_regs_struct *registers)
{
    const struct go_layout *layout = subject->layout;
    uint64_t goroutine = layout->goroutine_tls
                             ? word_at(subject, registers->fs_base + layout->goroutine_tls)
                             : registers->r14;

    assert_int_equal(word_at(subject, goroutine + layout->goroutine_id), 1);
    assert_in_range(registers->rsp, word_at(subject, goroutine), word_at(subject, goroutine + 8));
}

/* Checks the type of the Context that lies at this address, and returns its pointer. */
static uint64_t context_at(const struct subject *subject, uint64_t address, enum go_context type)
{
    assert_int_equal(word_at(subject, word_at(subject, address) + ITAB_VALUE_METHOD),
                     subject->layout->value_method[type] + subject->bias);
    return word_at(subject, address + 8);
}

static void check_request(const struct subject *subject, uint64_t request)
{
    const struct go_layout *layout = subject->layout;
    uint64_t method = word_at(subject, word_at(subject, request));

    assert_memory_equal(&method, "PATCH", 5);

    uint64_t value = context_at(subject, request + layout->request_context, GO_CONTEXT_VALUE);
    uint64_t timer = context_at(subject, value, GO_CONTEXT_TIMER);
    if (layout->timer_points_to_cancel)
        timer = word_at(subject, timer);
    uint64_t live = context_at(subject, timer, GO_CONTEXT_CANCEL);
    uint64_t cancelled = word_at(subject, value + 40);

    assert_int_equal(word_at(subject, timer + layout->cancel_context_err), 0);
    assert_int_equal(word_at(subject, live + layout->cancel_context_err), 0);
    assert_int_not_equal(word_at(subject, cancelled + layout->cancel_context_err), 0);
}

static void check_connection(const struct subject *subject, uint64_t connection)
{
    const struct go_layout *layout = subject->layout;
    uint64_t net_fd =
        word_at(subject, word_at(subject, connection + layout->persist_conn_conn + 8));
    uint64_t local_address = word_at(subject, net_fd + layout->net_fd_local + 8);
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", subject->pid,
                                         (int)word_at(subject, net_fd + layout->net_fd_descriptor));
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    assert_true(S_ISSOCK(status.st_mode));
    assert_int_equal(word_at(subject, net_fd + layout->net_fd_family), AF_INET);
    assert_int_equal(word_at(subject, net_fd + layout->net_fd_family + 8), SOCK_STREAM);
    assert_int_equal((uint32_t)word_at(subject, word_at(subject, local_address)), 0x0100007f);
}

void check_at_probe(int file, const struct go_program *program)
{
    struct subject subject = {.layout = &program->layout, .pid = fork()};
    struct user_regs_struct registers;

    if (subject.pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        fexecve(file, (char *[]){"subject", NULL}, (char *[]){NULL});
        _exit(127);
    }
    assert_int_equal(wait_for_stop(subject.pid), SIGTRAP);
    ptrace(PTRACE_SETOPTIONS, subject.pid, NULL, PTRACE_O_EXITKILL);
    subject.bias = entry_point_of(subject.pid) - program->entry;
    run_to(&subject, address_of_offset(subject.pid, program->round_trip_probe), &registers);

    uint64_t arguments = registers.rsp + program->layout.stack_arguments;
    bool are_on_stack = program->layout.stack_arguments != 0;
    check_goroutine(&subject, &registers);
    check_connection(&subject, are_on_stack ? word_at(&subject, arguments) : registers.rax);
    check_request(&subject, word_at(&subject, are_on_stack ? word_at(&subject, arguments + 8)
                                                           : registers.rbx));
    kill(subject.pid, SIGKILL);
    waitpid(subject.pid, NULL, 0);
}
