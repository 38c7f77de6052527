## What to play while the server is away.


## Stands in for the server's answer to a retrieval. Empty if the game has offered nothing to play.
## The fallback is null, an id, a Callable, or an object with `choose`, such as a compiled opponent.
## One that has an `option_id` is also given any options, and leaves its choice there.
static func answer(request: Dictionary, fallback) -> Dictionary:
	if request.get("no_plans", false):
		return {}
	var plan_ids = request.get("plan_ids")
	var options = request.get("options", [])
	var offered = options.filter(func(it): return plan_ids == null or it.get("plan", "") in [""] + plan_ids)
	var baseline = request.get("baseline", "")
	var choice = request.observed.choice if request.has("observed") else fallback
	if options and choice is Object and "option_id" in choice:
		var plan_id = choice.choose(request.goal, request.situation, plan_ids, options)
		return {"plan": {"id": plan_id}, "optionId": choice.option_id} if plan_id else {}
	if choice is Object or choice is Callable:
		var choose = choice if choice is Callable else Callable(choice, "choose")
		choice = choose.call(request.goal, request.situation, _plans(offered) if options else plan_ids)
	elif choice == null:
		var ids = offered.map(func(it): return it.id) if options else plan_ids
		choice = baseline if ids == null or baseline in ids else null
	if choice == null or str(choice) == "":
		return {}
	choice = str(choice)
	# An option that is named, or else the baseline if it has that plan, or else the first that has.
	var of_plan = offered.filter(func(it): return it.get("plan", "") == choice)
	var matches = options.filter(func(it): return it.id == choice)
	matches += of_plan.filter(func(it): return it.id == baseline) + of_plan
	if matches.is_empty():
		return {"plan": {"id": choice}}
	return {"plan": {"id": matches[0].get("plan", "")}, "optionId": matches[0].id}


## Null if the options name none.
static func _plans(options: Array):
	var plans = {}
	for option in options:
		plans[option.get("plan", "")] = true
	plans.erase("")
	return plans.keys() if plans else null
