subdir('fuzz')
test('layers', find_program('check-layers'), args: meson.project_source_root())
test('cycles', find_program('check-cycles'), args: core_library)
test('nvcc', find_program('check-nvcc'), args: meson.project_source_root(), timeout: 300)

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

if get_option('b_sanitize').contains('thread')
  criterion = declare_dependency(sources: 'plain/runner.c', include_directories: 'plain')
endif

# Without these, Criterion exits 0 on a sanitizer's report. CUDA needs the shadow gap.
test_environment = {
  'ASAN_OPTIONS': 'abort_on_error=1:protect_shadow_gap=0',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'known-leaks.txt',
  'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
  'TSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1',
}

test_program = executable('gpucomp-tests',
  'late_backend.c', 'samples.c', 'support.c',
  'test_arrays.c', 'test_base.c', 'test_batch.c', 'test_brownian.c', 'test_cells.c', 'test_devices.c', 'test_filter.c',
  'test_faults.c', 'test_gen.c', 'test_index.c', 'test_info.c', 'test_labels.c', 'test_lines.c', 'test_memory.c',
  'test_compressed.c', 'test_pipeline.c', 'test_plan.c', 'test_program.c', 'test_radius.c', 'test_recall.c',
  'test_binary.c', 'test_mapping.c', 'test_released.c',
  'test_resume.c', 'test_safety.c', 'test_screen.c', 'test_search.c', 'test_text.c', 'test_tree.c',
  c_args: [
    '-DGPC_PROGRAM="@0@"'.format(gpucomp.full_path()),
    '-DGPC_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  ],
  link_args: '-Wl,--wrap=' + ',--wrap='.join(['pread64', 'pwrite64', 'fallocate64', 'fsync', 'mkostemp64', 'linkat', 'rename', 'open64']),
  dependencies: [cli, criterion])

# A test for each suite, so that they run side by side. 'cpu' is the longest, so it is run in three parts,
# with any suite that is not listed.
suites = ['arrays', 'base', 'batch', 'binary', 'brownian', 'cells', 'devices', 'faults', 'filter', 'gen', 'index', 'info', 'labels', 'lines',
  'mapping', 'memory', 'compressed', 'pipeline', 'plan', 'program', 'radius', 'recall', 'released', 'resume', 'safety', 'text']
foreach suite : suites
  test(suite, test_program, args: ['--filter', suite + '/*'], env: test_environment, depends: gpucomp, timeout: 600,
    priority: suite == 'resume' ? 1 : 0)
endforeach
other_suites = '!(@0@)/'.format('|'.join(suites + 'gpu'))
foreach part, names : {'cpu-cells': 'cells_*', 'cpu-random': 'random_*', 'cpu': '!(cells_*|random_*)'}
  test(part, test_program, args: ['--filter', other_suites + names], env: test_environment, depends: gpucomp,
    timeout: 1200, priority: 2)
endforeach

program_suites = {'mpi': ['test_mpi.py'], 'command-line': ['--ignore=test_mpi.py']}
foreach suite, files : program_suites
  if suite != 'mpi' or mpi.found()
    test(suite, find_program('run-program-tests'), args: [gpucomp, '-m', 'not gpu', files], env: test_environment,
      depends: programs + completion, timeout: 1200, priority: 1)
  endif
endforeach
test('gpu', find_program('run-gpu-tests'), args: [gpucomp, test_program], env: test_environment, depends: programs,
  timeout: 1200)
test('example', executable('example', '../docs/example.c', include_directories: '../include', link_with: libgpucomp))
# A sanitizer's library must be linked into whatever uses the installed one.
if get_option('b_sanitize') == 'none'
  test('install', find_program('check-install'), depends: programs + [libgpucomp, completion],
    args: [meson.project_source_root(), meson.project_build_root(), get_option('prefix')])
endif
if python_headers.found()
  test('python', find_program('run-python-tests'), args: [meson.project_build_root() / 'src' / 'python', gpucomp],
    depends: extension, timeout: 1200)
endif
