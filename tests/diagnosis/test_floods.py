from parity.diagnosis import divergence
from tests.small import life, scored, unit


def test_differences_past_the_tracing_budget_are_one_episode_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(divergence, "TRACING_BUDGET", 0)
    monkeypatch.setattr(divergence, "FEWEST_TRACED", 5)
    result = scored([unit()], [unit(), *(unit("Giant", alive=[tick]) for tick in range(0, 100, 2))])
    assert sum(episode.lost for episode in result.episodes) == life(result)["extra"] == 50
    last = result.episodes[-1]
    assert (last.start, last.lost, last.cause) == (10, 45, "unknown")
