// Without an intercept r2 is uncentred, unless the regressors span a constant or y is flat. There
// the model with an intercept has the same fit, and gives the centred r2 and the "constant".
#include <utility>

#include "rolling/kernel/kernels.hpp"
#include "rolling/solve/row_writer.hpp"
#include "rolling/solve/staged_outputs.hpp"

namespace lw {
namespace {

Model with_intercept(const Model& given) {
  Options options = given;
  options.intercept = true, options.restrictions = nullptr, options.x_origin = 0;
  FieldSet fields = only_fields(kConstant, kTotal, kR2) | (given.fields & only_field(kR2Adj));
  if (given.restrictions) fields |= only_fields(kRank, kDfResid);
  Model model(options, given.regressors, given.halflife, given.window, fields, given.with_weights);
  model.min_obs = given.min_obs, model.least_rows = given.least_rows;
  return model;
}

class CentringKernel final : public Kernel {
 public:
  CentringKernel(const Model& model, const KernelPlan& plan, decltype(make_general_kernel) make)
      : model_(model),
        centred_model_(with_intercept(model)),
        uncentred_(make(model, plan)),
        centred_(make(centred_model_, plan_kernel(centred_model_))) {}

  Index state_size(Index packs) const override {
    return uncentred_->state_size(packs) + centred_->state_size(packs);
  }
  void clear(Packs packs, Lanes* state) const override {
    both(packs, [&](Kernel& kernel, Index at) { kernel.clear(packs, state + at); });
  }
  void add(Packs packs, const Rows& rows, Index count, const Relevance* relevance,
           const Lanes* from, Lanes* to, Index to_step) override {
    both(packs, [&](Kernel& kernel, Index at) {
      kernel.add(packs, rows, count, relevance, from + at, to + at, to_step);
    });
  }
  void age(Packs packs, const Relevance& step, const Lanes* from, Lanes* to) const override {
    both(packs, [&](Kernel& kernel, Index at) { kernel.age(packs, step, from + at, to + at); });
  }
  void age_and_add(Packs packs, const Rows& rows, Index count, Lanes* state) override {
    both(packs,
         [&](Kernel& kernel, Index at) { kernel.age_and_add(packs, rows, count, state + at); });
  }
  void fold(Packs packs, const Lanes* one, const Lanes* other, Lanes* to) override {
    both(packs,
         [&](Kernel& kernel, Index at) { kernel.fold(packs, one + at, other + at, to + at); });
  }

  void solve(Packs packs, const Window& window, const Report& report) override {
    uncentred_->solve(packs, window, report);
    if (report.offset == kNowhere) return;
    const Index at = uncentred_->state_size(packs.end);
    Report staging = report;
    staging.offset = 0;
    staging.later = {};
    staging.bypasses_cache = false;
    staging.outputs = &centred_fit_, staging.targets = packs.end * kLanes;
    centred_fit_.reserve(centred_model_, centred_model_.fields, packs.end);
    centred_->solve(packs, {window.tail + at, window.head + at, window.most_rows, window.has_tail},
                    staging);

    bool has_uncentred_fit = false;
    for (Index pack = 0; pack < packs.end; ++pack) {
      const RowWriter put(report, pack);
      Mask is_centred = centred_fit_.at(kTotal, pack) == 0.0;
      for (int j = 0; j < model_.regressors; ++j) {
        const Lanes slope = centred_fit_.at(kConstant, pack, j);
        is_centred = is_centred || abs(slope) > 0.0;
        if (model_.wants(kConstant)) put(kConstant, j, slope);
      }
      if (!any(is_centred)) continue;
      if (model_.restrictions && !std::exchange(has_uncentred_fit, true)) {
        uncentred_fit_.reserve(model_, model_.fields | only_fields(kSse, kSigma), packs.end);
        staging.outputs = &uncentred_fit_;
        uncentred_->solve(packs, window, staging);
      }
      for (const Field field : {kR2, kR2Adj, kCorr}) {
        if (model_.wants(field)) overwrite(report, pack, field, is_centred);
      }
    }
  }

 private:
  void both(Packs packs, auto act) const {
    act(*uncentred_, 0);
    act(*centred_, uncentred_->state_size(packs.end));
  }

  // A restricted model has another fit, and takes only the squares of y from the centred one.
  Lanes centred_ratio(Field field, Index pack) const {
    // It needs no sign: one regressor that is constant explains nothing.
    if (field == kCorr) return model_.restrictions ? Lanes(kNaN) : sqrt(centred_ratio(kR2, pack));
    if (!model_.restrictions) return centred_fit_.at(field, pack);
    const Lanes squares = centred_fit_.at(kTotal, pack),
                total = select(squares > 0.0, squares, kNaN);
    if (field == kR2) return 1.0 - uncentred_fit_.at(kSse, pack) / total;
    const Lanes rows = centred_fit_.at(kDfResid, pack) + centred_fit_.at(kRank, pack);
    const Lanes sigma = uncentred_fit_.at(kSigma, pack);
    return select(rows > 1.0, 1.0 - sigma / total * sigma * (rows - 1.0), kNaN);
  }

  void overwrite(const Report& report, Index pack, Field field, const Mask& is_centred) const {
    const Lanes ratio = centred_ratio(field, pack);
    for (Index lane = 0; lane < std::min<Index>(kLanes, report.targets - pack * kLanes); ++lane) {
      const Index offset = report.offset + pack * kLanes + lane;
      if (is_centred[lane] && report.outputs->status[offset] != kOutOfRange)
        report.outputs->plane(field)[offset] = ratio[lane];
    }
  }

  Model model_, centred_model_;
  std::unique_ptr<Kernel> uncentred_, centred_;
  StagedOutputs uncentred_fit_, centred_fit_;
};

}  // namespace

std::unique_ptr<Kernel> make_centring_kernel(const Model& model, const KernelPlan& plan,
                                             decltype(make_general_kernel) make) {
  return std::make_unique<CentringKernel>(model, plan, make);
}

}  // namespace lw
