cli_sources = files(
  'doctor.c', 'main.c', 'options.c', 'progress.c', 'record.c', 'scope_options.c', 'show.c',
)
