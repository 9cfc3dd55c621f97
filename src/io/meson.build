sources += files(
  'array.c',
  'output_file.c',
  'output_stream.c',
  'paths.c',
  'source.c',
  'zstd_seekable.c',
  'zstd_stream.c',
  'zstd_writer.c',
)
