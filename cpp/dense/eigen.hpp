// Eigen, for the few source files that use it.
#pragma once

#include <Eigen/Core>

namespace lw {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowMajorView = Eigen::Map<const RowMajor, 0, Eigen::OuterStride<>>;

}  // namespace lw
