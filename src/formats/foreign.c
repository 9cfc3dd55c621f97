#include "formats/foreign.h"

#include "io/codec.h"

#include <ctype.h>

enum { START_BYTES = 32, MIN_TELLING_BYTES = 3 };

static const char utf16[] = "UTF-16 text; save it as UTF-8";
static const char pcd[] = "a PCD point cloud; convert it with 'pdal translate IN.pcd OUT.las'";
static const char pickle[] = "a Python pickle; load it in Python, and save the array with numpy.save";

/* Files that we cannot read. The first match counts, so a longer signature comes before its own beginning. */
static const gpc_signature signatures[] = {
    GPC_SIGNATURE("\xFF\xFE", utf16),
    GPC_SIGNATURE("\xFE\xFF", utf16),
    GPC_SIGNATURE("\xFD\x37zXZ\0", "compressed by xz; unpack it with unxz"),
    GPC_SIGNATURE("BZh?1AY&SY", "compressed by bzip2; unpack it with bunzip2"),
    GPC_SIGNATURE("PK\x03\x04", "a zip archive, such as .xlsx or .npz; save the table as .csv or .npy"),
    GPC_SIGNATURE("FEA1", "a Feather file of version 1; load it and save it again, with pyarrow.feather"),
    GPC_SIGNATURE("# .PCD", pcd),
    GPC_SIGNATURE("VERSION 0.7\nFIELDS", pcd),
    GPC_SIGNATURE("VERSION .7\nFIELDS", pcd),
    GPC_SIGNATURE("ASTM-E57", "an E57 point cloud; convert it with 'pdal translate IN.e57 OUT.las'"),
    GPC_SIGNATURE("SIMPLE  =", "a FITS file; convert it with astropy: Table.read('IN.fits').write('OUT.csv')"),
    GPC_SIGNATURE("SQLite format 3\0", "a GeoPackage or another SQLite database; convert it with "
                                       "'ogr2ogr -f CSV OUT.csv IN.gpkg -lco GEOMETRY=AS_XY'"),
    GPC_SIGNATURE("\0\0\x27\x0A\0\0\0\0",
                  "a Shapefile; convert it with 'ogr2ogr -f CSV OUT.csv IN.shp -lco GEOMETRY=AS_XY'"),
    GPC_SIGNATURE("MATLAB ?.? MAT-file", "a MATLAB file; save the matrix with writematrix(A, 'OUT.csv')"),
    /* Pickle's protocols 0 and 1 have no signature, but arrays, lists and dicts start so. */
    GPC_SIGNATURE("cnumpy.core.", pickle),
    GPC_SIGNATURE("cnumpy._core.", pickle),
    GPC_SIGNATURE("(lp0\n", pickle),
    GPC_SIGNATURE("(dp0\n", pickle),
    GPC_SIGNATURE("\x80\x02\x63", pickle),
    GPC_SIGNATURE("\x80\x03\x63", pickle),
    GPC_SIGNATURE("\x80\x04\x95", pickle),
    GPC_SIGNATURE("\x80\x05\x95", pickle),
    GPC_SIGNATURE("\x80\x02", pickle),
    GPC_SIGNATURE("\x80\x03", pickle),
};

static bool matches(const gpc_signature *signature, const char *start, size_t bytes) {
    if (!signature->advice || bytes < signature->length) return false;
    for (size_t i = 0; i < signature->length; i++)
        if (signature->magic[i] != '?' && signature->magic[i] != start[i]) return false;
    return true;
}

static const gpc_signature *signature_of(const char *start, size_t bytes) {
    for (size_t i = 0; gpc_format_at(i); i++)
        if (matches(&gpc_format_at(i)->signature, start, bytes)) return &gpc_format_at(i)->signature;
    for (size_t i = 0; gpc_codec_at(i); i++)
        if (matches(&gpc_codec_at(i)->signature, start, bytes)) return &gpc_codec_at(i)->signature;
    for (size_t i = 0; i < GPC_COUNT(signatures); i++)
        if (matches(&signatures[i], start, bytes)) return &signatures[i];
    return NULL;
}

/* A signature such as PAR1 may be a column's name. In the binary format, control characters soon follow it. */
static bool could_be_header(const gpc_signature *signature, const char *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if ((unsigned char)start[i] < ' ' && !isspace((unsigned char)start[i])) return false;
    return strspn(signature->magic, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == signature->length;
}

gpc_status gpc_refuse_foreign(const gpc_source *source, const gpc_format *format, gpc_error *err) {
    char start[START_BYTES];
    size_t bytes;
    GPC_TRY(gpc_source_read_some(source, start, sizeof start, 0, &bytes, err));
    const gpc_signature *match = signature_of(start, bytes);
    if (!match || matches(&format->signature, start, bytes)) return GPC_OK;
    if (format->is_text && could_be_header(match, start, bytes)) return GPC_OK;
    /* A binary format without a signature of its own starts with any two bytes too often. */
    bool starts_anyhow = !format->is_text && !format->signature.magic;
    if (starts_anyhow && match->length < MIN_TELLING_BYTES) return GPC_OK;
    gpc_error_set(err, "%s: this is %s", source->name, match->advice);
    if (starts_anyhow) gpc_error_append(err, " (--format raw if it is headerless, and only starts like that)");
    return GPC_EINPUT;
}
