/* A data set with an Arrow schema: what Parquet and Arrow's own files have in common. */
#pragma once

#include "cells.h"
#include "geo.h"

#include <deque>
#include <map>

namespace gpc {

/* Numbers that can be coordinates: those of a field, or of one child of a struct. A row has `width` of them. */
struct leaf {
    int field, child; /* The child is -1 for the whole field. */
    std::string name;
    type_pointer type; /* Plain, of one value. It is binary for well-known binary, which gives x, y and z. */
    bool is_list;
    gpc_column_type number_type;
    uint64_t width; /* Of a list, 0 until it has been measured. */
    bool nullable = true, is_prepared = false;

    bool is_wkb() const { return type->id() == arrow::Type::BINARY; }
};

/* Where a leaf's numbers go, for the rows from `first` to `end`. */
struct leaf_read {
    leaf *from;
    uint64_t first, end;
    char *values;
    uint8_t *missing; /* Or null. */

    /* Marks some numbers, counted from those of the first row, as missing. */
    void set_missing(uint64_t index, uint64_t count) const;
};

/* An array, and the row of the table at which it starts. */
struct placed_array {
    std::shared_ptr<arrow::Array> array;
    uint64_t first = 0;

    uint64_t end() const { return first + (array ? static_cast<uint64_t>(array->length()) : 0); }
};

class table : public gpc_dataset {
  public:
    table(const gpc_source *from, const gpc_read_options &options);
    table(const table &) = delete;
    table &operator=(const table &) = delete;
    virtual ~table() = default;

    /* Reads the schema, and calls `describe`. */
    virtual void open() = 0;

    file_context context;

  protected:
    /* Makes the columns. `typed` are the geometries that the fields' types mark as such. */
    void describe(const arrow::Schema &schema, uint64_t rows, const std::vector<geometry> &typed);

    /* Sets the leaf's width, if that is 0, and whether it is nullable. It may raise `held_bytes`. */
    virtual void prepare_leaf(leaf &l) = 0;
    virtual void read_leaves(gpc_threads threads, const std::vector<leaf_read> &reads) = 0;

    /* Is told once which fields will be kept. */
    virtual void prepare_fields(const std::vector<int> &fields) = 0;
    /* Replaces `current` by a later array of a field, which starts at `row` or before it. Fields may be read side by
     * side. */
    virtual void next_array(int field, uint64_t row, placed_array &current) = 0;

    failure fail_at(uint64_t row, const std::string &cause) const;
    failure ragged(const leaf &l, uint64_t row) const;
    /* Parses a row's well-known binary into three doubles. */
    void parse_point(std::string_view wkb, uint64_t row, char *to) const;

    const gpc_source *source;
    unsigned thread_count;

  private:
    /* How a column's numbers are found. `pick` is one of a row's, or -1 for all. */
    struct origin {
        leaf *from;
        int pick;
    };

    const char *keep(std::string text) { return texts.emplace_back(std::move(text)).c_str(); }
    leaf *add_leaf(int field, int child, const std::string &leaf_name, const type_pointer &type);
    void add_column(const std::string &column_name, const type_pointer &type, leaf *from, int pick);
    void add_field(int number, std::shared_ptr<arrow::Field> field, const geometry *g);
    void add_parts(int number, const type_pointer &type, const geometry *g);
    void prepare_column(uint32_t column);
    void read_columns(gpc_threads threads, const gpc_column_read *reads, size_t count, uint64_t first, uint64_t rows);
    void read_field(const gpc_cell_read &read, uint64_t first, uint64_t end);

    static const gpc_dataset_ops operations;
    uint64_t row_count = 0;
    std::vector<gpc_column> described; /* One for each field, and then the parts. */
    std::vector<origin> origins;
    std::vector<bool> are_geometries;
    std::vector<placed_array> kept_arrays;
    std::deque<leaf> leaves;
    std::deque<std::string> texts;
};

/* The body of a gpc_dataset_opener. */
template <typename Table>
gpc_status open_table(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                      gpc_error *err) {
    return guard(source->name, err, [&] {
        table *opened = new Table(source, *options);
        *dataset = opened;
        opened->context.translate("", [&] { opened->open(); });
    });
}

} // namespace gpc
