foreach layer : ['base', 'core', 'io', 'formats', 'table', 'spill', 'plan', 'cpu', 'runtime', 'search', 'commands',
                 'batch', 'selftest', 'api', 'cli', 'mpi']
  subdir(layer)
endforeach

# The program and the tests link the static library, so that they run from anywhere.
core_library = static_library('gpucomp', sources, objects: parts, include_directories: includes,
  dependencies: dependencies, gnu_symbol_visibility: 'inlineshidden', pic: true)
core = declare_dependency(link_with: core_library, include_directories: includes, dependencies: dependencies)

libgpucomp = shared_library('gpucomp', link_whole: core_library, dependencies: dependencies,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'gpucomp.map', link_depends: 'gpucomp.map',
  version: meson.project_version(), install: not wheel, build_by_default: not wheel)

python_headers = python.found() ? python.dependency(include_type: 'system', required: get_option('python')) : python
if python_headers.found()
  subdir('python/gpucomp')
endif
