# nvcc runs as a custom target: before 1.8, Meson's own CUDA support misses header changes and links cudart shared.
# An nvcc before 12 has no C++20, so it counts as absent. Debian 12 and Ubuntu 22.04 ship one.
cuda_found = false
cuda_problem = 'no nvcc is on the path or in /usr/local/cuda'
archs = get_option('gpu_archs')
if get_option('quick')
  archs = []
  smi = find_program('nvidia-smi', required: false)
  listed = smi.found() ? run_command(smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false) : false
  foreach capability : smi.found() and listed.returncode() == 0 ? listed.stdout().split() : []
    if capability.version_compare('>=7.5') and capability.replace('.', '') not in archs
      archs += capability.replace('.', '')
    endif
  endforeach
endif
has_no_card = get_option('quick') and archs == []
foreach name : get_option('cuda').disabled() or has_no_card ? [] : ['nvcc', '/usr/local/cuda/bin/nvcc']
  nvcc = find_program(name, required: false)
  if nvcc.found()
    nvcc_release = run_command(nvcc, '--version', check: true).stdout().split('release ')[-1].split(',')[0]
    cuda_found = nvcc_release.version_compare('>=12')
    if cuda_found
      break
    endif
    cuda_problem = '@0@ is of CUDA @1@, which is too old'.format(nvcc.full_path(), nvcc_release)
  endif
endforeach
if not cuda_found
  cuda_problem += '; for GPUs, put the nvcc of CUDA 12 or later first on the path'
  if has_no_card
    cuda_problem = 'nvidia-smi lists no card of compute capability 7.5 or later'
  endif
  if get_option('cuda').enabled()
    error(cuda_problem)
  elif get_option('cuda').auto()
    message('Building for the CPU only:', cuda_problem)
  endif
  sources += files('runtime/absent.c')
  subdir_done()
endif

# nvcc prints its settings under --dryrun. Debian's and Ubuntu's have no TOP, and pip's keeps its libraries in TOP/lib.
cuda_library_dirs = []
foreach line : run_command(nvcc, '--dryrun', 'x.cu', check: true).stderr().replace('"', '').split('\n')
  if line.startswith('#$ TOP=')
    cuda_library_dirs += line.split('#$ TOP=')[1].strip() / 'lib'
  elif line.startswith('#$ LIBRARIES=')
    foreach word : line.replace('=-L', '= -L').split(' -L')
      if word.startswith('/')
        cuda_library_dirs += word.strip()
      endif
    endforeach
  endif
endforeach
dependencies += [
  cc.find_library('cudart_static', dirs: cuda_library_dirs),
  cc.find_library('rt'),
  cc.find_library('dl'),
]

every_card = []
known_archs = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
foreach arch : archs
  if 'sm_' + arch in known_archs
    every_card += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
  endif
endforeach
# The PTX serves cards that are newer than any of the machine code.
if not get_option('quick') or every_card.length() < archs.length()
  every_card += '-gencode=arch=compute_80,code=compute_80'
endif
hopper_only = ['-gencode=arch=compute_90a,code=sm_90a']

# Meson puts ccache before the C compiler by itself, but not before a custom target's.
ccache = find_program('ccache', required: false)
nvcc_command = ccache.found() ? [ccache, nvcc] : [nvcc]

nvcc_args = [
  '-std=c++20', '-O3', '-fmad=false', '-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off',
  '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
  '-I' + meson.current_source_dir(),
  '-DCCCL_DISABLE_NVTX', '-DCCCL_DISABLE_FP16_SUPPORT', # We use neither through CUB, and both are slow to parse.
]
if get_option('werror')
  nvcc_args += '-Werror=all-warnings'
endif

# This halves the time to compile the tree's kernels.
less_optimised = get_option('quick') and nvcc_release.version_compare('>=13') ? ['-Ofc=min'] : []

# The slowest to compile come first.
kernel_files = [
  'tree/shortlist',
  not get_option('quick') or '90' in archs ? 'screen/wgmma' : 'screen/no_wgmma',
  'common/sort',
  'tree/build',
  'tree/exact_packets',
  'tree/form_packets',
  'tree/groups',
  'tree/planes',
  'tree/search',
  'tree/single_rows',
  'common/pair_buffer',
  'common/scaling',
  'common/topk',
  'ops/tile_ops',
  'ops/generate',
  'ops/image_filter',
  'ops/load',
  'ops/narrow',
  'ops/split_fields',
  'runtime/backend',
  'runtime/card_speed',
  'scan/postings',
  'scan/refine',
  'scan/scan',
  'screen/bits',
  'screen/copies',
  'screen/mma',
  'screen/pack',
  'screen/popcount',
  'screen/refine',
  'screen/screen',
  'screen/stages',
  'screen/tag_bloom',
]
foreach name : kernel_files
  cards = name == 'screen/wgmma' ? hopper_only : every_card
  sources += custom_target(input: name + '.cu', output: name.underscorify() + '.o', depfile: name.underscorify() + '.d',
    command: [nvcc_command, cards, nvcc_args, name.startswith('tree/') ? less_optimised : [],
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach
