"""Causes of a difference in hp, or in when a unit dies. In the rules, "it" is the unit that differs."""

from parity.diagnosis.history import COLUMN_NAMES, ENGINE, HP, RECORDED, SHIELD, SOURCES
from parity.diagnosis.rules.culprits import brought_by
from parity.diagnosis.rules.site import JUST_NOW, SOURCE_NAMES, STORY, Site, Verdict
from parity.hits.blows import Blow
from parity.model import game
from parity.model.findings import UNKNOWN

FLIGHT = 40  # ticks that a shot may be under way
FIRST_HIT = 30  # ticks within which nearly every unit lands its first hit
BLOW_NAMES = {"attack": "hits", "special": "a special attack", "landing": "a landing blow", "spell": "hits"}


def _foes_blow(site: Site) -> Blow | None:
    return site.blow if site.blow and site.blow.dealer != site.track else None


def _by_dealer(site: Site, summary: str, evidence: str, splash: str = "hits") -> Verdict:
    """Charges whoever dealt the blow, whose name fills the summary's braces.

    A splash has the time and the size of its attack, so those are one fault. Only whom it reaches is its own.
    """
    blow = _foes_blow(site)
    if blow is None:
        suspects = [site.who(other).card for other in site.attackers]
        return Verdict(UNKNOWN, summary.format("hits"), f"{evidence}; nothing tells who dealt it", suspects)
    dealer = blow.card if blow.dealer is None else site.case.name(blow.dealer)
    what = splash if blow.manner == "splash" else BLOW_NAMES.get(blow.manner, f"its {blow.manner}")
    return Verdict(blow.card, summary.format(what), f"{evidence}; the difference is {dealer}'s {blow.manner}")


def _mistimed(site: Site, lag: int | None, late: bool, evidence: str) -> Verdict:
    """A hit that is mistimed well after its dealer's first was due points to the dealer's pace."""
    verdict = _by_dealer(site, "lands {} " + ("late" if late else "early"), evidence)._replace(lag=lag)
    blow = _foes_blow(site)
    if not blow or blow.dealer is None or blow.manner not in ("attack", "splash"):
        return verdict
    attack = site.case.fighter(blow.dealer).weapons[0]
    first_hit = attack.delay + attack.period // 2 + (attack.reach // attack.speed if attack.speed else 0)
    lately = site.history.span(blow.dealer, site.tick - (first_hit or FIRST_HIT), site.tick - 1)
    fighting = lately and all(m.recorded and m.recorded.state == game.ATTACKING for m in lately)
    return verdict._replace(quantity="hit_interval") if fighting else verdict


def _other_loss(site: Site) -> str:
    recorded, engine = site.losses
    return f"{site.name} loses {engine} hp on tick {site.tick}; in the recording it loses {recorded}"


def _caught_up(site: Site) -> int | None:
    """The tick on which the other table has dealt the same hit."""
    recorded, engine = site.losses
    excess = owed = recorded - engine
    later = {change.tick: change.lost for change in site.changes(ENGINE, 1)}
    decays = site.entity.kind == "building" and not site.entity.is_tower
    for change in (change for change in site.changes(RECORDED, 1) if change.tick in later):
        made_up = later[change.tick] - change.lost
        owed -= made_up
        if made_up and min(abs(owed), abs(excess - made_up)) <= game.FASTEST_DECAY * change.elapsed * decays:
            return change.tick
    return None


def healed(site: Site) -> Verdict | None:
    if min(site.losses) >= 0:
        return None
    recorded, engine = site.moment.bodies
    evidence = f"{site.name} is healed to {engine.hp} hp on tick {site.tick}; the recording has {recorded.hp}"
    return brought_by(site, "status", "heals by another amount or at another time", evidence)


def drains_otherwise(site: Site) -> Verdict | None:
    """It loses hp on every frame in one table, and to no foe: a little as its lifetime runs, or more to a fuse."""
    (recorded, engine), now = site.losses, site.now[RECORDED]
    if not now or site.entity.is_tower:
        return None
    slight = abs(recorded - engine) <= game.FASTEST_DECAY * now.elapsed and not now.is_hit
    burns = site.case.fighter(site.track).fuse and not _foes_blow(site)
    near = (site.changes(source, -JUST_NOW, 2 * JUST_NOW) for source in SOURCES)
    if not (slight or burns) or all(sum(change.lost > 0 for change in changes) < 2 for changes in near):
        return None
    evidence = f"{_other_loss(site)}, as its lifetime runs"
    return Verdict(site.card, "decays at another rate", evidence, quantity="lifetime")


def comes_with_a_buff(site: Site) -> Verdict | None:
    """The engine alone hurts it, and stuns or slows it with the same blow."""
    recorded, engine = site.losses
    buffed = any(c.after.buffs > max(c.before.buffs, 0) for c in site.changes(ENGINE, -JUST_NOW, 0))
    if not buffed or engine <= recorded or recorded > 0:
        return None
    if (tick := _caught_up(site)) and tick - site.tick <= game.MAX_FRAME_GAP:
        return None
    evidence = f"{_other_loss(site)}, and the engine puts a buff on it"
    return brought_by(site, "status", "hurts and buffs units that the recording spares", evidence)


