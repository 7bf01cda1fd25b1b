"""Causes of a difference in hp, or in when a unit dies. In the rules, "it" is the unit that differs."""

from parity.diagnosis.history import COLUMN_NAMES, HP, SHIELD
from parity.diagnosis.rules.culprits import brought_by
from parity.diagnosis.rules.scene import (
    ENGINE,
    JUST_NOW,
    RECORDED,
    SOURCE_NAMES,
    SOURCES,
    STORY,
    Scene,
    Verdict,
)
from parity.hits.blows import Blow
from parity.model import game
from parity.model.findings import UNKNOWN

FLIGHT = 40  # ticks that a shot may be under way
FIRST_HIT = 30  # ticks within which nearly every unit lands its first hit
BLOW_NAMES = {"attack": "hits", "special": "a special attack", "landing": "a landing blow", "spell": "hits"}


def _losses(scene: Scene) -> tuple[int, int]:
    """What it has just lost in the recording and in the engine."""
    recorded, engine = (change.lost if change else 0 for change in scene.now)
    return recorded, engine


def _foes_blow(scene: Scene) -> Blow | None:
    return scene.blow if scene.blow and scene.blow.dealer != scene.track else None


def _by_dealer(scene: Scene, summary: str, evidence: str) -> Verdict:
    """Charges whoever dealt the blow, whose name fills the summary's braces."""
    blow = _foes_blow(scene)
    if blow is None:
        suspects = [scene.who(other).card for other in scene.attackers]
        return Verdict(UNKNOWN, summary.format("hits"), f"{evidence}; nothing tells who dealt it", suspects)
    dealer = blow.card if blow.dealer is None else scene.case.name(blow.dealer)
    what = BLOW_NAMES.get(blow.manner, f"its {blow.manner}")
    return Verdict(blow.card, summary.format(what), f"{evidence}; the difference is {dealer}'s {blow.manner}")


def _mistimed(scene: Scene, lag: int | None, late: bool, evidence: str) -> Verdict:
    """A hit that is mistimed well after its dealer's first was due points to the dealer's pace."""
    verdict = _by_dealer(scene, "lands {} " + ("late" if late else "early"), evidence)._replace(lag=lag)
    blow = _foes_blow(scene)
    if not blow or blow.dealer is None or blow.manner not in ("attack", "splash"):
        return verdict
    attack = scene.case.blows.fighters[blow.dealer].weapons[0]
    first_hit = attack.delay + attack.period // 2 + (attack.reach // attack.speed if attack.speed else 0)
    lately = scene.history.span(blow.dealer, scene.tick - (first_hit or FIRST_HIT), scene.tick - 1)
    fighting = lately and all(m.recorded and m.recorded.state == game.ATTACKING for m in lately)
    return verdict._replace(quantity="hit_interval") if fighting else verdict


def _other_loss(scene: Scene) -> str:
    recorded, engine = _losses(scene)
    return f"{scene.name} loses {engine} hp on tick {scene.tick}; in the recording it loses {recorded}"


def _caught_up(scene: Scene) -> int | None:
    """The tick on which the other table has dealt the same hit."""
    recorded, engine = _losses(scene)
    excess = owed = recorded - engine
    later = {change.tick: change.lost for change in scene.changes(ENGINE, 1)}
    decays = scene.entity.kind == "building" and not scene.entity.is_tower
    for change in (change for change in scene.changes(RECORDED, 1) if change.tick in later):
        made_up = later[change.tick] - change.lost
        owed -= made_up
        if made_up and min(abs(owed), abs(excess - made_up)) <= game.FASTEST_DECAY * change.elapsed * decays:
            return change.tick
    return None


def healed(scene: Scene) -> Verdict | None:
    if min(_losses(scene)) >= 0:
        return None
    recorded, engine = scene.moment.bodies
    evidence = (
        f"{scene.name} is healed to {engine.hp} hp on tick {scene.tick}; the recording has {recorded.hp}"
    )
    return brought_by(scene, "status", "heals by another amount or at another time", evidence)


def drains_otherwise(scene: Scene) -> Verdict | None:
    """It loses hp on every frame in one table, and to no foe: a little as its lifetime runs, or more to a fuse."""
    (recorded, engine), now = _losses(scene), scene.now[RECORDED]
    if not now or scene.entity.is_tower:
        return None
    slight = abs(recorded - engine) <= game.FASTEST_DECAY * now.elapsed and not now.is_hit
    burns = scene.case.blows.fighters[scene.track].fuse and not _foes_blow(scene)
    near = (scene.changes(source, -JUST_NOW, 2 * JUST_NOW) for source in SOURCES)
    if not (slight or burns) or all(sum(change.lost > 0 for change in changes) < 2 for changes in near):
        return None
    evidence = f"{_other_loss(scene)}, as its lifetime runs"
    return Verdict(scene.card, "decays at another rate", evidence, quantity="lifetime")


def comes_with_a_buff(scene: Scene) -> Verdict | None:
    recorded, engine = _losses(scene)
    buffed = any(c.after.buffs > max(c.before.buffs, 0) for c in scene.changes(ENGINE, -JUST_NOW, 0))
    soon = (_caught_up(scene) or scene.tick + STORY) - scene.tick <= game.MAX_FRAME_GAP
    if engine <= recorded or recorded > 0 or not buffed or soon:
        return None
    evidence = f"{_other_loss(scene)}, and the engine puts a buff on it"
    return brought_by(scene, "status", "hurts and buffs units that the recording spares", evidence)


