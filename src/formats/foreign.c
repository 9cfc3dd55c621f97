#include "formats/foreign.h"

enum { START_BYTES = 32, MIN_TELLING_BYTES = 3 };

typedef struct signature {
    const char *bytes; /* '?' stands for any byte */
    size_t length;
    const char *what; /* the format, and what to do with it */
} signature;

#define START(bytes) bytes, sizeof(bytes) - 1

static const char utf16[] = "UTF-16 text; save it as UTF-8";
static const char numpy[] = "a NumPy file; give --format npy";
static const char las[] = "a LAS or LAZ file; give --format las";
static const char pcd[] = "a PCD point cloud; convert it with 'pdal translate IN.pcd OUT.las'";
static const char pickle[] = "a Python pickle; load it in Python, and save the array with numpy.save";

/* The first match counts, so a longer signature comes before its own beginning. */
static const signature signatures[] = {
    {START("\xFF\xFE"), utf16},
    {START("\xFE\xFF"), utf16},
    {START("\x93NUMPY"), numpy},
    {START("LASF"), las},
    {START("\x28\xB5\x2F\xFD"), "compressed by zstd; unpack it, or end its name in .zst, as in points.csv.zst"},
    {START("\x1F\x8B\x08"), "compressed by gzip; unpack it with gunzip"},
    {START("\xFD\x37zXZ\0"), "compressed by xz; unpack it with unxz"},
    {START("BZh?1AY&SY"), "compressed by bzip2; unpack it with bunzip2"},
    {START("PK\x03\x04"), "a zip archive, such as .xlsx or .npz; save the table as .csv or .npy"},
    {START("\x89HDF"), "an HDF5 file; save the array as .npy"},
    {START("PAR1"), "a Parquet file; save the table as .csv or .npy"},
    {START("# .PCD"), pcd},
    {START("VERSION 0.7\nFIELDS"), pcd},
    {START("VERSION .7\nFIELDS"), pcd},
    {START("ASTM-E57"), "an E57 point cloud; convert it with 'pdal translate IN.e57 OUT.las'"},
    {START("SIMPLE  ="), "a FITS file; convert it with astropy: Table.read('IN.fits').write('OUT.csv')"},
    {START("SQLite format 3\0"), "a GeoPackage or another SQLite database; convert it with "
                                 "'ogr2ogr -f CSV OUT.csv IN.gpkg -lco GEOMETRY=AS_XY'"},
    {START("\0\0\x27\x0A\0\0\0\0"), "a Shapefile; convert it with 'ogr2ogr -f CSV OUT.csv IN.shp -lco GEOMETRY=AS_XY'"},
    {START("MATLAB ?.? MAT-file"), "a MATLAB file; save the matrix with writematrix(A, 'OUT.csv')"},
    {START("cnumpy.core."), pickle}, /* protocols 0 and 1 have no signature, but arrays, lists and dicts start so */
    {START("cnumpy._core."), pickle},
    {START("(lp0\n"), pickle},
    {START("(dp0\n"), pickle},
    {START("\x80\x02\x63"), pickle},
    {START("\x80\x03\x63"), pickle},
    {START("\x80\x04\x95"), pickle},
    {START("\x80\x05\x95"), pickle},
    {START("\x80\x02"), pickle},
    {START("\x80\x03"), pickle},
};

/* Sets `match` to the signature that the source starts with, or to NULL. */
static gpc_status find_signature(const gpc_source *source, const signature **match, gpc_error *err) {
    char start[START_BYTES];
    size_t got;
    *match = NULL;
    GPC_TRY(gpc_source_read_some(source, start, sizeof start, 0, &got, err));
    for (size_t i = 0; i < GPC_COUNT(signatures) && !*match; i++) {
        const signature *s = &signatures[i];
        size_t same = 0;
        while (same < gpc_min(got, s->length) && (s->bytes[same] == '?' || s->bytes[same] == start[same])) same++;
        if (same == s->length) *match = s;
    }
    return GPC_OK;
}

gpc_status gpc_refuse_foreign_text(const gpc_source *source, gpc_error *err) {
    const signature *match;
    GPC_TRY(find_signature(source, &match, err));
    return match ? GPC_FAIL(err, GPC_EINPUT, "%s: this is %s", source->name, match->what) : GPC_OK;
}

gpc_status gpc_refuse_foreign_binary(const gpc_source *source, const gpc_format *format, const gpc_layout *layout,
                                     gpc_status found, gpc_error *err) {
    bool headerless = found == GPC_OK && !layout->offset && !layout->prefix;
    if (found != GPC_EINPUT && !headerless) return found;
    const signature *match;
    GPC_TRY(find_signature(source, &match, err));
    if (!match) return found;
    int container = format->container;
    if ((container == GPC_NPY && match->what == numpy) || (container == GPC_LAS && match->what == las)) return found;
    /* A format without a signature of its own starts with any two bytes too often. */
    bool has_signature = container == GPC_NPY || container == GPC_LAS || container == GPC_PGM;
    if (!has_signature && match->length < MIN_TELLING_BYTES) return found;
    gpc_error_set(err, "%s: this is %s", source->name, match->what);
    if (!has_signature) gpc_error_append(err, " (--format raw if it is headerless, and only starts like that)");
    return GPC_EINPUT;
}
