perl = find_program('/usr/bin/perl', 'perl', required: get_option('perl'))
if not perl.found()
  subdir_done()
endif
configuration = run_command(perl, '-MConfig', '-e', 'print "$Config{archlibexp}/CORE\n$Config{ccflags}\n"',
  check: true).stdout().split('\n')
library = compiler.find_library('perl', dirs: configuration[0], required: get_option('perl'))
if library.found()
  shared_module('perl', 'plugin.c', c_args: ['-isystem', configuration[0], configuration[1].split()],
    dependencies: [library, plugin_base], name_prefix: '', gnu_symbol_visibility: 'hidden',
    install: true, install_dir: companion_folder / 'plugins/perl')
endif
