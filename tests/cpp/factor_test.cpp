// Adding rows to a factor, against fits that are known exactly.
#include <doctest/doctest.h>

#include "one_pack.hpp"

namespace lw {
namespace {

TEST_CASE("a factor gives the plane that its rows lie on") {
  for (const int regressors : {1, 2, 6, 9}) {
    CAPTURE(regressors);
    OnePack pack(model_of(regressors));
    const StagedOutputs& fit = pack.solve(Table(40, regressors));
    CHECK(fit.status[0] == kOk);
    CHECK(is_within(fit.at(kAlpha, 0), lane_numbers(), 1e-12));
    for (int j = 1; j <= regressors; ++j)
      CHECK(is_within(fit.at(kBeta, 0, j - 1), double(j), 1e-13));
  }
}

TEST_CASE("a factor gives a weighted line and its squares") {
  // The weighted means of x and y are 1 and 1.5, and their centred sums 2, 2 and 3.
  const double x[] = {0, 1, 2};
  const double y[] = {0, 2, 2};
  const double weights[] = {1, 2, 1};
  Table table(3, 1);
  for (Index i = 0; i < 3; ++i) {
    table.x(i, 1) = x[i];
    table.y(i) = y[i];
    table.weight(i) = weights[i];
  }
  OnePack pack(model_of(1, only_field(kSse), true));
  const StagedOutputs& fit = pack.solve(table);
  CHECK(is_within(fit.at(kBeta, 0), 1.0, 1e-15));
  CHECK(is_within(fit.at(kAlpha, 0), 0.5, 1e-15));
  CHECK(is_within(fit.at(kSse, 0), 1.0, 1e-15));
}

TEST_CASE("a level of 1e12 costs the slope no bit") {
  Table table(40, 1, 1);
  OnePack pack(model_of(1));
  const Lanes slope = pack.solve(table).at(kBeta, 0);
  for (Index i = 0; i < table.size(); ++i) {
    table.x(i, 1) += 1e12;
    table.y(i) += 1e12;
  }
  CHECK(are_equal(pack.solve(table).at(kBeta, 0), slope));
}

TEST_CASE("a gap is as no row in its own lane, and changes no other") {
  Table table(21, 2, 1);
  OnePack pack(model_of(2));
  const Lanes with_row = pack.solve(table).at(kBeta, 0);
  const Lanes without_row = pack.solve(pack.empty(), pack.factor(table, 0, 20)).at(kBeta, 0);
  table.y(20)[1] = kNaN;
  const Lanes expected = select(lane_numbers() == 1.0, without_row, with_row);
  CHECK(are_equal(pack.solve(table).at(kBeta, 0), expected));
  CHECK(with_row[1] != without_row[1]);
}

TEST_CASE("no choice of kernel changes a bit") {
  const int regressors = kMostUnrolled;
  const Table table(50, regressors, 1);
  const Model model = model_of(regressors);
  const auto intercepts = [&](const KernelPlan& plan, decltype(make_general_kernel) make) {
    OnePack pack(model, plan, make);
    return pack.solve(pack.factor(table, 0, 20), pack.factor(table, 20, 50)).at(kAlpha, 0);
  };
  const Lanes plain = intercepts({}, make_general_kernel);
  const KernelPlan plans[] = {{},
                              {.is_unrolled = true},
                              {.is_unrolled = true, .is_quick = true},
                              {.is_unrolled = true, .is_quick = true, .form = Form::kLean}};
  for (const KernelPlan& plan : plans) {
    CHECK(are_equal(intercepts(plan, make_general_kernel), plain));
    CHECK(are_equal(intercepts(plan, make_shared_kernel), plain));
  }
}

}  // namespace
}  // namespace lw
