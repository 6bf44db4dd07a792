programs = {
  'histogram': output,
  'model': output,
  'times': output,
  'recording': [output, recording],
  'durability': [output, recording],
}
