from benchmarks import microrts as benchmark

POOL = benchmark.POOL
# One script wins on the small map, and the other from seat 0 on the large one.
SCORES = {
    "small": {game: [float("16x16" in game.map)] for game in POOL},
    "large": {game: [float("24x24" in game.map and game.seat == 0)] for game in POOL},
}


def test_the_baselines_are_the_best_in_hindsight():
    assert benchmark.best_script(SCORES, POOL) == ("small", 0.5)
    assert benchmark.best_per(lambda game: game.map, SCORES) == 0.75


def test_a_game_that_is_played_more_often_counts_no_more():
    scores = benchmark.sample(lambda game: float(game.opponent == "CoacAI"), POOL)
    assert sum(map(len, scores.values())) == 60
    assert benchmark.mean(scores, POOL) == 1 / 7


def test_ucb1_tries_every_script_and_finds_the_best_for_each_map():
    result = benchmark.ucb1(SCORES, benchmark.passes(0, 1000), seed=0)
    assert result["learned"] == 0.75
    assert result["curve"][0] < 0.6 < sum(result["curve"][-10:]) / 10


def test_training_keeps_to_its_budget_and_away_from_the_held_out_games():
    trained = [game for one_pass in benchmark.passes(0, benchmark.MOST_GAMES) for game in one_pass]
    assert len(trained) == 2996
    assert not {game.map for game in trained} & {game.map for game in benchmark.HELD_OUT["maps"]}
    assert not {game.opponent for game in trained} & {
        game.opponent for game in benchmark.HELD_OUT["opponents"]
    }
