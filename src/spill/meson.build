sources += files(
  'bucket_file.c',
  'buckets.c',
  'checkpoint_file.c',
  'sorted_runs.c',
)
