sources += files(
  'array.c',
  'codec.c',
  'gzip.c',
  'output_file.c',
  'output_stream.c',
  'paths.c',
  'rows.c',
  'source.c',
  'spill_buffer.c',
  'zstd_seekable.c',
  'zstd_stream.c',
  'zstd_writer.c',
)
