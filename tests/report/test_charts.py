"""What the charts draw."""

from xml.etree import ElementTree

from support import scenario, suite
from support.scenarios import PARALLEL

import cachecast


def words_in(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


def test_plots(tmp_path):
    cachecast.run(PARALLEL).plot(tmp_path / "run.svg")
    assert all(
        word in words_in(tmp_path / "run.svg")
        for word in ("$0.75", "race", "worker 16", "shared entry")
    )
    sweep = cachecast.sweep(scenario(), "traffic.rate=1/h..50/h", points=5)
    sweep.plot(tmp_path / "sweep.svg")
    assert all(word in words_in(tmp_path / "sweep.svg") for word in ("no cache", "theory", "2.9"))
    assert "* baseline" in sweep.to_text()
    cachecast.sweep(suite(), ["traffic.workers=1,200", "traffic.cases=1,200"]).plot(
        tmp_path / "grid.png"
    )
    assert (tmp_path / "grid.png").read_bytes().startswith(b"\x89PNG")


def test_the_bill_of_a_replay_has_one_bar_for_no_cache(tmp_path):
    log = tmp_path / "u.csv"
    log.write_text("time,model,prompt_tokens,cached_tokens\n0,gpt-5.1,8888000,2000000\n")
    cachecast.replay(log).plot(tmp_path / "bill.svg")
    assert (tmp_path / "bill.svg").read_text().count(">$11.11</text>") == 1
