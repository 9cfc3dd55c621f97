#include "table.h"

#include "json.h"

#include <algorithm>
#include <arrow/util/key_value_metadata.h>

namespace gpc {

using arrow::Type;

namespace {

/* The names of the columns that hold a pandas table's index. Only that list is parsed, as the rest of pandas' metadata
 * grows with the columns, and none of it is needed to read the table. */
std::vector<std::string> index_columns(const arrow::Schema &schema) {
    const std::string key = "\"index_columns\":",
                      all = schema.metadata() ? schema.metadata()->Get("pandas").ValueOr("") : "";
    size_t begin = all.find(key), end = begin;
    while (begin != std::string::npos && (end = all.find(']', end + 1)) != std::string::npos) {
        try {
            document list(all.substr(begin + key.size(), end + 1 - begin - key.size()));
            std::vector<std::string> names;
            for (const yaml_node_t *name : list.items(list.root())) names.push_back(document::text(name));
            return names;
        } catch (const std::runtime_error &) {
            if (end - begin > 4096) break; /* Until then, the bracket may have been within a name. */
        }
    }
    return {};
}

} // namespace

void leaf_read::set_missing(uint64_t index, uint64_t count) const {
    size_t size = gpc_column_type_size(from->number_type);
    memset(values + index * size, 0, count * size);
    for (uint64_t i = index; i < index + count; i++) gpc_column_set_nan(values, from->number_type, i);
    if (missing) memset(missing + index, 1, count);
}

table::table(const gpc_source *from, const gpc_read_options &options)
    : gpc_dataset{&operations, from->name}, context(from->name, options.memory), source(from),
      thread_count(options.threads.count) {
    is_table = decodes_blocks = true;
}

failure table::fail_at(uint64_t row, const std::string &cause) const {
    return {GPC_EINPUT, name + (": row " + std::to_string(row)) + ": " + cause};
}

failure table::ragged(const leaf &l, uint64_t row) const {
    return fail_at(row, "its list in " + in_quotes(l.name) + " does not have " + std::to_string(l.width) +
                            " values, as the first has; all must be of one length");
}

void table::parse_point(std::string_view wkb, uint64_t row, char *to) const {
    double xyz[3];
    gpc_error why;
    if (gpc_wkb_point(span_of(wkb), xyz, &why) != GPC_OK) throw fail_at(row, why.message);
    memcpy(to, xyz, sizeof xyz);
}

/* Gives null unless the plain type is a number, or a list of them. */
leaf *table::add_leaf(int field, int child, const std::string &leaf_name, const type_pointer &type) {
    bool is_list = type->id() == Type::LIST || type->id() == Type::FIXED_SIZE_LIST;
    type_pointer value = is_list ? type->field(0)->type() : type;
    if (!gpc_column_type_is_number(column_type(*value))) return nullptr;
    uint64_t width = type->id() == Type::FIXED_SIZE_LIST
                         ? static_cast<uint64_t>(static_cast<const arrow::FixedSizeListType &>(*type).list_size())
                         : !is_list;
    return &leaves.emplace_back(leaf{field, child, leaf_name, value, is_list, column_type(*value), width});
}

void table::add_column(const std::string &column_name, const type_pointer &type, leaf *from, int pick) {
    gpc_column column{keep(column_name), from ? from->number_type : column_type(*type), {1, {row_count}}};
    if (from && from->is_list && pick < 0) column.dimensions = {2, {row_count, from->width}};
    column.nullable = true;
    column.is_all_null = type->id() == Type::NA;
    column.is_rounded = from && arrow::is_decimal(from->type->id());
    described.push_back(column);
    origins.push_back({from, pick});
}

void table::add_field(int number, std::shared_ptr<arrow::Field> field, const geometry *g) {
    static const char *const time_units[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    type_pointer type = plain_type(field->type());
    add_column(field->name(), type, g ? nullptr : add_leaf(number, -1, field->name(), type), -1);
    gpc_column &column = described.back();
    column.is_opaque = column.type == GPC_COLUMN_BYTES || (column.type != GPC_COLUMN_OTHER && !column.is_all_null &&
                                                           !type->Equals(arrow_type(column.type)));
    if (column.is_opaque || column.type == GPC_COLUMN_OTHER)
        column.type_name = keep(g ? "geometry, " + type->ToString() : type->ToString());
    if (arrow::is_list_like(type->id()) && origins.back().from)
        column.type_name = keep("list of " + type->field(0)->type()->ToString());
    if (type->id() == Type::TIMESTAMP || arrow::is_date(type->id())) {
        const char *unit = type->id() == Type::TIMESTAMP
                               ? time_units[static_cast<const arrow::TimestampType &>(*type).unit()]
                           : type->id() == Type::DATE32 ? "days"
                                                        : time_units[1];
        column.units = keep(unit + std::string(" since 1970-01-01"));
        column.calendar = "proleptic_gregorian";
    }
    if (g) field = field->WithMergedMetadata(arrow::key_value_metadata({geometry_key}, {g->json}));
    if (!column.is_all_null) column.native = span_of(texts.emplace_back(native_of(field)));
    are_geometries.push_back(g != nullptr);
}

/* A geometry is well-known binary, a struct of its coordinates, or a list of them. */
void table::add_parts(int number, const type_pointer &type, const geometry *g) {
    const std::string whole = described[static_cast<size_t>(number)].name, axes = "xyz";
    auto first = static_cast<uint32_t>(described.size());
    auto add = [&](const std::string &part, leaf *from, int pick) {
        add_column(whole + "." + part, type, from, pick);
        described.back().is_part = true;
        size_t axis = g && part.size() == 1 ? axes.find(part) : std::string::npos;
        if (axis != std::string::npos)
            described.back().axis =
                static_cast<gpc_axis>(axis + (g->is_geographic && axis < 2 ? GPC_LONGITUDE : GPC_AXIS_X));
    };
    if (type->id() == Type::STRUCT) {
        for (int child = 0; child < type->num_fields(); child++) {
            const arrow::Field &field = *type->field(child);
            if (leaf *from = add_leaf(number, child, whole + "." + field.name(), field.type()))
                add(field.name(), from, -1);
        }
    } else if (g) {
        leaf *from = type->id() == Type::BINARY
                         ? &leaves.emplace_back(leaf{number, -1, whole, type, false, GPC_COLUMN_F64, 3})
                         : add_leaf(number, -1, whole, type);
        size_t count =
            !from || !from->width
                ? 0
                : gpc_min(from->width, g->has_z || (from->is_list && type->field(0)->name() == "xyz") ? 3 : 2);
        for (size_t axis = 0; axis < count; axis++) add(axes.substr(axis, 1), from, static_cast<int>(axis));
    }
    described[static_cast<size_t>(number)].first_part = first;
    described[static_cast<size_t>(number)].part_count = static_cast<uint32_t>(described.size()) - first;
}

void table::describe(const arrow::Schema &schema, uint64_t rows, const std::vector<geometry> &typed) {
    std::vector<geometry> geometries;
    if (schema.metadata() && schema.metadata()->Contains("geo"))
        geometries = parse_geo_metadata(check(schema.metadata()->Get("geo")));
    geometries.insert(geometries.end(), typed.begin(), typed.end());
    auto geometry_of = [&](int field) {
        auto found = std::find_if(geometries.begin(), geometries.end(),
                                  [&](const geometry &g) { return g.column == schema.field(field)->name(); });
        return found == geometries.end() ? nullptr : &*found;
    };
    row_count = rows;
    std::vector<int> fields;
    const std::vector<std::string> index = index_columns(schema);
    for (int field = 0; field < schema.num_fields(); field++) {
        const std::string &field_name = schema.field(field)->name();
        add_field(field, schema.field(field), geometry_of(field));
        described.back().is_index =
            field_name.starts_with("__index_level_") ||
            (!field_name.empty() && std::find(index.begin(), index.end(), field_name) != index.end());
        /* The primary geometry's parts come first, which makes them the coordinates. */
        fields.insert(geometry_of(field) && geometry_of(field) == geometries.data() ? fields.begin() : fields.end(),
                      field);
    }
    for (int field : fields) add_parts(field, plain_type(schema.field(field)->type()), geometry_of(field));
    if (!geometries.empty() && !geometries[0].crs.empty()) crs = keep(geometries[0].crs);
    columns = described.data();
    column_count = static_cast<uint32_t>(described.size());
}

void table::prepare_column(uint32_t column) {
    leaf *from = origins[column].from;
    if (!from) return;
    if (!from->is_prepared) context.translate("", [&] { prepare_leaf(*from); });
    from->is_prepared = true;
    described[column].nullable = from->nullable;
    if (described[column].dimensions.rank == 2) described[column].dimensions.sizes[1] = from->width;
}

/* The columns that pick from one leaf share one read of it. */
void table::read_columns(gpc_threads threads, const gpc_column_read *reads, size_t count, uint64_t first,
                         uint64_t rows) {
    std::map<leaf *, std::vector<char>> shared;
    std::vector<leaf_read> leaf_reads;
    for (const gpc_column_read *read = reads; read < reads + count; read++) {
        auto [from, pick] = origins[read->column];
        if (pick < 0)
            leaf_reads.push_back({from, first, first + rows, static_cast<char *>(read->values), read->missing});
        if (pick < 0 || shared.count(from)) continue;
        size_t numbers = rows * from->width, size = gpc_column_type_size(from->number_type);
        char *buffer = (shared[from] = std::vector<char>(numbers * (size + 1))).data();
        leaf_reads.push_back({from, first, first + rows, buffer, reinterpret_cast<uint8_t *>(buffer + numbers * size)});
    }
    read_leaves(threads, leaf_reads);
    for (const gpc_column_read *read = reads; read < reads + count; read++) {
        auto [from, pick] = origins[read->column];
        if (pick < 0) continue;
        const char *buffer = shared[from].data();
        size_t size = gpc_column_type_size(from->number_type);
        for (size_t row = 0, at = static_cast<size_t>(pick); row < rows; row++, at += from->width) {
            memcpy(static_cast<char *>(read->values) + row * size, buffer + at * size, size);
            if (read->missing) read->missing[row] = static_cast<uint8_t>(buffer[rows * from->width * size + at]);
        }
    }
}

void table::read_field(const gpc_cell_read &read, uint64_t first, uint64_t end) {
    placed_array &current = kept_arrays[read.column];
    context.translate("near row " + std::to_string(first) + ": ", [&] {
        for (uint64_t count = 0; first < end; first += count) {
            while (current.end() <= first) next_array(static_cast<int>(read.column), first, current);
            count = gpc_min(end, current.end()) - first;
            add_cells(*current.array, static_cast<int64_t>(first - current.first), static_cast<int64_t>(count),
                      described[read.column], are_geometries[read.column], read);
        }
    });
}

const gpc_dataset_ops table::operations = {
    .prepare =
        [](gpc_dataset *dataset, uint32_t column, gpc_error *err) {
            return guard(dataset->name, err, [&] { static_cast<table *>(dataset)->prepare_column(column); });
        },
    .read =
        [](gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads, size_t count, const gpc_box *box,
           gpc_error *err) {
            return guard(dataset->name, err, [&] {
                static_cast<table *>(dataset)->read_columns(threads, reads, count, box->start[0], box->count[0]);
            });
        },
    .read_cells =
        [](gpc_dataset *dataset, gpc_threads threads, const gpc_cell_read *reads, size_t count, uint64_t first,
           size_t rows, gpc_error *err) {
            return guard(dataset->name, err, [&] {
                auto *t = static_cast<table *>(dataset);
                if (t->kept_arrays.empty()) {
                    std::vector<int> fields(count);
                    std::transform(reads, reads + count, fields.begin(),
                                   [](const gpc_cell_read &read) { return read.column; });
                    t->context.translate("", [&] { t->prepare_fields(fields); });
                    t->kept_arrays.resize(t->described.size());
                }
                parallel(t->name, threads, count, [&](size_t i) { t->read_field(reads[i], first, first + rows); });
            });
        },
    .close = [](gpc_dataset *dataset) { delete static_cast<table *>(dataset); }};

} // namespace gpc
