naming_libraries = [dependency('jansson'), dependency('yaml-0.1')]

naming = declare_dependency(
  dependencies: [util, binary],
  link_with: static_library(
    'naming',
    'routes.c', 'identifiers.c', 'templates.c', 'route_file.c', 'openapi.c', 'document.c',
    'services.c', 'cgroups.c', 'containers.c', 'program.c', 'environment.c', 'template_syntax.c',
    'yaml_events.c',
    dependencies: [util, binary, naming_libraries],
  ),
)
