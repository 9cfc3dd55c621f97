foreach layer : ['base', 'reduce', 'plan', 'formats', 'backend', 'cpu', 'engine', 'batch', 'cli', 'mpi']
  subdir(layer)
endforeach

# The program and the tests link the static library, so that they run from anywhere.
core_library = static_library('gpucomp', sources, objects: parts, include_directories: includes,
  dependencies: dependencies, gnu_symbol_visibility: 'inlineshidden', pic: true)
core = declare_dependency(link_with: core_library, include_directories: includes, dependencies: dependencies)

libgpucomp = shared_library('gpucomp', link_whole: core_library, dependencies: dependencies,
  version: meson.project_version(), install: true)
