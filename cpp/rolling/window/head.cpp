#include "rolling/window/head.hpp"

#include "base/parallel.hpp"

namespace lw {
namespace {

// A row of a state this large takes long enough to be worth a look for Ctrl-C.
constexpr Index kSlowState = 1024;

}  // namespace

void Head::begin(const TileFactors& factors, const Model& model, Index rows) {
  model_ = &model;
  rows_ = expected_end_ = stretched_end_ = rows;
  prefix_ = stretch_ = nullptr;
  factors.cleared(whole_.reserve(factors.size));
  stretch_end_ = model.stretch_rows(0);
  if (rows > stretch_end_) make_prefix(factors);
  while (stretch_end_ < rows) stretch_end_ += model_->stretch_rows(stretch_end_);
}

void Head::begin_after(const TileFactors& factors, const Lanes* prefix) {
  rows_ = 0;
  prefix_ = stretch_ = nullptr;
  std::copy_n(prefix, factors.size, whole_.reserve(factors.size));
  stretch_end_ = std::numeric_limits<Index>::max();
}

void Head::push(TileFactors& factors, const Rows& rows, Index count) {
  const Index end = rows_ + count;
  for (Index done = 0, run; done < count; done += run) {
    if (factors.size > kSlowState) check_interrupt();
    run = admit(factors, rows.from(done), std::min(count - done, kLowStrip));
    // No window sees the whole before a fold that these rows will reach.
    if (!stretch_ || end <= stretch_end_) factors.add_later(rows.from(done), run, whole(), whole());
  }
}

Index Head::admit(TileFactors& factors, const Rows& rows, Index wanted) {
  if (rows_ == stretch_end_) [[unlikely]] {
    if (!stretch_) make_prefix(factors);
    fold(factors);
    stretched_end_ = rows_;
    stretch_end_ += model_->stretch_rows(stretch_end_);
  }
  const Index count = std::min(wanted, stretch_end_ - rows_);
  if (stretch_ && stretched_end_ < rows_ + count) {
    const Index ahead = std::min({expected_end_, stretch_end_, rows_ + kLowStrip});
    const Index end = std::max(rows_ + count, ahead);
    factors.add_later(rows.from(stretched_end_ - rows_), end - stretched_end_, stretch_, stretch_);
    stretched_end_ = end;
  }
  rows_ += count;
  return count;
}

void Head::fold(const TileFactors& factors) {
  assert(prefix_ && stretch_);
  factors.extend(prefix_, stretch_, whole());
  factors.cleared(stretch_);
}

// Until now the whole has been the only stretch.
void Head::make_prefix(const TileFactors& factors) {
  prefix_ = factors.cleared(parts_.reserve(2 * factors.size));
  stretch_ = prefix_ + factors.size;
  std::copy_n(whole(), factors.size, stretch_);
}

}  // namespace lw
