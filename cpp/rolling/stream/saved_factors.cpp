// An expanding stream's factors as named quantities, so that the kernel's layout is free to change.
#include <stdexcept>

#include "rolling/factor/factor.hpp"
#include "rolling/kernel/kernels.hpp"
#include "rolling/stream/stream.hpp"
#include "rolling/sweep/tile_walk.hpp"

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
    places["relevance"].push_back(at.relevance());
    places["relevance_squares"].push_back(at.relevance_squares());
    places["idle"].push_back(at.idle());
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
  return !quantity.first.ends_with("idle") && !quantity.first.starts_with("peak") &&
         std::ranges::any_of(quantity.second, [](double value) {
           return value != 0 && !(abs(value) <= 1e70 && abs(value) >= 1e-70);
         });
}

// Calls visit(name, walk) for each number of a peak. walk(act) calls act(entry, index) for each
// column and target.
void for_each_peak_number(std::span<Peak<Lanes>> peaks, Index columns, Index targets, auto visit) {
  const auto visit_number = [&](const char* name, auto number_of) {
    visit(name, [&](auto act) {
      for (Index j = 0; j < columns; ++j) {
        for (Index target = 0; target < targets; ++target)
          act(number_of(peaks[target / kLanes * columns + j])[target % kLanes],
              j * targets + target);
      }
    });
  };
  visit_number("peak_top", [](auto& peak) -> Lanes& { return peak.top.size; });
  visit_number("peak_top_weighted", [](auto& peak) -> Lanes& { return peak.top.weighted; });
  visit_number("peak_next", [](auto& peak) -> Lanes& { return peak.next.size; });
  visit_number("peak_next_weighted", [](auto& peak) -> Lanes& { return peak.next.weighted; });
  visit_number("peak_has_zero", [](auto& peak) -> Lanes& { return peak.has_zero; });
}

Lanes* current_stretch(const Head& head) { return head.stretch() ? head.stretch() : head.whole(); }

// The states of a head, and what their quantities' names start with. It may have only the first.
struct Part {
  const char* name;
  Lanes* (*of)(const Head&);
};
constexpr std::array<Part, 3> kParts = {{
    {"", current_stretch},
    {"earlier_", [](const Head& head) { return head.prefix(); }},
    {"whole_", [](const Head& head) { return head.whole(); }},
}};

Index pack_stride(const Model& model) {
  const At at{model.regressors};
  return at.design_size(model.decays()) + at.response_size(true);
}

}  // namespace

// Calls visit(name, size, walk). walk(act) calls act(entry, index) on each number of the quantity.
template <class Visit>
void Stream::for_each_quantity(int set, Visit visit) {
  const Index stride = pack_stride(model_);
  const bool has_prefix = !tiles_.empty() && tiles_[0].queue.head().prefix();
  for (const auto& quantity : places_of_quantities(model_)) {
    const std::vector<int>& places = quantity.second;
    for (const Part& part : std::span(kParts).first(has_prefix ? kParts.size() : 1)) {
      visit(part.name + quantity.first, places.size() * targets_, [&](auto act) {
        for (Tile& tile : tiles_) {
          Lanes* const state =
              part.of(tile.queue.head()) + header() + set * packs_for(tile.targets) * stride;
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

std::vector<Stream::Saved> Stream::save() {
  const Index rows = tiles_.empty() ? 0 : tiles_[0].queue.head().rows();
  Saved common{{"rows", {double(rows)}}};
  if (model_.decays() && !tiles_.empty()) {
    const Relevance span = TileFactors::span(current_stretch(tiles_[0].queue.head()));
    common["span"] = {span.age[0], span.factor[0]};
  }
  std::vector<Saved> sets(1 + model_.seeks_constant(), common);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for_each_quantity(int(set), [&](const std::string& name, std::size_t size, auto walk) {
      std::vector<double>& values = sets[set][name] = std::vector<double>(size);
      walk([&](double entry, Index index) { values[index] = entry; });
    });
  }
  const Index columns = model_.regressors + 1;
  for_each_peak_number(peaks_, columns, targets_, [&](const char* name, auto walk) {
    std::vector<double>& values = sets[0][name] = std::vector<double>(columns * targets_);
    walk([&](double entry, Index index) { values[index] = entry; });
  });
  return sets;
}

void Stream::load(const std::vector<Saved>& sets) {
  const auto kernel = make_general_kernel(model_, plan_.kernel);
  TileWalk no_tail(job_, plan_);
  const auto rows = Index(find(sets.at(0), "rows", 1)[0]);
  const bool lacks_whole = !sets[0].contains("whole_count");
  bool has_extremes = false;
  for (const Saved& saved : sets) has_extremes |= std::ranges::any_of(saved, is_extreme);
  for (Tile& tile : tiles_) {
    tile.queue.begin(*kernel, packs_for(tile.targets), 0, plan_.tiles.keeping, no_tail);
    tile.queue.resume(rows, has_extremes);
  }
  for (int set = 0; set < std::min<int>(sets.size(), 1 + model_.seeks_constant()); ++set) {
    for_each_quantity(set, [&](const std::string& name, std::size_t size, auto walk) {
      if (lacks_whole && name.starts_with("whole_")) return;
      const std::vector<double>& values = find(sets[set], name, size);
      walk([&](double& entry, Index index) { entry = values[index]; });
    });
  }

  const At at{model_.regressors};
  const Index stride = pack_stride(model_);
  for (Tile& tile : tiles_) {
    const Head& head = tile.queue.head();
    if (header()) std::ranges::copy(find(sets[0], "span", header()), current_stretch(head));
    for (Lanes* const state : {head.whole(), head.prefix(), head.stretch()}) {
      for (Index start = 0; state && start < kernel->state_size(packs_for(tile.targets));
           start += stride) {
        Lanes* const design = state + header() + start;
        for (int j = 0; j < at.columns(); ++j)
          at.set_pivot(design, j, Pivot<Lanes>::of(design[at.d(j)]));
      }
    }
    if (lacks_whole && head.prefix()) tile.queue.fold_head();
  }
  for_each_peak_number(peaks_, at.columns(), targets_, [&](const char* name, auto walk) {
    const std::vector<double>& values = find(sets[0], name, at.columns() * targets_);
    walk([&](double& entry, Index index) { entry = values[index]; });
  });
  started_ = true;
}

}  // namespace lw
