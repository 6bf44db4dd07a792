requests_needs = [fleet, output, recording, source, spans]
requests = declare_dependency(
  dependencies: requests_needs,
  link_with: static_library(
    'requests',
    'callees.c', 'forest.c', 'join.c', 'json.c', 'selection.c', 'waterfall.c',
    dependencies: requests_needs,
  ),
)
