"""Which cards the engine loads, and what the others cost a corpus."""

from collections.abc import Sequence

from parity.execution.corpus.items import Corpus, describe
from parity.execution.corpus.setup import Setup
from parity.model.recording import Provenance
from parity.model.results import CardCost, CensusResult, OutcomeBattle


def take_census(setup: Setup, corpus: Corpus, outcomes: Sequence[OutcomeBattle] = ()) -> CensusResult:
    """A card is charged with each battle that it ends, and with the ticks from there on."""
    census = setup.check_settings()
    costs: dict[str, CardCost] = {}
    for item in corpus.items:
        if item.reach.card:
            cost = costs.setdefault(item.reach.card, CardCost(item.reach.card, item.reach.reason or ""))
            cost.battles += 1
            cost.ticks += describe(setup, item).ticks_unplayed
    for battle in outcomes:
        if card := battle.unloadable:
            cost = costs.setdefault(card, CardCost(card, battle.reason or ""))
            cost.battles += 1
            cost.ticks += battle.outcome.recorded.end or 0
    cards = setup.cards(Provenance())
    unlisted = {name: "the engine does not list it" for name in cards.cards if name not in census.loadable}
    return CensusResult(
        engine=str(setup.engine.identity),
        card_table=cards.hash,
        loadable=sorted(census.loadable),
        rejected=dict(sorted((unlisted | census.rejected).items())),
        summon_only=census.summon_only,
        has_ledger="ledger" in setup.engine.identity.ops,
        costs=sorted(costs.values(), key=lambda cost: (-cost.ticks, cost.card)),
    )
