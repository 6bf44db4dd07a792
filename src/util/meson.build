util = declare_dependency(
  include_directories: includes,
  link_with: static_library(
    'util',
    'accept.c', 'arena.c', 'buffer.c', 'clock.c', 'duration.c', 'error.c', 'lexicon.c', 'memory.c',
    'nearest.c', 'pattern.c', 'privileges.c', 'table.c', 'text.c', 'threads.c',
    include_directories: includes,
    dependencies: dependency('libxxhash').partial_dependency(compile_args: true),
  ),
)
