// The usable rows of a sample, sorted by their levels of one or two keys.
//
// The key with more levels is the *outer* one, and any other the *inner* one. A *place* counts the
// usable rows in the order of their outer levels.
#pragma once

#include <array>

#include "linalg/products.hpp"
#include "ols/rows/sample.hpp"

namespace lw::ols {

class Levels {
 public:
  enum { kOuter, kInner };

  explicit Levels(const Keys& keys) : ways(int(keys.ways)), keys_(keys) {}

  // `weights` has one for each row, and 0 for an unusable one. It is null if all are 1.
  void assign(const Sample& sample, const double* weights, Threads threads);

  // Of the levels that have a usable row.
  Index count(int key) const { return std::ssize(numbered_[key].sizes); }
  // -1 where no usable row has that level.
  Index of_row(int key, Index row) const { return numbered_[key].of_rows[row]; }
  Index usable_rows() const { return starts.back(); }
  // Whether places are rows. Then all are usable, and have a weight of 1.
  bool is_in_order() const { return rows_.empty(); }
  Index row_at(Index place) const { return is_in_order() ? place : rows_[place]; }

  // Marks each *singleton*: a row that is alone in one of its levels, once other singletons are
  // gone. Its own effect fits it exactly. The marks are empty if no row is one, or all are.
  std::vector<char> find_singletons() const;
  // How many effects count in the factor of clustered errors, if those of a key whose levels each
  // lie within one cluster count as one. Gives nothing where two keys both count in full.
  std::optional<Index> count_beside_clusters(const Clusters& clusters,
                                             std::span<const char> is_singleton) const;

  const int ways;
  std::vector<Index> starts;  // the first place of each outer level, and then the end
  // By place. The weights are at most 2, and null if all are 1. A level's heaviest row is its
  // first.
  const Index* inner = nullptr;
  const double* weights = nullptr;

 private:
  struct Numbered {
    const Index* of_rows = nullptr;  // the codes themselves, where they will do
    std::vector<Index> own, sizes;
    std::vector<Index> level_of_code;  // from Keys::kNull on; -1 between calls
    bool ascends = false;
  };

  bool take_codes(const Sample& sample, int key);
  void number(const Sample& sample, const double* given_weights, int key);
  void sort(Index rows, const double* given_weights);

  Keys keys_;
  std::array<Numbered, 2> numbered_;
  std::vector<Index> rows_, inner_;
  std::vector<double> weights_;
};

// Brings `size` near 1.
inline double unit_for(double size) {
  constexpr double kLeastUnit = 0x1p-1000;
  return size > kLeastUnit ? power_of_two_below(size) : kLeastUnit;
}

}  // namespace lw::ols
