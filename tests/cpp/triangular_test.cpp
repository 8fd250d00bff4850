// Triangular solves on both sides of each crossover to Eigen, against exact whole numbers.
#include "linalg/triangular.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace lw {
namespace {

// Ones, whose inverse has 1 on the diagonal and -1 beside it. What must not be read is NaN.
class Ones {
 public:
  Ones(Index size, bool is_lower)
      : size_(size), is_lower_(is_lower), entries_(size * (size + 1), kNaN) {
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) {
        if (is_lower ? j <= i : j >= i) entries_[i * (size + 1) + j] = 1;
      }
    }
  }
  TriangleView view() const { return {entries_.data(), size_, size_ + 1, is_lower_}; }

 private:
  Index size_;
  bool is_lower_;
  std::vector<double> entries_;
};

TEST_CASE("each side gets its own solution") {
  for (const bool is_lower : {false, true}) {
    for (const Index size : {0, 1, 15, 16, 47, 48}) {
      for (const Index sides : {0, 1, 3, 257}) {
        std::vector<double> x(size * sides);
        std::vector<double> expected(size * sides);
        for (Index i = 0; i < size; ++i) {
          const Index ones = is_lower ? i + 1 : size - i;
          for (Index side = 0; side < sides; ++side) {
            expected[i * sides + side] = double(side + 1);
            x[i * sides + side] = double(ones * (side + 1));
          }
        }
        solve_triangular(Ones(size, is_lower).view(), sides, x.data());
        CHECK(x == expected);
      }
    }
  }
}

TEST_CASE("the transpose is solved from the first row") {
  const double r[] = {2, 3, kNaN, 4};
  std::vector<double> x{2, 11};
  solve_transposed({r, 2, 2}, x.data());
  CHECK(x == std::vector<double>{1, 2});
}

TEST_CASE("the inverse of an upper triangle") {
  const double r[] = {2, 3, kNaN, 4};
  std::vector<double> inverse(4);
  invert_upper(TriangleView{r, 2, 2}, 2, inverse.data());
  CHECK(inverse == std::vector<double>{0.5, -0.375, 0, 0.25});
}

TEST_CASE("the squares of the inverse count every column once") {
  for (const bool is_lower : {false, true}) {
    for (const Index size : {1, 33, 95, 96, 130})
      CHECK(squares_of_inverse(Ones(size, is_lower).view()) == double(2 * size - 1));
  }
}

}  // namespace
}  // namespace lw
