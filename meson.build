project('gpucomp', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=0.64',
  default_options: ['c_std=c17', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
includes = include_directories('include', 'src')

# Contraction would fuse a*b+c on some processors and not on others, and so change the results.
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
  '-fopenmp-simd', '-Wshadow', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  '-DGPC_VERSION="@0@"'.format(meson.project_version()),
  language: ['c', 'cpp'],
)
if host_machine.endian() != 'little'
  error('gpucomp reads and writes little-endian files as they are, so it needs a little-endian processor')
endif

wheel = get_option('wheel')
python = import('python').find_installation(wheel ? '' : 'python3', required: get_option('python'), pure: false)

# Each layer adds to these.
sources = []
parts = []
dependencies = [dependency('threads'), cc.find_library('m'), dependency('libzstd'), dependency('zlib'), dependency('libxxhash'),
  dependency('yaml-0.1')]

subdir('cuda')
subdir('src')
subdir('modules')

# Both programs and the tests share these, so that they are compiled and linted once.
cli = declare_dependency(link_with: static_library('cli', cli_sources, dependencies: core), dependencies: core)
gpucomp = executable('gpucomp', cli_main, dependencies: cli, install: true,
  install_dir: wheel ? python.get_install_dir() / 'gpucomp' : get_option('bindir'))
alias_target('program', gpucomp, modules)
# In a wheel, `datadir` is the environment's root, and `mandir` has no place.
share = wheel ? get_option('datadir') / 'share' : get_option('datadir')
completion = custom_target('completion', output: 'gpucomp.bash', capture: true,
  command: executable('print-completion', cli_completion, dependencies: core),
  install: true, install_dir: share / 'bash-completion' / 'completions')
if wheel
  install_data('man/gpucomp.1', install_dir: share / 'man/man1')
  install_data('man/gpucomp.5', install_dir: share / 'man/man5')
  subdir_done()
endif
install_man('man/gpucomp.1', 'man/gpucomp.5')

programs = [gpucomp]
if mpi.found()
  programs += executable('gpucomp-mpi', mpi_sources, dependencies: [cli, mpi], install: true)
endif
executable('gpucomp-launch-time', 'scripts/benchmarks/launch.c', dependencies: core)
install_headers('include/gpucomp.h')
import('pkgconfig').generate(libgpucomp, description: 'Exact nearest-neighbour search, on a GPU or the CPU')

subdir('tests')

summary({'CUDA': cuda_found, 'MPI': mpi.found(), 'Python': python_headers.found(),
  'tests': criterion.found()} + modules_found, bool_yn: true)
