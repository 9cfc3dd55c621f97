sources += files(
  'array.c', 'bin.c', 'bucket_file.c', 'buckets.c', 'checkpoint.c', 'columns.c', 'dialect.c', 'encoding.c', 'format.c', 'gather.c',
  'labels.c', 'las.c', 'npy.c', 'packer.c', 'pair_runs.c', 'parts.c', 'paths.c', 'pgm.c', 'reader.c', 'records.c', 'renumber.c', 'sieve.c',
  'sink.c', 'skips.c', 'source.c', 'text.c', 'text_blocks.c', 'track.c', 'writer.c', 'yaml.c', 'zstd_seekable.c',
  'zstd_stream.c',
  'foreign.c', 'las_crs.c',
  'choice.c', 'lines.c', 'names.c', 'sample.c', 'text_options.c',
)
