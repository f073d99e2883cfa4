project('brisk', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true',
    'b_pie=true'])

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-DBRISK_VERSION="@0@"'.format(meson.project_version()),
  compiler.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla', '-Wundef',
    '-Wno-format-nonliteral', '-Wno-missing-field-initializers', '-fstack-protector-strong'),
  language: 'c')

libraries = [
  dependency('threads'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('libisal'),
  dependency('liblzma'),
  dependency('jansson'),
  dependency('libseccomp'),
  dependency('sqlite3'),
  compiler.find_library('iberty'),
  compiler.find_library('m'),
  compiler.find_library('dl'),
]

# Adding a source file needs no edit here: ./dev configures again when the list changes.
list_sources = find_program('tools/list-sources')
includes = include_directories('src')

assets = []
foreach asset : run_command(list_sources, 'assets', check: true).stdout().split()
  assets += custom_target(input: asset, output: '@PLAINNAME@.c',
    command: [find_program('tools/embed.py'), '@INPUT@', '@OUTPUT@'])
endforeach

engine_library = static_library('engine', assets,
  run_command(list_sources, 'engine', check: true).stdout().split(),
  include_directories: includes, dependencies: libraries, pic: true, c_args: '-fno-semantic-interposition')
# As a whole, so that two functions with one name fail the link rather than stand in for each other.
engine = declare_dependency(link_whole: engine_library, include_directories: includes,
  dependencies: libraries)

command_sources = run_command(list_sources, 'commands', check: true).stdout().split()
brisk = executable('brisk', command_sources, dependencies: engine, install: true)

# Where brisk looks for its plug-ins and scripts: ../lib/brisk from its own folder, whatever libdir is.
companion_folder = import('fs').parent(get_option('prefix') / get_option('bindir')) / 'lib/brisk'

# The agent runs inside a JVM, which has no sanitizer's runtime.
jdk = run_command(find_program('tools/find-jdk'), check: false)
java = get_option('java').disable_auto_if(meson.is_cross_build())
if java.require(jdk.returncode() == 0, error_message: 'there is no JDK; set JAVA_HOME').allowed()
  agent_sources = []
  foreach name : ['agent', 'debug_record', 'dump_file', 'interpreted', 'method']
    agent_sources += 'plugins/jvmti' / name + '.c'
  endforeach
  foreach name : ['buffer', 'error', 'file', 'hash_table', 'memory', 'vector']
    agent_sources += 'src/base' / name + '.c'
  endforeach
  shared_module('brisk-jvmti', agent_sources, include_directories: includes,
    c_args: ['-isystem', jdk.stdout().strip(), '-isystem', jdk.stdout().strip() / 'linux'],
    dependencies: dependency('threads'), gnu_symbol_visibility: 'hidden', link_args: '-Wl,-z,defs',
    override_options: ['b_sanitize=none'], install: true, install_dir: companion_folder)
endif

# This one runs inside any program. Its calls are bound at once, since a signal handler cannot wait for that.
common_sources = ['src/capture/agent/launch.c', 'src/capture/python/layout.c', 'src/capture/python/peek.c',
  'src/capture/python/walk.c', 'src/capture/jit_flags.c']
foreach name : ['channel', 'exec', 'limits', 'python', 'runtimes', 'shell', 'stack', 'start']
  common_sources += 'plugins/agent' / name + '.c'
endforeach
agents = {'brisk-agent': common_sources}
# A copy with the heap's job, so that no other recording stands in for malloc.
if host_machine.cpu_family() in ['x86_64', 'aarch64']
  foreach name : ['binding', 'blocks', 'extras', 'malloc', 'mappings', 'messages', 'new', 'sampling']
    common_sources += 'plugins/agent/heap' / name + '.c'
  endforeach
  agents += {'brisk-agent-heap': common_sources}
endif
foreach name, sources : agents
  shared_module(name, sources, include_directories: includes,
    dependencies: [dependency('threads'), compiler.find_library('dl')], gnu_symbol_visibility: 'hidden',
    link_args: ['-Wl,-z,defs', '-Wl,-z,now', '-Wl,-z,separate-code', '-Wl,-Bsymbolic-functions'],
    override_options: ['b_sanitize=none'], install: true, install_dir: companion_folder)
endforeach

subdir('scripts')
subdir('plugins/python')
subdir('plugins/module')
subdir('plugins/perl')
subdir('plugins/mpi')

# Declared here so that it is built beside brisk. From archives it takes only what merge needs.
if mpi.found()
  support_sources = []
  foreach source : command_sources
    if source.startswith('src/cmd/support/')
      support_sources += source
    endif
  endforeach
  support = static_library('command-support', objects: brisk.extract_objects(support_sources))
  executable('brisk-mpi', mpi_sources, include_directories: includes,
    link_with: [support, engine_library], dependencies: [libraries, mpi], install: true)
endif

subdir('packaging')
subdir('fuzz')

executable('unwind-load', 'bench/unwind_load.c', dependencies: engine, build_by_default: false,
  link_args: '-Wl,--wrap=live_stacks_put_sample')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  shared_engine = declare_dependency(include_directories: includes,
    link_with: shared_library('brisk-engine', dependencies: engine, build_by_default: false))
  unit_tests = []
  foreach source : run_command(list_sources, 'unit-tests', check: true).stdout().split()
    unit_tests += executable(source.split('/')[-1].split('.')[0], source,
      dependencies: [source.contains('session') ? shared_engine : engine, cmocka], build_by_default: false)
  endforeach
  alias_target('unit-tests', unit_tests, fuzz_replay)
endif
