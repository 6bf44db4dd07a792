# These build Go programs into one folder, so they run one at a time, and a cold cache takes minutes.
foreach name, extra : {
  'releases': {'sources': ['breakpoint.c'], 'link': []},
  'damage': {'sources': [], 'link': ['-Wl,--wrap=pread64']},
}
  test(
    'binary-' + name,
    executable(
      'binary-' + name,
      [name + '.c', 'subjects.c', extra['sources']],
      c_args: [
        '-DSUBJECT_DIRECTORY="@0@"'.format(meson.current_source_dir() / 'subject'),
        '-DOUTPUT_DIRECTORY="@0@"'.format(meson.current_build_dir()),
      ],
      link_args: extra['link'],
      include_directories: include_directories('..'),
      dependencies: [cmocka, binary],
    ),
    is_parallel: false,
    timeout: 1800,
  )
endforeach

programs = {}
