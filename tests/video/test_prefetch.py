import threading
import time

import pytest

from foreact.video.prefetch import DEPTH, in_background, prefetch


def test_ahead_gives_every_item_before_the_error():
    def items():
        yield from range(10)
        raise KeyError

    got = []
    with pytest.raises(KeyError):
        got.extend(prefetch(items()))
    assert got == list(range(10))


def test_ahead_holds_few_items_and_leaves_no_thread():
    numbers = iter(range(1000))
    items = prefetch(numbers)
    next(items)
    time.sleep(0.05)
    items.close()
    assert next(numbers) <= DEPTH
    assert not [thread for thread in threading.enumerate() if "foreact-read" in thread.name]


def test_behind_finishes_its_work_in_order_even_after_ctrl_c():
    done = []
    with (
        pytest.raises(KeyboardInterrupt),
        in_background(lambda n: done.append(time.sleep(0.01) or n)) as f,
    ):
        for number in range(8):
            f(number)
            assert number - len(done) < DEPTH
        raise KeyboardInterrupt
    assert done == list(range(8))


def test_behind_raises_the_error_of_the_last_call():
    with pytest.raises(ZeroDivisionError), in_background(lambda number: 1 / number) as divide:
        divide(0)
