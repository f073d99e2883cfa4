mpi = dependency('mpi', language: 'c', include_type: 'system',
  required: get_option('mpi').disable_auto_if(meson.is_cross_build()))
mpi_sources = files('main.c', 'mpi_team.c')
