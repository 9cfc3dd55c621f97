# The build folder gets the whole package, so that the tests can import it. Only a wheel installs it.
package = files('__init__.py', '_arrays.py', '_engine.pyi', '_errors.py', '_groups.py', '_index.py', '_job.py',
  '_join.py', '_lazy.py', '_operands.py', '_search.py', '_tables.py', 'dask.py', 'py.typed', 'sklearn.py')
foreach file : package
  configure_file(input: file, output: '@PLAINNAME@', copy: true)
endforeach
if wheel
  python.install_sources(package, subdir: 'gpucomp')
  python.install_sources('../_gpucomp_command.py')
endif

extension = python.extension_module('_engine', '../engine.c', '../operands.c', cli_meter, dependencies: [core, python_headers],
  link_args: '-Wl,--exclude-libs,ALL', subdir: 'gpucomp', install: wheel)
