schema_text = import('fs').read('schema.sql').replace('\n', '\\n')
spans_text = import('fs').read('spans.sql').replace('\n', '\\n')
schema_header = configure_file(
  output: 'schema.h',
  configuration: {
    'RECORDING_SCHEMA': '"' + schema_text + '"',
    'SPANS_SCHEMA': '"' + spans_text + '"',
  },
)

recording_needs = [spans, topology, threads, dependency('sqlite3', version: '>= 3.35')]
recording = declare_dependency(
  dependencies: recording_needs,
  link_with: static_library(
    'recording',
    'claim.c', 'cursor.c', 'host.c', 'reader.c', 'recorder.c', 'retention.c', 'room.c',
    'protect.c', 'snapshot.c', 'store.c',
    'traffic.c', 'writer.c', schema_header,
    'span_reader.c', 'spans.c',
    dependencies: recording_needs,
  ),
)
