custom_target(
  input: 'callmap.1.scd',
  output: 'callmap.1',
  command: find_program('scdoc'),
  feed: true,
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
