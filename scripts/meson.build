# The language plug-ins, and the modules and scripts that go with them.

plugin_base_sources = []
foreach name : ['buffer', 'error', 'hash_table', 'memory', 'text', 'vector']
  plugin_base_sources += meson.project_source_root() / 'src/base' / name + '.c'
endforeach
plugin_base = declare_dependency(include_directories: includes,
  link_with: static_library('plugin-base', plugin_base_sources, include_directories: includes, pic: true,
    gnu_symbol_visibility: 'hidden', build_by_default: false))

foreach language : ['perl', 'python']
  # A brisk that is not installed finds them beside itself.
  run_command('ln', '-sfn', meson.current_source_dir() / language, meson.current_build_dir() / language, check: true)
  install_subdir(language, install_dir: companion_folder / 'scripts',
    exclude_directories: ['__pycache__', 'Perf-Trace-Util/lib/Perf/Trace/__pycache__'])
endforeach
