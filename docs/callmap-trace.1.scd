callmap-trace(1)

# NAME

callmap-trace - trace any probe, filtered in the kernel and aware of the request

# SYNOPSIS

*callmap trace* _PROBE_... [_OPTION_...] _SCOPE_

# DESCRIPTION

Prints or counts the hits of probes in the processes of _SCOPE_, which is as in
*callmap*(1). Expressions are compiled to BPF and run in the kernel, so a hit
that *--where* rejects never leaves it. It needs no compiler. It needs root,
unless all of its probes are *ust:*.

Once the probes are live, a line that starts "callmap: ready" goes to standard
error. The closing counts go there too.

# PROBES

Names take globs. _FN_+_OFFSET_ or an address may stand for _FN_.
*callmap-list*(1) finds probes and their arguments.

*tracepoint:*_GROUP_*:*_NAME_
	A kernel tracepoint.

*kprobe:*_FN_, *kretprobe:*_FN_, *fentry:*_FN_, *fexit:*_FN_
	The start or the return of a kernel function.

*uprobe:*_FILE_*:*_FN_, *uretprobe:*_FILE_*:*_FN_
	The same in a program or a library, as the processes in scope see it. With a
	glob for _FILE_, the trace waits for a match to be mapped.

*usdt:*_FILE_*:*[_PROVIDER_*:*]_NAME_
	Every site of a static probe. A provider that libcallmap makes at run time
	lies in a memfd: give \* for _FILE_. COMMAND gets *CALLMAP_AWAIT*, which
	makes such a provider wait, for at most 2 s, until its probes are placed.

*ust:*_PROVIDER_*:*_NAME_
	Every site of a *CALLMAP_PROBE*: see *libcallmap*(3). Its expressions run in the
	process, so they lack *service*, *endpoint*, *trace_id*, *kstack* and *ksym*.
	Without root, a running process must be one that you could debug.

*profile:hz:*_N_
	A sample, _N_ times a second on each CPU.

# OPTIONS

*--where* _EXPR_
	Keep only the hits for which it is not 0.

*--print* _EXPR_,...
	Print each hit with these values. With no option that prints or counts, a
	hit shows its own arguments.

*--count-by* _EXPR_,..., *--count*
	Count the hits of each key, or all of them.

*--sum* _EXPR_, *--hist* _EXPR_
	Also give each key a sum, or a histogram in powers of two.

*-i*, *--interval* _TIME_
	Print the counts and start them afresh, so often.

*--duration* _TIME_
	Stop after 30s, 5m, 1h, ...

*-f*, *--format* text|json|folded
	JSON has one object a line. Folded stacks are for flame graphs, and count by
	ustack,kstack unless told otherwise. With either, COMMAND's output goes to
	standard error.

*-o*, *--output* _FILE_
	Write there. A recording is never replaced.

*--routes* [_SERVICE_=]_FILE_, *--name* _RULE_
	Name endpoints and services as *callmap record* does.

*--buffer-size* _MIB_
	The kernel's buffer, a power of two. It is 4 where hits are printed. For
	*ust:* it is that of each CPU: up to 16, or 1 in a flight recorder.

*--max-probes* _N_
	The cap on uprobes (10000). A _PROBE_ that does not fit is an error, or is
	left out with a message if a glob matched it. Those that *service* and
	*endpoint* need are capped apart, at the same number.

*--flight-recorder*
	For *ust:*, let new events overwrite the oldest, and print the latest when
	the trace ends, as it does when its process crashes.

*--fast-returns*
	Gives functions outside Go the kernel's uretprobe, as other tracers do. It
	is cheaper, but replaces the return address: an exception or a
	coroutine can then end the program.

# EXPRESSIONS

C's integer operators in 64 bits, casts, *->*, *.*, *\** and *[]*. Strings take
*==*, *!=*, and *~* or *!~* with a glob. 5us, 5ms and 5s are nanoseconds.

*arg0*, ..., *args.*_NAME_, *retval*, *duration*
	Arguments, and at a return also the result and the nanoseconds since the
	entry. A register has no type: (int)retval gives it one.

*pid*, *tid*, *uid*, *cpu*, *comm*, *probe*
	Who hit which probe.

*service*, *endpoint*
	The request being served, as in endpoint == "GET /sku/{id}". They start the
	hooks of *callmap record*. The endpoint is known for HTTP/1 and FastCGI, on
	threads and goroutines, and is "" elsewhere.

*trace_id*
	That request's trace id, as *callmap-requests*(1) shows it, or "". It also
	hooks the entry of every system call.

*str(*_X_*)*, *str(*_X_*,* _N_*)*
	The string at an address, of at most _N_ bytes. It is cut at 4,096.

*ksym(*_X_*)*, *usym(*_X_*)*, *kstack*, *ustack*
	Functions by name. They can be shown, and not compared.

# COUNTS

*seen*, *matched*
	Hits in scope, and those that passed *--where*.

*lost*
	Matched, and found the buffer or the table of keys full, or was overwritten.

*unreadable*
	Needed a value that could not be read. In *--where* such a hit does not
	match. Elsewhere the value is null.

*no_endpoint*, *skipped*, *late_processes*
	Hits with no known endpoint, hits for which the kernel ran no probe, and
	processes that moved into scope, or ran a setuid program, before their
	uprobes were in place.

# OVERHEAD

A probe in the kernel runs for every process, and ends at once for one out of
scope. A probe in a file traps only the processes in scope, but each hit costs
several times as much. Whoever opens a probed file for writing waits until its probes
are gone. A uretprobe on a function that may leave by a jump replaces its return
address, with a warning: an exception or a coroutine can then end the program.
docs/performance.md in the source has the measured costs.

An event in an interrupt is charged to the interrupted task, so a scope gains
others' events and misses its own. Use *--all* and the event's fields for those.

# EXIT STATUS

COMMAND's, if it ended by itself. Otherwise 0, or 2 after an error.

# EXAMPLES

```
callmap trace tracepoint:syscalls:sys_enter_openat \\
    --where 'str(args.filename) ~ "/etc/*"' --count-by endpoint -p 4242
callmap trace uretprobe:/bin/bash:readline --print 'str(retval)' -- bash
callmap trace kretprobe:vfs_read --hist duration --unit shop
```

# SEE ALSO

*callmap*(1), *callmap-list*(1), *callmap-ftrace*(1), *libcallmap*(3)
