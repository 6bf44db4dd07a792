source_needs = [
  fleet,
  metrics,
  naming,
  protocol,
  recording,
  compiler.find_library('csv', has_headers: 'csv.h'),
  compiler.find_library('m'),
  # libcurl.c loads the library itself.
  dependency('libcurl').partial_dependency(compile_args: true, includes: true),
]

source = declare_dependency(
  dependencies: source_needs,
  link_with: static_library(
    'source',
    'agent_labels.c', 'agent_map.c', 'agent_series.c', 'agent_server.c', 'agent_traffic.c',
    'alias.c', 'attributes.c', 'columns.c', 'csv.c', 'csv_rows.c', 'exposition.c', 'format.c',
    'http.c', 'input.c', 'jaeger.c', 'json.c', 'json_edge.c', 'json_figures.c', 'json_map.c',
    'metric_choice.c', 'otlp.c', 'prometheus.c', 'prometheus_api.c', 'protect.c', 'scanner.c',
    'series.c', 'source.c', 'span_calls.c', 'span_names.c', 'spans.c', 'statements.c', 'stream.c',
    'endpoint_name.c', 'libcurl.c', 'values.c', 'zipkin.c',
    dependencies: source_needs,
  ),
)
