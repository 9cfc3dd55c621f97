sources += files(
  'arrays.c',
)
