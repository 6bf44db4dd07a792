/* What /proc and the cgroup file system tell of the observer, and of processes in scope. */
#pragma once

#include <stdint.h>

#include "bpf/records.h"

/* A process's number under /proc, which may belong to another PID namespace than ours, or 0. */
int procfs_pid(int pid);
/* Fills in the arguments and the declared name, where the kernel could not. */
void procfs_complete_process(struct process_record *record, int proc_pid);
/* The address at which the process's program starts, or 0. */
uint64_t procfs_entry_point(int proc_pid);

/* These return a string to free. */
char *procfs_own_cgroup(void);
/* NULL if there is none. */
char *procfs_cgroup2_mount(void);
