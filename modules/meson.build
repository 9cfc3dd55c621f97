# A module is built if its library is found: among the system's, or else where scripts/libraries has put it.
fs = import('fs')
fetched = meson.project_source_root() / 'build-libraries'
if wheel and get_option('modules') and not fs.is_dir(fetched)
  fetched = meson.current_build_dir() / 'libraries'
  run_command('../scripts/libraries', '--for-wheel', fetched, check: false)
elif fs.is_file(fetched / 'found')
  fs.read(fetched / 'found') # So that Meson looks again when it changes.
endif
conda = fetched / 'conda'
module_folder = wheel ? python.get_install_dir() / 'gpucomp' / 'modules' : get_option('libdir') / 'gpucomp'

# The libraries of Arrow's wheel, and LASzip, need nothing but the C++ runtime. They go beside the modules.
bundled = []
absent = dependency('', required: false)
libraries = {}
rpaths = {}

arrow = dependency('parquet', version: '>=25', include_type: 'system', required: false)
if not arrow.found()
  in_wheel = run_command(python.found() ? python : 'python3', files('find-pyarrow.py'), fetched / 'pyarrow', check: false).stdout().strip().split('\n')
  if in_wheel.length() == 3
    arrow = declare_dependency(compile_args: ['-isystem', in_wheel[0]], link_args: [in_wheel[1], in_wheel[2]])
    bundled += [in_wheel[1], in_wheel[2]]
  endif
endif
libraries += {'arrow': arrow}

foreach name, header : {'arrow': 'parquet/arrow/reader.h', 'hdf5': 'hdf5.h', 'netcdf': 'netcdf.h', 'laszip': 'laszip/laszip_api.h',
                        'cairo': 'cairo/cairo.h'}
  library = libraries.get(name, absent)
  if name == 'laszip'
    library = cc.find_library(name, has_headers: header, required: false)
  elif name != 'arrow'
    library = dependency(name, method: 'pkg-config', include_type: 'system', required: false)
  endif
  if not library.found() and fs.is_file(conda / 'include' / header)
    link = [conda / 'lib' / 'lib@0@.so'.format(name)] + (name == 'arrow' ? [conda / 'lib' / 'libparquet.so'] : [])
    if name == 'laszip'
      bundled += conda / 'lib' / 'liblaszip.so.8'
    else
      rpaths += {name: '$ORIGIN:' + conda / 'lib'}
    endif
    library = declare_dependency(compile_args: ['-isystem', conda / 'include', '-isystem', conda / 'include/cairo'], link_args: link)
  endif
  libraries += {name: get_option('modules') ? library : absent}
endforeach

module_sources = {
  'arrow': ['arrow/batches.cpp', 'arrow/cells_in.cpp', 'arrow/cells_out.cpp', 'arrow/geo.cpp', 'arrow/imported.cpp',
    'arrow/io.cpp', 'arrow/ipc.cpp', 'arrow/pages.cpp', 'arrow/parquet.cpp', 'arrow/table.cpp', 'arrow/types.cpp', 'arrow/write.cpp'],
  'hdf5': ['hdf5/read.cpp', 'hdf5/write.cpp'],
  'netcdf': ['netcdf/classic_size.cpp', 'netcdf/read.cpp', 'netcdf/write.cpp'],
  'laszip': ['laszip/laszip.cpp'],
  'cairo': ['cairo/draw.cpp'],
}
# GCC 12 wrongly finds an overlap in "text" + std::string, under C++20.
module_args = meson.get_compiler('cpp').get_id() == 'gcc' ? ['-Wno-restrict'] : []
modules = []
modules_found = {}
foreach name, library : libraries
  modules_found += {name + ' module': library.found()}
  if library.found()
    rpath = rpaths.get(name, '$ORIGIN')
    modules += shared_module('gpucomp-' + name, module_sources[name], name_prefix: '', dependencies: [core, library],
      cpp_args: module_args, override_options: 'cpp_std=c++20', gnu_symbol_visibility: 'inlineshidden',
      link_args: '-Wl,--exclude-libs,ALL', build_rpath: rpath, install_rpath: rpath, install: true, install_dir: module_folder)
  endif
endforeach

foreach file : get_option('modules') ? bundled : []
  run_command('ln', '-sfn', file, meson.current_build_dir(), check: true)
  install_data(run_command('realpath', file, check: true).stdout().strip(), rename: fs.name(file), install_dir: module_folder)
endforeach

# Each program and library looks for the modules beside itself.
foreach folder : ['src', 'src/python/gpucomp', 'tests', 'tests/fuzz']
  run_command('mkdir', '-p', meson.project_build_root() / folder, check: true)
  run_command('ln', '-sfn', meson.current_build_dir(), meson.project_build_root() / folder / 'modules', check: true)
endforeach
