output = declare_dependency(
  dependencies: topology,
  link_with: static_library(
    'output',
    'csv.c', 'diagram.c', 'dot.c', 'grid.c', 'json.c', 'json_writer.c', 'mermaid.c', 'output.c',
    'phrases.c', 'table.c',
    dependencies: topology,
  ),
)
