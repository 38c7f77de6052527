#pragma once

#include "casemate/planner.h"

namespace casemate {

// Says what may be chosen. An empty field cannot tell the server that the game's list was empty.
template <class Request>
void SetPlans(Request* request, const Offered<std::string>& plan_ids) {
  for (const std::string& plan_id : plan_ids.items()) request->add_plan_ids(plan_id);
  if (plan_ids.nothing()) request->set_no_plans(true);
}

void SetOptions(v1::RetrieveCaseRequest* request, const Offered<Option>& options);

// Stands in for the server's answer while it is away. Empty if the game has offered nothing to play.
std::optional<v1::RetrieveCaseResponse> ChooseLocally(const v1::RetrieveCaseRequest& request,
                                                      const std::string& fallback, const Opponent& opponent);

}  // namespace casemate
