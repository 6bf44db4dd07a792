programs = {
  'identifiers': naming,
  'routes': naming,
  'route_file': naming,
  'services': naming,
  'cgroups': naming,
  'environment': naming,
}
