import pytest
import shop


@pytest.mark.parametrize("colour", shop.COLOURS)
@pytest.mark.parametrize("good", shop.GOODS)
def test_price(good, colour):
    assert shop.answer(f"What does the {colour} {good} cost?")


@pytest.mark.parametrize("colour", shop.COLOURS)
@pytest.mark.parametrize("good", shop.GOODS)
def test_refund(good, colour):
    assert shop.answer_on_refund(f"Can I still send back the {colour} {good} from last month?")
