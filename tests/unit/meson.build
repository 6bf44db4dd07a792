cmocka = dependency('cmocka')

# Each folder adds rows of {name: dependencies}; FOLDER/NAME.c becomes the program FOLDER-NAME.
foreach folder : [
  'util', 'framing', 'binary', 'naming', 'topology', 'source', 'assembly', 'symbols',
  'expression', 'protocol', 'metrics', 'ust', 'spans',
]
  programs = {}
  subdir(folder)
  foreach name, dependencies : programs
    program = executable(
      folder + '-' + name,
      folder / name + '.c',
      include_directories: include_directories('.'),
      dependencies: [cmocka, util, dependencies],
    )
    test(folder + '-' + name, program)
  endforeach
endforeach