def hit_at_another_time(scene: Scene) -> Verdict | None:
    (recorded, engine), tick = _losses(scene), _caught_up(scene)
    if tick is None or (min(recorded, engine) > 0 and scene.blow and scene.blow.fault == "size"):
        return None
    late = recorded > engine
    first, second = SOURCE_NAMES if late else reversed(SOURCE_NAMES)
    taken = f"{scene.name} takes {abs(recorded - engine)}"
    evidence = f"{taken} on tick {scene.tick} in {first}, and by tick {tick} in {second}"
    return _mistimed(scene, tick - scene.tick if late else scene.tick - tick, late, evidence)


def pulse_out_of_turn(scene: Scene) -> Verdict | None:
    """One table has a whole pulse more by now, of a spell whose next pulses reach the unit in the other too."""
    (recorded, engine), blow = _losses(scene), _foes_blow(scene)
    if not blow or blow.manner != "damage over time" or blow.fault == "size":
        return None
    behind = ENGINE if recorded > engine else RECORDED
    hits = (change for change in scene.changes(behind, 0, FLIGHT) if change.is_hit)
    pulsed = any(other.card == blow.card for hit in hits for other in scene.dealers(hit))
    return _mistimed(scene, None, recorded > engine, _other_loss(scene)) if pulsed else None


def hit_of_another_size(scene: Scene) -> Verdict | None:
    """Of blows that land together, any may be the one of another size."""
    recorded, engine = scene.now
    if not (recorded and engine and (scene.blow.fault == "size" if scene.blow else min(_losses(scene)) > 0)):
        return None
    verdict = _by_dealer(scene, "deals another amount with {}", _other_loss(scene))
    together = [blow.card for blow in scene.dealers(recorded)]
    ratio = engine.lost / recorded.lost if recorded.lost and len(set(together)) == 1 else None
    return verdict._replace(suspects=together or verdict.suspects, quantity="damage", ratio=ratio)


def _one_sided(scene: Scene, only_recorded: bool, evidence: str) -> Verdict:
    if only_recorded:
        return _by_dealer(scene, "does not land {} where the recording does", evidence)
    return _by_dealer(scene, "lands {} on units that the recording spares", evidence)


def hit_on_one_side(scene: Scene) -> Verdict:
    recorded, engine = _losses(scene)
    if not scene.columns & (HP | SHIELD):  # a column that was declared later
        name = COLUMN_NAMES[scene.columns & -scene.columns]
        return Verdict(
            scene.card, f"has another {name}", f"{scene.name} has another {name} on tick {scene.tick}"
        )
    return _one_sided(scene, recorded > engine, _other_loss(scene))


def _gone_from(scene: Scene) -> int:
    return RECORDED if scene.moment.recorded is None else ENGINE


def _follows(scene: Scene) -> int | None:
    """The last tick on which the other table has it, if that is soon. A corrected replay ends it at once."""
    gone = _gone_from(scene)
    last = max((scene.tick_of(m) for m in scene.during(0, STORY) if m.on(1 - gone)), default=scene.tick)
    seen = not (scene.case.corrected and gone == RECORDED)
    return last if seen and last < min(scene.tick + FLIGHT, scene.history.ticks[-1]) else None


def _goes_alone(scene: Scene) -> str:
    gone, last = _gone_from(scene), _follows(scene)
    then = "lives on" if last is None else f"is last seen on tick {last}"
    return f"{scene.name} goes on tick {scene.tick} in {SOURCE_NAMES[gone]}; in {SOURCE_NAMES[1 - gone]} it {then}"


def drops_out(scene: Scene) -> Verdict | None:
    gone = _gone_from(scene)
    if scene.case.corrected or not any(moment.on(gone) for moment in scene.during(1, STORY)):
        return None
    evidence = f"{scene.name} is not in {SOURCE_NAMES[gone]} on tick {scene.tick}, and then comes back"
    return Verdict(scene.card, "drops out of one table for a while", evidence)


def survives_a_weaker_hit(scene: Scene) -> Verdict | None:
    now = scene.now[1 - _gone_from(scene)]
    if not now or not now.is_hit or now.after.hp <= 0 or (scene.blow and scene.blow.fault != "size"):
        return None
    verdict = _by_dealer(
        scene, "deals another amount with {}", f"{_goes_alone(scene)}, having taken {now.lost}"
    )
    return verdict._replace(quantity="damage")


def killed_at_another_time(scene: Scene) -> Verdict | None:
    """Where nothing shows when the other side's blow comes, one that is aimed at it is taken to be on its way."""
    blow, late = _foes_blow(scene), _gone_from(scene) == RECORDED
    if scene.blow and scene.blow.manner == "blew itself up":
        return Verdict(scene.card, f"blows itself up {'late' if late else 'early'}", _goes_alone(scene))
    due = late and scene.case.corrected and blow and blow.manner in ("attack", "splash")
    return _mistimed(scene, None, late, _goes_alone(scene)) if blow and (due or _follows(scene)) else None


def killed_on_one_side(scene: Scene) -> Verdict | None:
    return _one_sided(scene, _gone_from(scene) == RECORDED, _goes_alone(scene)) if _foes_blow(scene) else None


def goes_alone(scene: Scene) -> Verdict:
    if scene.blow is None and next(scene.attackers, None):
        return _by_dealer(scene, "ends a unit at another time", _goes_alone(scene))
    return Verdict(scene.card, "wears out or ends at another time", _goes_alone(scene))
