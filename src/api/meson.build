sources += files(
  'arrays.c',
  'index.c',
  'operands.c',
  'registry.c',
)
