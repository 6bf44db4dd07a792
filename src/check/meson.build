check = declare_dependency(
  dependencies: [naming, source, output],
  link_with: static_library(
    'check',
    'service.c', 'observed.c', 'addresses.c', 'declared.c', 'doubts.c', 'evidence.c',
    'verdicts.c', 'path.c', 'leftovers.c', 'report.c', 'waivers.c', 'fix.c',
    'formats.c', 'wording.c', 'table.c', 'json.c', 'junit.c', 'html.c',
    dependencies: [naming, source, output],
  ),
)
