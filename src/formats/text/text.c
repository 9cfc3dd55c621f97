/* The formats that are text. All are read alike, whatever their separator; they differ in how they are written. */
#include "formats/text/read.h"
#include "formats/text/write.h"

#define TEXT_FORMAT(name, contents, set_up, late)                                                                      \
    {                                                                                                                  \
        .extension = (name), .dtype = GPC_UNSET, .is_text = true, .open = gpc_text_open, .writes = (contents),         \
        .encoder = (set_up), .exporter = (late)                                                                        \
    }

const gpc_format gpc_csv_format = TEXT_FORMAT("csv", GPC_WRITES_ALL, gpc_csv_encoder, &gpc_csv_exporter);
const gpc_format gpc_tsv_format = TEXT_FORMAT("tsv", GPC_WRITES_VALUES, gpc_tabs_encoder, NULL);
const gpc_format gpc_text_format = TEXT_FORMAT("text", GPC_WRITES_VALUES, gpc_spaces_encoder, NULL);
const gpc_format gpc_txt_format = TEXT_FORMAT("txt", GPC_WRITES_VALUES, gpc_spaces_encoder, NULL);
const gpc_format gpc_xyz_format = TEXT_FORMAT("xyz", GPC_WRITES_VALUES, gpc_spaces_encoder, NULL);
