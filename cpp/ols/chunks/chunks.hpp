// A single fit whose rows come in chunks, each as a panel of its own. See chunk_sums.hpp. There is
// one group, and no fixed effects, clusters, HAC or powers.
#pragma once

#include "ols/chunks/chunk_sums.hpp"
#include "ols/report/report.hpp"
#include "ols/report/row_results.hpp"

namespace lw::ols {

struct Chunk {
  const Panel& panel;
  const Options& options;
  Index target;
};

// The first pass.
ChunkSums factor_chunk(const Chunk& chunk);
// The second, from the merged first. `fields` are those that will be reported.
ChunkSums measure_chunk(const Chunk& chunk, const ChunkSums& factored, FieldSet fields);

// From the merged second.
void report_chunks(const Options& options, const ChunkSums& measured,
                   const Destination& destination);
void report_rows_of_chunk(const Chunk& chunk, const ChunkSums& measured, const RowPlanes& planes);

}  // namespace lw::ols
