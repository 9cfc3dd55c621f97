# nvcc runs as a custom target: before 1.8, Meson's own CUDA support misses header changes and links cudart shared.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  sources += files('absent.c')
  subdir_done()
endif

toolkit = run_command(nvcc, '--dryrun', 'x.cu', check: true).stderr().split('#$ TOP=')[1].split('\n')[0]
dependencies += [
  cc.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib']),
  cc.find_library('rt'),
  cc.find_library('dl'),
]

# The PTX serves cards that are newer than any of the machine code.
every_card = ['-gencode=arch=compute_80,code=compute_80']
known_archs = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
foreach arch : get_option('gpu_archs')
  if 'sm_' + arch in known_archs
    every_card += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
  endif
endforeach
hopper_only = ['-gencode=arch=compute_90a,code=sm_90a']

nvcc_args = [
  '-std=c++20', '-O3', '-fmad=false', '-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off',
  '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
]
if get_option('werror')
  nvcc_args += '-Werror=all-warnings'
endif

foreach name : ['tree_search', 'net', 'grouping', 'tree_build', 'scan', 'scan_refine', 'screen', 'screen_mma',
                'screen_pack', 'screen_wgmma', 'frame', 'lists', 'load', 'generate', 'filter', 'unzip', 'backend']
  cards = name == 'screen_wgmma' ? hopper_only : every_card
  sources += custom_target(name, input: name + '.cu', output: name + '.o', depfile: name + '.d',
    command: [nvcc, cards, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach
