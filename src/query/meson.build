query_needs = [output, source, compiler.find_library('m')]
query = declare_dependency(
  dependencies: query_needs,
  link_with: static_library(
    'query',
    'absence.c', 'capacity.c', 'capacity_output.c', 'choice.c', 'diff.c', 'diff_output.c', 'flow.c',
    'graph.c', 'impact.c', 'impact_output.c', 'limits.c', 'origins.c', 'paths.c', 'paths_output.c',
    'spellings.c', 'wording.c',
    dependencies: query_needs,
  ),
)
