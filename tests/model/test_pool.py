import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddplan.add import resources
from ddplan.add.kernels.jit import kernel
from ddplan.model.belief_graph.pool import Pool, allocate, new_pool, release

sizes = st.integers(0, 300) | st.integers(0, 50).map(lambda n: 64 * n) | st.integers(0, 3 << 20)


@kernel
def take(pool: Pool, size: int) -> int:
    return allocate(pool, size)


@kernel
def give_back(pool: Pool, piece: int, size: int) -> None:
    release(pool, piece, size)


@given(st.lists(st.tuples(sizes, st.booleans()), max_size=40))
def test_pieces_in_use_never_overlap_and_one_given_back_is_used_again(requests):
    pool, in_use = new_pool(), []
    for size, is_given_back in requests:
        piece = take(pool, size)
        assert piece % (64 if size and size % 64 == 0 else 8) == 0
        assert all(piece + size <= other or end <= piece for other, end in in_use)
        if is_given_back:
            give_back(pool, piece, size)
            assert take(pool, size) == piece
            give_back(pool, piece, size)
        else:
            in_use.append((piece, piece + size))


def test_it_takes_nothing_past_the_memory_limit():
    with resources.memory_limit(resources.memory_in_use() + 2**26), pytest.raises(MemoryError):
        take(new_pool(), 2**27)