def hit_at_another_time(site: Site) -> Verdict | None:
    (recorded, engine), tick = site.losses, _caught_up(site)
    if tick is None or (min(recorded, engine) > 0 and site.blow and site.blow.resized):
        return None
    late = recorded > engine
    first, second = SOURCE_NAMES if late else reversed(SOURCE_NAMES)
    taken = f"{site.name} takes {abs(recorded - engine)}"
    evidence = f"{taken} on tick {site.tick} in {first}, and by tick {tick} in {second}"
    return _mistimed(site, tick - site.tick if late else site.tick - tick, late, evidence)


def pulse_out_of_turn(site: Site) -> Verdict | None:
    """One table has a whole pulse more by now, of a spell whose next pulses reach the unit in the other too."""
    (recorded, engine), blow = site.losses, _foes_blow(site)
    if not blow or blow.manner != "damage over time" or blow.resized:
        return None
    behind = ENGINE if recorded > engine else RECORDED
    hits = (change for change in site.changes(behind, 0, FLIGHT) if change.is_hit)
    pulsed = any(other.card == blow.card for hit in hits for other in site.dealers(hit))
    return _mistimed(site, None, recorded > engine, _other_loss(site)) if pulsed else None


def hit_of_another_size(site: Site) -> Verdict | None:
    """Of blows that land together, any may be the one of another size."""
    recorded, engine = site.now
    if not (recorded and engine and (site.blow.resized if site.blow else min(site.losses) > 0)):
        return None
    verdict = _by_dealer(site, "deals another amount with {}", _other_loss(site))
    together = [blow.card for blow in site.dealers(recorded)]
    ratio = engine.lost / recorded.lost if recorded.lost and len(set(together)) == 1 else None
    return verdict._replace(suspects=together or verdict.suspects, quantity="damage", ratio=ratio)


def _one_sided(site: Site, only_recorded: bool, evidence: str) -> Verdict:
    if only_recorded:
        return _by_dealer(site, "does not land {} where the recording does", evidence, "its splash")
    return _by_dealer(site, "lands {} on units that the recording spares", evidence, "its splash")


def hit_on_one_side(site: Site) -> Verdict:
    recorded, engine = site.losses
    if not site.columns & (HP | SHIELD):  # a column that was declared later
        name = COLUMN_NAMES[site.columns & -site.columns]
        return Verdict(
            site.card, f"has another {name}", f"{site.name} has another {name} on tick {site.tick}"
        )
    return _one_sided(site, recorded > engine, _other_loss(site))


def _gone_from(site: Site) -> int:
    return RECORDED if site.moment.recorded is None else ENGINE


def _follows(site: Site) -> int | None:
    """The last tick on which the other table has it, if that is soon. A corrected replay ends it at once."""
    gone = _gone_from(site)
    last = max((site.tick_of(m) for m in site.during(0, STORY) if m.on(1 - gone)), default=site.tick)
    seen = not (site.case.corrected and gone == RECORDED)
    return last if seen and last < min(site.tick + FLIGHT, site.history.ticks[-1]) else None


def _goes_alone(site: Site) -> str:
    gone, last = _gone_from(site), _follows(site)
    then = "lives on" if last is None else f"is last seen on tick {last}"
    return (
        f"{site.name} goes on tick {site.tick} in {SOURCE_NAMES[gone]}; in {SOURCE_NAMES[1 - gone]} it {then}"
    )


def drops_out(site: Site) -> Verdict | None:
    gone = _gone_from(site)
    if site.case.corrected or not any(moment.on(gone) for moment in site.during(1, STORY)):
        return None
    evidence = f"{site.name} is not in {SOURCE_NAMES[gone]} on tick {site.tick}, and then comes back"
    return Verdict(site.card, "drops out of one table for a while", evidence)


def survives_a_weaker_hit(site: Site) -> Verdict | None:
    now = site.now[1 - _gone_from(site)]
    if not now or not now.is_hit or now.after.hp <= 0 or (site.blow and not site.blow.resized):
        return None
    verdict = _by_dealer(
        site, "deals another amount with {}", f"{_goes_alone(site)}, having taken {now.lost}"
    )
    return verdict._replace(quantity="damage")


def killed_at_another_time(site: Site) -> Verdict | None:
    """Where nothing shows when the other side's blow comes, one that is aimed at it is taken to be on its way."""
    blow, late = _foes_blow(site), _gone_from(site) == RECORDED
    if site.blow and site.blow.manner == "blew itself up":
        return Verdict(site.card, f"blows itself up {'late' if late else 'early'}", _goes_alone(site))
    due = late and site.case.corrected and blow and blow.manner in ("attack", "splash")
    return _mistimed(site, None, late, _goes_alone(site)) if blow and (due or _follows(site)) else None


def killed_on_one_side(site: Site) -> Verdict | None:
    return _one_sided(site, _gone_from(site) == RECORDED, _goes_alone(site)) if _foes_blow(site) else None


def goes_alone(site: Site) -> Verdict:
    if site.blow is None and next(site.attackers, None):
        return _by_dealer(site, "ends a unit at another time", _goes_alone(site))
    return Verdict(site.card, "wears out or ends at another time", _goes_alone(site))
