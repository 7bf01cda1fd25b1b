"""The one table of rules, by which every mistake gets its cause, its culprit and its evidence.

The first rule whose sign shows decides. The rules read the two tables and what became of the plays, never the name
of a setting. What is done to a unit comes before what it does: a stunned Knight stands still and drops its target,
and neither is a fault of its walking or its targeting.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, get_args

from parity.diagnosis.rules import births, conduct, excuses, hits, plays
from parity.diagnosis.rules.site import Aspect, Site, Verdict
from parity.model.findings import EXCUSES, UNKNOWN, Mistake


class Rule(NamedTuple):
    aspects: tuple[Aspect, ...]  # of the differences that it is asked about
    cause: str
    sign: Callable[[Site], Verdict | None]


ANY: tuple[Aspect, ...] = get_args(Aspect)
RULES = (
    Rule(ANY, "engine-failure", plays.engine_fails),
    Rule(ANY, "battle-end", plays.battle_over),
    Rule(ANY, UNKNOWN, plays.value_withheld),
    Rule(ANY, "refused-play", plays.play_refused),
    Rule(ANY, "gap", excuses.unresolved_play),
    Rule(("hp", "death"), "chance", excuses.pellets_by_chance),
    Rule(ANY, "chance", excuses.scattered_by_chance),
    Rule(ANY, "uncertain-play", excuses.play_uncertain),
    Rule(("hp", "death"), "uncertain-play", excuses.value_assumed),
    Rule(("birth", "conduct"), UNKNOWN, plays.start_unseen),
    Rule(("birth",), "set-up", plays.starts_with_other_hp),
    Rule(("birth",), "set-up", plays.tower_set_otherwise),
    Rule(("birth",), UNKNOWN, births.never_played),
    Rule(("birth",), "attack-timing", births.spell_lands_apart),
    Rule(("birth",), "spawn", births.appears_alone),
    Rule(("birth",), "spawn", births.appears_elsewhere),
    Rule(("birth",), "spawn", births.appears_hurt),
    Rule(("hp",), "status", hits.healed),
    Rule(("hp",), "death", hits.drains_otherwise),
    Rule(("hp",), "status", hits.comes_with_a_buff),
    Rule(("hp",), "attack-timing", hits.hit_at_another_time),
    Rule(("hp",), "attack-timing", hits.pulse_out_of_turn),
    Rule(("hp",), "damage", hits.hit_of_another_size),
    Rule(("hp",), "damage", hits.hit_on_one_side),
    Rule(("death",), UNKNOWN, hits.drops_out),
    Rule(("death",), "damage", hits.survives_a_weaker_hit),
    Rule(("death",), "attack-timing", hits.killed_at_another_time),
    Rule(("death",), "damage", hits.killed_on_one_side),
    Rule(("death",), "death", hits.goes_alone),
    Rule(("conduct",), "knockback", conduct.thrown_in_engine),
    Rule(("conduct",), "walking", conduct.strays_on_foot),
    Rule(("conduct",), UNKNOWN, conduct.strays),
    Rule(("conduct",), "knockback", conduct.slides_in_recording),
    Rule(("conduct",), "status", conduct.stunned_in_engine),
    Rule(("conduct",), "spawn", conduct.deploy_ends_apart),
    Rule(("conduct",), "contact", conduct.body_of_another_size),
    Rule(("conduct",), "spawn", conduct.taking_its_place),
    Rule(("conduct",), "targeting", conduct.other_target),
    Rule(("conduct",), "attack-timing", conduct.attacks_alone),
    Rule(("conduct",), "walking", conduct.no_route_yet),
    Rule(("conduct",), "walking", conduct.doubles_its_pace),
    Rule(("conduct",), "contact", conduct.pulled_against_bodies),
    Rule(("conduct",), "status", conduct.swayed_by_a_spell),
    Rule(("conduct",), "status", conduct.buffed_pace),
    Rule(("conduct",), "walking", conduct.other_pace),
    Rule(("conduct",), "targeting", conduct.other_goal),
    Rule(("conduct",), "walking", conduct.other_route),
    Rule(("conduct",), "contact", conduct.pushed),
    Rule(("conduct",), "contact", conduct.swerves),
    Rule(("conduct",), "walking", conduct.steps_otherwise),
)
UP_TO_EXCUSES = RULES[: max(k for k, rule in enumerate(RULES) if rule.cause in EXCUSES) + 1]


def first_rule(site: Site, rules: Iterable[Rule]) -> tuple[Rule, Verdict] | None:
    asked = ((rule, rule.sign(site)) for rule in rules if site.aspect in rule.aspects)
    return next(((rule, verdict) for rule, verdict in asked if verdict), None)


def excuse(site: Site) -> str | None:
    """The cause that `judge` would give, if that is no fault of the engine."""
    found = first_rule(site, UP_TO_EXCUSES)
    return found[0].cause if found and found[0].cause in EXCUSES else None


def judge(site: Site) -> Mistake:
    """The mistake that begins at a site. The last rule of each aspect always answers."""
    found = first_rule(site, RULES)
    assert found
    (rule, verdict), place = found, site.moment.bodies[0]
    return Mistake(
        tick=site.tick,
        end=site.tick,
        card=verdict.culprit,
        on=site.card,
        cause=rule.cause,
        evidence=verdict.evidence,
        side=site.entity.side,
        track=site.track if site.track < len(site.history.truth.entities) else None,
        x=place.x,
        y=place.y,
        summary=verdict.summary,
        quantity=verdict.quantity,
        ratio=verdict.ratio and round(verdict.ratio, 4),
        lag=verdict.lag,
        general=verdict.general,
        suspects=sorted(set(verdict.suspects) - {verdict.culprit}),
    )
