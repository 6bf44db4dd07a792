callmap-list(1)

# NAME

callmap-list - find probes, and show their arguments

# SYNOPSIS

*callmap list* [*-p* _PID_] [*--names*] [*--format* table|json] _PATTERN_...

# DESCRIPTION

Prints the probes that *callmap-trace*(1) would attach to, one a line, with their
arguments where those have known types. It attaches nothing. Tracepoints need
root, unless tracefs is mounted and readable.

# PATTERNS

A pattern is a probe, with the shell's globs. Its last parts may be left out.

*'\*openat\*'*
	Tracepoints and kernel functions of that name. With *-p*, USDT and ust probes
	too.

*'tracepoint:sched:\*'*, *tracepoint:sched*
	A group of tracepoints, with their fields.

*'kprobe:vfs\_\*'*, *'fexit:ext4:\*'*
	Kernel functions, or those of one module, with their prototypes.

*'uprobe:libc:\*alloc'*
	A file's functions. One with several names is listed once.

*usdt:python3*, *'usdt:\*'*
	The USDT probes of a file, or with *-p* of all files that a process maps.

*ust:./shop*, *'ust:./shop:shop:s\*'*, *'ust:\*'*, *ust:shop:sale*
	The *CALLMAP_PROBE* sites of a file, or with *-p* of a process.

*'struct sock'*
	The members of a kernel structure, which *->* reaches.

A glob leaves out what cannot safely be probed. Name such a place in full to
get the reason.

# FILES IN PROBES

A _FILE_ is a path, a program on *PATH*, or a library such as *libc* or
*libssl.so.3*. Put it in double quotes if it holds a colon. With *-p*, it is
looked up in that process's container, and a file that the process maps comes
first, even if it has been deleted or is a memfd.

The symbols of a stripped file come from its debug file, found by build id
under _/usr/lib/debug_ or by its debug link. Go programs need none.

# OPTIONS

*-p*, *--pid* _PID_
	Find files as this process and its descendants see them.

*--names*
	Print only the probes' names.

*-f*, *--format* table|json
	JSON is one object, with the lists *probes* and *types*. A probe has *probe*,
	*kind*, *file*, *sites*, *semaphore*, *returns* and *arguments*, which is
	null where no types are known. An argument has *name*, *type*, *size* and
	*unreadable*, a reason or null. A type has *type*, *size* and *members*, each
	with *name*, *type*, *size*, *offset* and *bits*.

# EXIT STATUS

0, or 2 if a pattern matches nothing. The error then offers the nearest name.

# SEE ALSO

*callmap*(1), *callmap-trace*(1), *callmap-ftrace*(1)
