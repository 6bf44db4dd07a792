callmap-ftrace(1)

# NAME

callmap-ftrace - run the kernel's function and latency tracers for a scope

# SYNOPSIS

*callmap ftrace* [*--tracer* _NAME_] [_OPTION_...] [_FUNCTION-GLOB_...] _SCOPE_

# DESCRIPTION

Runs one of ftrace's tracers in a tracefs instance of its own, for the threads
of the _SCOPE_ (see *callmap*(1)) and those that they start. It needs root, and
the host's PID namespace unless the scope is *--all*. A process that joins a
cgroup is traced within 100 ms, and stays traced if it leaves.

The instance is removed at the end. After SIGKILL the next run removes it.

Before Linux 6.10 an instance has no *function_graph*. ftrace's top level is
then borrowed, only if it is unused and holds no records, and is restored.
SIGKILL leaves a borrowed top level tracing until the next run.

# TRACERS

*function_graph*
	The default. Prints each call of the functions, and indented below it all
	that it calls, once it has returned. With no _FUNCTION-GLOB_, all calls.

*function*
	Prints each call of the functions, with its caller.

*wakeup*, *wakeup_rt*, *irqsoff*, *preemptoff*, *preemptirqsoff*
	Print the kernel's report on the longest delay of a thread in scope. The
	globs choose the functions in that report. The kernel follows only the whole
	machine's longest delay, and for *wakeup* only the thread of the highest
	priority, so threads out of scope can hide one. Few kernels have these.

# OPTIONS

*--depth* _N_
	Show _N_ levels of the graph.

*--min-duration* _TIME_
	Leave out calls that took less, as in *100us*.

*--only* _GLOB_
	Below the functions, trace only these. It repeats.

*--exclude* _GLOB_
	Do not trace these functions. It repeats.

*--interrupts*
	Show the hardware interrupts that fall into a thread's time.

*--duration* _TIME_
	Stop after this long.

*--buffer-size* _MIB_
	The kernel's buffer for each CPU: 16, or less where all would exceed 256.

*-f*, *--format* text|json
	JSON is one object a line. A call has *time_seconds*, *pid*, *tid*, *comm*,
	*cpu*, *function*, and either *caller* or *depth* and *duration_seconds*. The
	last line has *calls* and *lost*. A latency tracer gives one line, with
	*tracer*, *latency_seconds*, *tid*, *comm* and *report*.

*-o*, *--output* _FILE_
	Write there, not to standard output. A recording is never replaced.

# COLUMNS

*TIME*
	Seconds from the start of the trace to the call.

*DURATION*
	Microseconds until it returned, sleep and the tracing of its callees
	included. *-* (null in JSON) means that its return was not seen.

# OVERHEAD

A whole graph hooks every function of the kernel. That slows all processes a
little, and those in scope several times over while they are in the kernel.
*--only*, *--depth 1* and the *function* tracer hook just the functions that
are named. Records that were overwritten before they were read are counted,
and the text marks the place.

# EXIT STATUS

That of _COMMAND_, or 0. It is 2 where the kernel lacks or refuses the tracer,
and the error then names the nearest thing that works.

# EXAMPLES

```
callmap ftrace vfs_read --depth 3 -- cat /etc/hostname
callmap ftrace ext4_sync_file --min-duration 1ms --unit postgresql
callmap ftrace --tracer function 'tcp_*' -p 4242 --duration 1s
callmap ftrace --tracer wakeup_rt --all --duration 10s
```

# SEE ALSO

*callmap*(1), *callmap-list*(1), *callmap-trace*(1)
