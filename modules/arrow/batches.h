/* A table that is read a record batch at a time: what Arrow's own files and a caller's stream have in common. */
#pragma once

#include "table.h"

namespace gpc {

using array_pointer = std::shared_ptr<arrow::Array>;

class batched_table : public table {
  public:
    using table::table;

  protected:
    /* One field of one batch. Several threads may call it at once. */
    virtual array_pointer array_of_batch(int field, size_t batch) = 0;

    /* Makes the columns, once `first_rows` is complete. Fields of GeoArrow's types are geometries. */
    void describe_batches(const arrow::Schema &schema);
    /* Learns from one more batch whether a leaf has nulls, and how long its lists are. */
    static void survey(leaf &l, const arrow::Array &array);
    /* The batch that holds a row. */
    size_t batch_of(uint64_t row) const;

    std::vector<uint64_t> first_rows{0}; /* Of each batch, and then the number of all rows. */
    uint64_t max_threads = UINT16_MAX;

  private:
    void read_batch(const leaf_read &read, size_t batch);
    void read_leaves(gpc_threads threads, const std::vector<leaf_read> &reads) override;
};

} // namespace gpc
