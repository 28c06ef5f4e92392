import pytest

from foreact.core.errors import SettingError
from foreact.core.zone import Zone, checked_zones


def test_two_corners_make_a_rectangle_and_the_text_reads_back():
    zone = Zone.parse("back door = 10, 20, 110.5, 220:action=climb stairs:stay=2.5:point=centre")

    assert zone.corners == ((10, 20), (110.5, 20), (110.5, 220), (10, 220))
    assert (zone.name, zone.action, zone.stay) == ("back door", "climb stairs", 2.5)
    assert Zone.parse(str(zone)) == zone


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("door", "malformed"),
        ("1,2,3,4", "malformed"),
        ("door=1,2,3", "malformed"),
        ("door=1,2,x,4", "malformed"),
        ("=1,2,30,40", "no name"),
        ("door=1,2", "two or more"),
        ("door=1,2,nan,4", "two or more finite"),
        ("door=0,0,1e30,1e30", "two or more finite"),
        ("door=0,0,10,10,20,20", "one pixel at most"),
        ("door=0.1,0.1,0.9,0.9", "one pixel at most"),
        ("door=0,0,90,0,0,50,90,90", "edges cross"),
        ("door=0,0,9,9:stay=-1", "stay is -1"),
        ("door=0,0,9,9:stay", "malformed option"),
        ("door=0,0,9,9:wait=1", "malformed option"),
        ("door=0,0,9,9:point=center", "Did you mean 'centre'"),
    ],
)
def test_a_wrong_zone_says_what_is_wrong(text, message):
    with pytest.raises(SettingError, match=message):
        Zone.parse(text)


def test_two_zones_cannot_share_a_name():
    with pytest.raises(SettingError, match="Two zones are named 'a'"):
        checked_zones(["a=0,0,9,9", Zone("a", ((0, 0), (5, 5)))])
