/* Runs a command under a filter that kills it for the system calls that uprobes can make. */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    CALL_URETPROBE = 335,
    CALL_UPROBE = 336,
};

int main(int count, char **arguments)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL_URETPROBE, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL_UPROBE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(rules) / sizeof(rules[0]), rules};

    if (count < 2)
        errx(2, "usage: confined COMMAND...");
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        err(1, "seccomp");
    execvp(arguments[1], arguments + 1);
    err(1, "%s", arguments[1]);
}
