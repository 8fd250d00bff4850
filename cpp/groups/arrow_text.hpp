// Text where Polars and pandas keep it, read through Arrow's C stream interface.
#pragma once

#include "groups/keys.hpp"

namespace lw {

// `stream` is an ArrowArrayStream of a table with one column, of strings or binaries in any of
// Arrow's three layouts. This reads it to its end, and the reader keeps the chunks alive.
KeyReader<Text> read_arrow_text(void* stream);

}  // namespace lw
