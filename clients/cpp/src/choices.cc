#include "choices.h"

#include <algorithm>

#include "session.h"

namespace casemate {
namespace {

bool Has(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

Situation SituationOf(const v1::RetrieveCaseRequest& request) {
  Situation situation;
  for (const auto& field : request.situation().fields()) situation.emplace(field.first, Value(field.second));
  return situation;
}

}  // namespace

void SetOptions(v1::RetrieveCaseRequest* request, const Offered<Option>& options) {
  for (const Option& option : options.items()) {
    auto* added = request->add_options();
    added->set_id(option.id);
    added->set_plan(option.plan);
    Fill(added->mutable_features(), option.features);
  }
  if (options.nothing()) request->set_no_plans(true);
}

std::optional<v1::RetrieveCaseResponse> ChooseLocally(const v1::RetrieveCaseRequest& request,
                                                      const std::string& fallback, const Opponent& opponent) {
  if (request.no_plans()) return std::nullopt;
  const std::vector<std::string> plan_ids(request.plan_ids().begin(), request.plan_ids().end());
  std::vector<std::string> ids, plans;
  for (const v1::Option& option : request.options()) {
    if (!plan_ids.empty() && !option.plan().empty() && !Has(plan_ids, option.plan())) continue;
    ids.push_back(option.id());
    if (!option.plan().empty() && !Has(plans, option.plan())) plans.push_back(option.plan());
  }
  const std::string& baseline = request.baseline();
  const bool on_offer = request.options().empty() ? plan_ids.empty() || Has(plan_ids, baseline) : Has(ids, baseline);
  std::string choice = request.observed().choice();
  if (opponent) choice = opponent(request.goal(), SituationOf(request), plans.empty() ? plan_ids : plans);
  else if (!fallback.empty()) choice = fallback;
  else if (!baseline.empty() && on_offer) choice = baseline;
  if (choice.empty()) return std::nullopt;

  // An option that is named, or else the baseline if it has that plan, or else the first that has.
  const auto rank = [&](const v1::Option& option) {
    if (option.id() == choice) return 3;
    return option.plan() != choice || !Has(ids, option.id()) ? 0 : option.id() == baseline ? 2 : 1;
  };
  const auto best = std::max_element(request.options().begin(), request.options().end(),
                                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  const bool is_option = best != request.options().end() && rank(*best) > 0;
  v1::RetrieveCaseResponse response;
  response.mutable_plan()->set_id(is_option ? best->plan() : choice);
  if (is_option) response.set_option_id(best->id());
  return response;
}

}  // namespace casemate
