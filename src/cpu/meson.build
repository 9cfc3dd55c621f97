sources += files(
  'backend.c',
  'bits.c',
  'brute_force.c',
  'instruction_sets.c',
  'pair_buffer.c',
  'postings.c',
  'scan.c',
  'screen.c',
  'sort_by_leaf.c',
  'sort_keys.c',
  'tree_build.c',
  'tree_search.c',
)

instruction_sets = {'c': ['plain C', []]}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['AVX2', ['-mavx2', '-mfma']],
    'avx512': ['AVX-512', ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw', '-mfma', '-mprefer-vector-width=512']],
  }
endif
# A quick build has only the last set that this processor runs.
if get_option('quick')
  best = 'c'
  foreach id, isa : instruction_sets
    has_all = true
    foreach flag : isa[1]
      has_all = has_all and (flag.contains('=') or cc.get_define('__@0@__'.format(flag.substring(2).to_upper()), args: '-march=native') != '')
    endforeach
    best = has_all ? id : best
  endforeach
  instruction_sets = {best: instruction_sets[best]}
endif
built_sets = {}
foreach id : ['c', 'avx2', 'avx512']
  built_sets += {'GPC_HAS_KERNELS_' + id.to_upper(): id in instruction_sets ? 1 : 0}
endforeach
configure_file(output: 'built_sets.h', configuration: built_sets)

foreach id, isa : instruction_sets
  parts += static_library('kernels_' + id, 'general_walk.c', 'kernels.c', 'op_kernels.c', 'screen_kernel.c', 'tree_kernels.c',
    include_directories: includes, pic: true, gnu_symbol_visibility: 'hidden',
    c_args: isa[1] + [
      '-DGPC_GENERAL_WALK=gpc_general_walk_' + id,
      '-DGPC_KERNELS=gpc_kernels_' + id,
      '-DGPC_KERNELS_NAME="@0@"'.format(isa[0]),
      '-DGPC_OP_KERNELS=gpc_op_kernels_' + id,
      '-DGPC_SCREEN_KERNEL=gpc_screen_' + id,
      '-DGPC_TREE_KERNELS=gpc_tree_kernels_' + id,
    ],
  ).extract_all_objects(recursive: false)
endforeach

integer_sets = {'c': []}
if host_machine.cpu_family() == 'x86_64'
  integer_sets += {
    'avx2': ['-mavx2'],
    'avx_vnni': ['-mavx2', '-mavxvnni'],
    'avx512': ['-mavx512bw'],
    'avx512_vnni': ['-mavx512bw', '-mavx512vnni'],
    'avx512_popcount': ['-mavx512bw', '-mavx512vnni', '-mavx512vpopcntdq'],
  }
  parts += static_library('amx_screen', 'amx_screen.c',
    include_directories: includes, pic: true, gnu_symbol_visibility: 'hidden',
    c_args: ['-mavx512f', '-mamx-tile', '-mamx-int8'],
  ).extract_all_objects(recursive: false)
endif
foreach id, flags : integer_sets
  parts += static_library('integer_kernels_' + id, 'integer_kernels.c',
    include_directories: includes, pic: true, gnu_symbol_visibility: 'hidden',
    c_args: flags + ['-DGPC_INTEGER_KERNELS=gpc_integer_kernels_' + id],
  ).extract_all_objects(recursive: false)
endforeach
