programs = {
  'endpoint_name': source,
  'scanner': [source, dependency('jansson')],
  'texts': [source, output, dependency('jansson')],
}
