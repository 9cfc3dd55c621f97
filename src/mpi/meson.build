mpi = dependency('mpi', language: 'c', required: get_option('mpi'))
mpi_sources = files('main.c', 'network.c')
