"""The base class of our values behaves as a frozen dataclass does."""

from dataclasses import field, replace

import pytest

from agnes_mcp.frozen import Frozen


class Login(Frozen):
    name: str
    key: str = field(default="", repr=False)
    note: str = field(default="", compare=False)


class Admin(Login, kw_only=True):
    level: int = 0
    rooms: list = field(default_factory=list, hash=False)


class Guest(Login):
    pass


def test_equal_fields_make_one_value():
    assert len({Login("a", "k"), Login("a", "k")}) == 1


@pytest.mark.parametrize("other", [Login("b", "k"), Login("a", "j"), Guest("a", "k"), ("a", "k"), None])
def test_another_field_or_class_makes_another_value(other):
    assert Login("a", "k") != other


def test_a_field_that_is_not_compared_does_not_count():
    assert len({Login("a", note="x"), Login("a", note="y")}) == 1


def test_a_subclass_is_compared_by_its_own_fields_too():
    assert Admin("a", level=1) != replace(Admin("a", level=1), level=2)


def test_a_field_that_is_not_hashed_may_be_a_list_and_still_counts():
    assert len({Admin("a", rooms=[1]), Admin("a", rooms=[1]), Admin("a", rooms=[2])}) == 2


def test_a_secret_field_is_not_shown():
    assert repr(Admin("a", "sk-secret", level=1)) == "Admin(name='a', note='', level=1, rooms=[])"


def test_kw_only_fields_take_no_position():
    with pytest.raises(TypeError):
        Admin("a", "k", "note", 1)
