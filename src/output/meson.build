output_needs = [topology, recording, page, compiler.find_library('m')]
output = declare_dependency(
  dependencies: output_needs,
  link_with: static_library(
    'output',
    'csv.c', 'diagram.c', 'dot.c', 'grid.c', 'json.c', 'json_writer.c', 'mermaid.c', 'output.c',
    'destination.c', 'json_parts.c', 'html.c', 'phrases.c', 'table.c',
    dependencies: output_needs,
  ),
)
