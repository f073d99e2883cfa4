# The targets run whole commands in their own process, so they link everything but main.
fuzzed_sources = []
foreach source : command_sources
  if source != 'src/cmd/main.c'
    fuzzed_sources += source
  endif
endforeach
fuzzed_commands = brisk.extract_objects(fuzzed_sources)

fuzz_replay = executable('fuzz-replay', 'parsers.c', 'target.c', 'replay.c', objects: fuzzed_commands,
  dependencies: engine, build_by_default: false)
executable('fuzzer', 'parsers.c', 'target.c', 'libfuzzer.c', objects: fuzzed_commands,
  dependencies: engine, link_args: '-fsanitize=fuzzer', build_by_default: false)
