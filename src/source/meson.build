source = declare_dependency(
  dependencies: recording,
  link_with: static_library(
    'source',
    'alias.c', 'input.c', 'recording.c', 'source.c',
    dependencies: recording,
  ),
)
