sources += files(
  'checkpoint_file.c',
  'sorted_runs.c',
  'store.c',
)
