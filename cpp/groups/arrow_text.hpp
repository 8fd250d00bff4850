// Text where Polars and pandas keep it, read through Arrow's C stream interface.
#pragma once

#include "base/arrow.hpp"
#include "groups/keys.hpp"

namespace lw {

// The stream is of a table with one column, of strings or binaries in any of
// Arrow's three layouts. This reads it to its end, and the reader keeps the chunks alive.
KeyReader<Text> read_arrow_text(ArrowStream& stream);

}  // namespace lw
