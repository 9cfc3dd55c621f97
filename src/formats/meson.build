sources += files(
  'ann.c',
  'arrow.c',
  'bin.c',
  'column.c',
  'columns.c',
  'dataset_choice.c',
  'dataset_rows.c',
  'foreign.c',
  'ground_truth.c',
  'labels.c',
  'layout.c',
  'metadata.c',
  'module.c',
  'names.c',
  'npy.c',
  'npy_fields.c',
  'pgm.c',
  'ply.c',
  'ply_ascii.c',
  'ply_export.c',
  'raw.c',
  'registry.c',
  'safetensors.c',
  'space.c',
  'stored_dataset.c',
  'strided.c',
  'values.c',
  'vecs.c',
  'wkb.c',
  'las/crs.c',
  'las/export.c',
  'las/fields.c',
  'las/header.c',
  'las/las.c',
  'las/points.c',
  'las/withheld.c',
  'text/blocks.c',
  'text/cells.c',
  'text/choice.c',
  'text/dialect.c',
  'text/escape.c',
  'text/export.c',
  'text/lines.c',
  'text/options.c',
  'text/read.c',
  'text/records.c',
  'text/sample.c',
  'text/text.c',
  'text/typing.c',
  'text/write.c',
  'variables/packing.c',
  'variables/variables.c',
)

# Where the modules are once installed, as seen from the program and from the library.
places = ['../' + get_option('libdir') / 'gpucomp', 'gpucomp']
if wheel
  places = []
  foreach packages : ['lib/python@0@/site-packages', 'lib/python@0@/dist-packages', 'lib64/python@0@/site-packages']
    places += '..' / packages.format(python.language_version()) / 'gpucomp/modules'
  endforeach
endif
configure_file(output: 'module_places.h', configuration: {'GPC_INSTALLED_MODULES': '"' + '", "'.join(places) + '"'})
