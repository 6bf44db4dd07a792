callmap(1)

# NAME

callmap - map which endpoint of one service calls which endpoint of another

# SYNOPSIS

*callmap record* [_OPTION_...] _SCOPE_

*callmap show* _SOURCE_... [_OPTION_...]

*callmap doctor* [*-f*|*--format* table|json] [_SCOPE_]

*callmap* _COMMAND_ [_OPTION_...]

# DESCRIPTION

callmap observes running services with eBPF, with no change to them, and counts
their calls by caller, caller's endpoint, callee and callee's endpoint. It reads
HTTP/1.x, HTTP/2, gRPC, FastCGI, Redis, MySQL and PostgreSQL, over TCP and Unix
sockets, and in the TLS of Go and OpenSSL. Any other TCP connection, and a failed
connect, is a call with no callee endpoint.

*record* writes a recording and then prints its map. *show* prints the map of
recordings, and needs no privileges. *doctor* says what this kernel and these
privileges allow, and how to mend what is missing; with a _SCOPE_, also what will
be seen of each process. The other commands have pages of their own:

*check*
	Holds a declared topology against an observed one: *callmap-check*(1).

*paths*, *impact*, *capacity*, *diff*
	Answer questions from a map: *callmap-queries*(7).

*requests*
	Shows single requests as waterfalls: *callmap-requests*(1).

*agent*
	Runs for weeks, and serves the map to Prometheus: *callmap-agent*(1).

*top*, *cachetop*
	Show the map and the page cache live: *callmap-top*(1), *callmap-cachetop*(1).

*trace*, *list*, *ftrace*
	Trace any probe: *callmap-trace*(1), *callmap-list*(1), *callmap-ftrace*(1).

# SCOPE

There is no default. Scopes repeat and combine, and take in present and future
descendants.

*--* _COMMAND_...
	Run _COMMAND_ once the line *callmap: ready* is printed; under sudo, as the
	invoking user. The capture ends when it and its descendants have exited.

*-p*, *--pid* _PID_
	A running process, or a list of them.

*--cgroup* _PATH_
	A cgroup2 directory, or its path from the root of the hierarchy.

*--unit* _NAME_
	A running systemd unit, also after it restarts.

*--all*
	Every process.

SIGINT, SIGTERM, SIGHUP and *--duration* end a capture, and _COMMAND_ with it.

# OPTIONS OF RECORD

*-o*, *--output* _FILE_
	The recording. The default is callmap-_TIMESTAMP_.db.

*--force*
	Overwrite _FILE_ if it exists.

*--duration* _TIME_
	Stop after this long: 500ms, 30s, 1m30s, 1h, 1d or 1w.

*--routes* [_SERVICE_=]_FILE_
	Route templates, as a plain list or as OpenAPI in YAML or JSON. In other
	paths, segments that look like ids become {id}.

*--max-routes* _N_
	Each service's cap on undeclared endpoints (500). The rest are {overflow}.

*--exclude* [_SERVICE_=][_METHOD_ ]_GLOB_
	Leave out the requests whose path matches, such as health checks, and the
	calls that they make.

*--name* _NAME_=exe:_GLOB_|cgroup:_GLOB_|port:_N_|host:_GLOB_
	Name a service. Otherwise its name is its OTEL_SERVICE_NAME, its container,
	its own systemd unit, or its executable, script or php-fpm pool.

*--requests*
	Keep single requests too, for *callmap-requests*(1).

*--logs*
	Keep the lines that a service writes to its standard output or error while
	it serves a request, with that request. They are kept as written, secrets
	included, so only its owner can read the recording. Implies *--requests*.
	A line whose request is in doubt, as from a logger that buffers, is left out.

*--log-file* _GLOB_
	Also read the files whose path, as the service sees it, matches _GLOB_. Two
	stars cross folders, and a bare name matches in any folder.
	Repeats, and implies *--logs*.

*--sample* _RATIO_
	Keep this share of the traces, as 0.01 or 1%, and each that has an error or
	is slow. A traceparent's sampled flag decides for its own trace. Without
	this option all are kept. The map's counts are never sampled.

*--slow* _TIME_
	A trace with a span this long is slow (1s).

*--ignore-sampled-flag*
	Sample a trace that came with a traceparent as any other.

*--sample-strictly*
	Sample errors and slow traces as any other.

*--socket-hooks* auto|tracepoints|syscalls
	How bytes are seen. *syscalls* hooks every system call, and is what kernels
	before 6.3 use.

*--share-trace-ids*
	Answers libcallmap's *callmap_trace_id*() in the processes in scope, by writing
	the id into the buffer that the call offers. A capture writes nothing else to a
	process.
	Where the kernel forbids it, the capture says so and goes on.

*--buffer-size* _MIB_
	The kernel's event buffer, a power of two (4).

*--max-probes* _N_
	The cap on uprobes, each counted once for each process that has it (10000).
	A process that is left out has the gap *probe-cap* and calls that are
	*unknown*, until others have ended and there is room.

# OPTIONS OF SHOW

A _SOURCE_ is a recording, or another of *callmap-sources*(7). Several are added
up.

*--since*, *--until* _TIME_
	Take a part of each.

*-f*, *--format* table|json|csv|dot|mermaid|html
	The form of the output. *html* is one file to explore in a browser, offline.

*-o*, *--output* _FILE_
	Write there.

*--alias* _OLD_=_NEW_
	Rename a service.

*--service*, *--caller*, *--callee*, *--endpoint* _GLOB_
	Keep the calls from or to it.

*--attribution* _KIND_,...
	Keep the calls of those kinds.

*--errors*
	Keep the edges that have errors.

*--min-calls* _N_
	Keep the edges with _N_ calls or more.

# THE MAP

```
front  GET /handle  ->  back  GET /echo   1000 calls   0 errors   p50 0.3 ms   p99 1.1 ms   exact
```

*calls*
	Requests; or connections, where there is no callee endpoint. A call that was
	seen from both ends counts once.

*errors*
	Responses with a 5xx status, gRPC and database errors, and transport
	failures. 4xx is counted apart.

*p50*, *p99*
	The time from a request's first byte to its response's last, at the caller
	if that is in scope, and else at the callee.

*exact*
	The call ran on the request's own thread, goroutine or context.

*inferred*
	A rule that can be wrong chose the caller's endpoint, such as ancestry.

*background*
	The caller was serving no request.

*unknown*
	It could not be told, or the caller is out of scope.

The map ends with the window of time, each service's gaps in coverage, and what
was lost.

# OVERHEAD

A hook runs for each read and write of a socket, and a uprobe for each HTTP call
that a Go server makes. TLS and some runtimes need more uprobes. Services that
do nothing but call each other lose the largest share of their throughput.
_docs/performance.md_ in the source tree has the figures.

# EXIT STATUS

0 if all went well, and 2 for wrong usage or an error. Where _COMMAND_ ends by
itself, *record* passes its status on. *doctor* exits 2 if *record* would fail.

# ENVIRONMENT

*NO_COLOR*
	Turns colour off.

*CALLMAP_DEBUG*
	Shows libbpf's messages and the verifier's log.

# REQUIREMENTS

*record* needs x86-64, Linux 6.1 or later with BTF, and root.

# SEE ALSO

*callmap-sources*(7), *bpftrace*(8), *ss*(8)
