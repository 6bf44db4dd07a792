ftrace_needs = [
  output,
  symbols,
  dependency('libtracefs', version: '>= 1.6'),
  dependency('libtraceevent'),
]
ftrace = declare_dependency(
  dependencies: ftrace_needs,
  link_with: static_library(
    'ftrace',
    'ftrace.c', 'graph.c', 'instance.c', 'latency.c', 'printer.c', 'reader.c', 'request.c',
    'tasks.c',
    dependencies: ftrace_needs,
  ),
)
