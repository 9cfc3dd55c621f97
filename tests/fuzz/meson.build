# Only scripts/fuzz builds these: they need clang.
targets = {'text': ['reader.c', 0], 'npy': ['reader.c', 1], 'bin': ['reader.c', 2], 'zstd': ['reader.c', 3],
           'ply': ['reader.c', 4], 'safetensors': ['reader.c', 5],
           'wkb': ['wkb.c', 0], 'checkpoint': ['checkpoint.c', 0], 'jobs': ['jobs.c', 0]}
foreach name, target : targets
  executable('fuzz-' + name, target[0], c_args: '-DGPC_FUZZED=@0@'.format(target[1]), link_args: '-fsanitize=fuzzer',
    dependencies: core, build_by_default: false)
endforeach
