// An expanding stream's factors as named quantities, so that the kernel's layout is free to change.
#include <stdexcept>

#include "rolling/factor.hpp"
#include "rolling/stream.hpp"
#include "rolling/tile_walk.hpp"

namespace lw {
namespace {

using At = Layout<kAnyRegressors>;

// Where each quantity's numbers lie in a pack of the general kernel. y is the last column.
std::map<std::string, std::vector<int>> places_of_quantities(const Model& model) {
  const At at{model.regressors};
  const int response = at.design_size(model.decays());
  std::map<std::string, std::vector<int>> places = {{"count", {at.kCount}},
                                                    {"origin_weight", {at.kOriginWeight}},
                                                    {"sse", {response + at.sse()}}};
  for (int j = 0; j < at.columns(); ++j) {
    if (j > 0) places["origin"].push_back(at.origin(j));
    places["pivots"].push_back(at.d(j));
    for (int i = 0; i < j; ++i) places["products"].push_back(at.g(i, j));
  }
  places["origin"].push_back(response + at.kResponseOrigin);
  for (int i = 0; i < at.columns(); ++i) places["products"].push_back(response + at.z(i));
  if (model.decays()) {
    places["relevance"] = {at.relevance()};
    places["relevance_squares"] = {at.relevance_squares()};
    places["idle"] = {at.idle()};
  }
  return places;
}

const std::vector<double>& find(const Stream::Saved& saved, const std::string& name,
                                std::size_t size) {
  const auto found = saved.find(name);
  if (found == saved.end() || found->second.size() != size) {
    throw std::invalid_argument("the saved factors do not fit the stream's shape");
  }
  return found->second;
}

// A row that was out of range leaves numbers that are not finite. An age is infinite without rows.
bool is_extreme(const Stream::Saved::value_type& quantity) {
  return !quantity.first.ends_with("idle") &&
         std::ranges::any_of(quantity.second, [](double value) {
           return value != 0 && !(abs(value) <= 1e70 && abs(value) >= 1e-70);
         });
}

}  // namespace

// Calls visit(name, size, walk). walk(act) calls act(entry, index) on each number of the quantity.
template <class Visit>
void Stream::for_each_quantity(Visit visit) {
  const At at{model_.regressors};
  const Index stride = at.design_size(model_.decays()) + at.response_size(true);
  const bool has_earlier = !tiles_.empty() && tiles_[0].queue.head().rows() > kFoldRows;
  for (const auto& quantity : places_of_quantities(model_)) {
    const std::vector<int>& places = quantity.second;
    for (int is_earlier = 0; is_earlier <= has_earlier; ++is_earlier) {
      visit((is_earlier ? "earlier_" : "") + quantity.first, places.size() * targets_,
            [&](auto act) {
              for (Tile& tile : tiles_) {
                Lanes* const state =
                    (is_earlier ? tile.queue.head().earlier() : tile.queue.head().recent()) +
                    header();
                for (std::size_t k = 0; k < places.size(); ++k) {
                  for (Index i = 0; i < tile.targets; ++i) {
                    act(state[i / kLanes * stride + places[k]][i % kLanes],
                        k * targets_ + tile.target + i);
                  }
                }
              }
            });
    }
  }
}

Stream::Saved Stream::save() {
  Saved saved{{"rows", {tiles_.empty() ? 0 : double(tiles_[0].queue.head().rows())}}};
  for_each_quantity([&](const std::string& name, std::size_t size, auto walk) {
    std::vector<double>& values = saved[name] = std::vector<double>(size);
    walk([&](double entry, Index index) { values[index] = entry; });
  });
  if (model_.decays() && !tiles_.empty()) {
    const Lanes* const recent = tiles_[0].queue.head().recent();
    saved["span"] = {recent[TileFactors::kSpan][0], recent[TileFactors::kSpanDecay][0]};
  }
  return saved;
}

void Stream::load(const Saved& saved) {
  const auto kernel = make_general_kernel(model_);
  const RollingJob no_rows{};
  TileWalk no_tail(no_rows);
  const Index rows = Index(find(saved, "rows", 1)[0]);
  const bool has_extremes = std::ranges::any_of(saved, is_extreme);
  for (Tile& tile : tiles_) {
    tile.queue.begin(*kernel, model_, packs_for(tile.targets), 0, Keeping::kLeast, no_tail);
    tile.queue.resume(rows, has_extremes);
  }
  for_each_quantity([&](const std::string& name, std::size_t size, auto walk) {
    const std::vector<double>& values = find(saved, name, size);
    walk([&](double& entry, Index index) { entry = values[index]; });
  });

  const At at{model_.regressors};
  for (Tile& tile : tiles_) {
    if (header()) std::ranges::copy(find(saved, "span", header()), tile.queue.head().recent());
    for (Lanes* const state : {tile.queue.head().recent(), tile.queue.head().earlier()}) {
      for (Index pack = 0; state && pack < packs_for(tile.targets); ++pack) {
        Lanes* const design = state + header() + pack * kernel->state_size(1);
        for (int j = 0; j < at.columns(); ++j)
          at.set_pivot(design, j, Pivot<Lanes>::of(design[at.d(j)]));
        if (header()) design[at.relevant_count()] = design[at.kCount];
      }
    }
  }
  started_ = true;
}

}  // namespace lw
