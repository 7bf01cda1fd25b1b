from parity.engines.royalesim.card_damage import blows


def test_a_buff_that_hits_once_deals_its_whole_amount():
    assert blows([{"damage_per_second": 58, "hit_frequency_ms": -1}]) == [58]
    assert blows([{"damage_per_second": 58, "hit_frequency_ms": 500}]) == [29]
