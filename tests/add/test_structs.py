import functools
import weakref

import pytest

from ddplan.add.kernels.jit import kernel
from ddplan.add.kernels.structs import Struct, callback, integer, link, real, size_of, small


class Bead(Struct):
    weight = small()
    length = real()
    next = link("Bead")
    price = callback("Bead", int, returns=int)


class Pearl(Bead):
    next = link("Pearl")
    shine = integer()


@kernel
def price_of_string(first: Bead, rate: int) -> int:
    total, bead = 0, first
    while bead:
        total += first.price(bead, rate)
        bead.length = size_of(Pearl) - size_of(Bead)
        bead = bead.next
    return total


@kernel
def by_shine(pearl: Pearl, bead: Bead, rate: int) -> int:
    if rate < 0:
        raise OverflowError
    return pearl.shine * bead.weight * rate


@pytest.fixture
def string():
    first, second = Bead(), Pearl()
    first.weight, first.next, second.weight, second.shine = 2, second, 3, 10
    return first


def test_a_kernel_follows_links_and_calls_another_kernel_through_a_field(string):
    string.price = functools.partial(by_shine, string.next)
    assert price_of_string(string, 7) == 10 * (2 + 3) * 7
    assert Pearl(string.next.address).length == 8
    with pytest.raises(OverflowError):
        price_of_string(string, -1)


def test_the_same_field_takes_a_python_function_whose_errors_pass_through(string):
    string.price = lambda bead, rate: 60 * bead.weight // rate
    assert price_of_string(string, 6) == 50
    with pytest.raises(ZeroDivisionError):
        price_of_string(string, 0)


def test_a_callback_does_not_keep_the_object_of_a_method_alive(string):
    class Shop:
        def price(self, bead, rate):
            return rate

    shop = Shop()
    string.price, alive = shop.price, weakref.ref(shop)
    assert price_of_string(string, 4) == 8
    del shop
    assert alive() is None
