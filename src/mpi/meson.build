mpi = dependency('mpi', language: 'c', include_type: 'system', required: get_option('mpi'))
mpi_sources = files('main.c', 'comm.c')
