sources += files(
  'arrays.c',
  'registry.c',
)
