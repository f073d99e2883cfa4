# `import brisk`. It needs no Python to build, since the package calls the library through ctypes.
module_library = shared_module('brisk', 'columns.c', 'job.c', 'samples.c', 'tables.c', include_directories: includes,
  link_with: engine_library, dependencies: libraries, gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL')

package_folder = meson.project_build_root() / 'python/brisk'
run_command('mkdir', '-p', package_folder, check: true)
run_command('ln', '-sf', module_library.full_path(), files('brisk/__init__.py', 'brisk/_arrow.py', 'brisk/py.typed'),
  package_folder, check: true)
