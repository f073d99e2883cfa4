# What an installation holds beside the programs, and the static brisk.

data_folder = get_option('datadir')
install_subdir('../docs', strip_directory: true, install_dir: data_folder / 'doc/brisk')
install_subdir('../examples/scripts', strip_directory: true, install_dir: data_folder / 'doc/brisk/examples',
  exclude_directories: '__pycache__')
install_subdir('../examples/guide', install_dir: data_folder / 'doc/brisk/examples')

foreach shell, place : {'bash': 'bash-completion/completions/brisk', 'zsh': 'zsh/site-functions/_brisk',
    'fish': 'fish/vendor_completions.d/brisk.fish'}
  install_data('../src/cmd/completion/brisk.' + shell, rename: place, install_dir: data_folder)
endforeach

# The pages are made from what brisk says of itself. In a cross build a native one of this version says it.
manual = get_option('manual').disable_auto_if(get_option('b_sanitize') != 'none')
describer = brisk
if not manual.disabled() and not meson.can_run_host_binaries()
  describer = find_program('brisk', native: true, dirs: meson.project_source_root() / 'build',
    version: '==' + meson.project_version(), required: manual)
  if not describer.found()
    warning('No manual pages: this brisk cannot run here, and there is no native one in build/ or on PATH.')
  endif
endif
if not manual.disabled() and describer.found()
  custom_target('manual', output: ['man1', 'man7'], env: {'PYTHONDONTWRITEBYTECODE': '1'},
    command: [find_program('../tools/make_manual.py'), describer, meson.project_source_root() / 'docs', '@OUTDIR@'],
    depend_files: ['../tools/markdown_to_roff.py', run_command('sh', '-c', 'ls ../docs/*.md', check: true).stdout().split()],
    install: true, install_dir: [get_option('mandir'), get_option('mandir')])
  if mpi.found()
    install_symlink('brisk-mpi.1', pointing_to: 'brisk-merge.1', install_dir: get_option('mandir') / 'man1')
  endif
endif

link_oprofile = find_program('../tools/link-oprofile')
run_command(link_oprofile, meson.project_build_root() / 'oprofile', '../brisk', check: true)
meson.add_install_script(link_oprofile, get_option('bindir'), 'brisk', get_option('mandir') / 'man1')

static_libraries = []
foreach name : ['dw', 'elf', 'archive', 'nettle', 'pfm', 'ncursesw', 'tinfo', 'jansson', 'seccomp', 'sqlite3',
    'iberty', 'zstd', 'lzma', 'bz2', 'z', 'm']
  static_libraries += '-l' + name
endforeach
# Always compiled, so that it keeps up with the headers that it uses.
static_linkage = static_library('static-linkage', 'static_linkage.c', 'static_isal.c',
  include_directories: includes)
# The objects of the ordinary brisk. static_linkage.c defines all that base/linkage.c does, so the linker leaves that
# in the archive, which is named by its path because link_with would add its shared libraries.
# Unused sections go, and with them libarchive's need for libxml2 and others.
executable('brisk-static', link_whole: static_linkage, objects: brisk.extract_all_objects(recursive: false),
  dependencies: dependency('threads'), link_depends: engine_library,
  link_args: ['-static-pie', '-Wl,--gc-sections', '-Wl,--wrap=dlopen', engine_library.full_path(), static_libraries],
  build_by_default: false)
