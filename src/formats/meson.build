sources += files(
  'bin.c', 'bucket_file.c', 'buckets.c', 'checkpoint.c', 'columns.c', 'dialect.c', 'encoding.c', 'format.c', 'gather.c',
  'npy.c', 'packer.c', 'reader.c', 'records.c', 'sink.c', 'source.c', 'text.c', 'track.c', 'writer.c',
  'zstd_seekable.c', 'zstd_stream.c',
)
