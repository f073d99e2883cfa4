# pkg-config finds the distribution's Python, whichever one is first on PATH.
python = dependency('python3-embed', method: 'pkg-config', include_type: 'system', required: get_option('python'))
if python.found()
  program = python.get_variable('exec_prefix') / 'bin' / 'python' + python.version()
  shared_module('python', 'batch.c', 'column.c', 'context.c', 'dictionary.c', 'handlers.c', 'objects.c',
    'places.c', 'plugin.c',
    c_args: '-DPYTHON_PROGRAM="@0@"'.format(program), dependencies: [python, plugin_base], name_prefix: '',
    gnu_symbol_visibility: 'hidden', install: true, install_dir: companion_folder / 'plugins/python')
endif
