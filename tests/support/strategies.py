"""Whole scenarios, drawn at random. Times are whole seconds, so that they can be scaled."""

from hypothesis import strategies as st

one_of = st.sampled_from


def seconds(*values):
    return one_of([f"{value}s" for value in values])


def traffic(kind, **keys):
    return st.fixed_dictionaries({"kind": st.just(kind), **keys})


RATES = one_of(["1/900s", "1/300s", "1/60s"])
STATE = st.fixed_dictionaries({"rate": RATES, "lasts": seconds(200, 1500)})
OPEN = st.one_of(
    traffic("poisson", rate=RATES),
    traffic("bursty", rate=RATES, cv=one_of([0.5, 2])),
    traffic("steady", every=seconds(20, 100, 300, 700)),
    traffic("mmpp", states=st.lists(STATE, min_size=2, max_size=3)),
)
PAUSES = st.one_of(seconds(20, 400), st.fixed_dictionaries({"exponential": seconds(100)}))
CLOSED = st.one_of(
    traffic("workers", count=st.integers(1, 4), think=PAUSES),
    traffic(
        "ci_suite",
        cases=st.integers(1, 90),
        workers=st.integers(1, 9),
        setup=PAUSES,
        prime=st.booleans(),
        runs=st.integers(1, 3),
    ),
)
VARIATIONS = one_of([{}, {}, {}, {"per": "tenant"}, {"per": "user"}, {"every": "1800s"}])
RULES = one_of([{}, {}, {"grace": "20s"}, {"miss_rate": 0.2}, {"refresh": False}])


@st.composite
def scenarios(
    draw, traffics=OPEN | CLOSED, models=("claude-sonnet-4-6", "gpt-5.6-sol", "gpt-4o", "gpt-5.1")
):
    count = draw(st.integers(1, 3))
    long = draw(st.integers(0, count))
    prompt = [
        {"name": f"s{index}", "tokens": draw(one_of([600, 2000, 5000]))}
        | {"cache": draw(one_of([True, True, False])) and ("long" if index < long else True)}
        | draw(VARIATIONS)
        for index in range(count)
    ]
    prompt.append(
        {"name": "tail", "tokens": draw(one_of([0, 300, {"exponential": 300}])), "per": "request"}
    )
    return {
        "model": draw(one_of(models)),
        "traffic": draw(traffics),
        "prompt": prompt,
        "populations": {
            "tenant": {"count": 3, "zipf": draw(one_of([0, 1.2]))},
            "user": {"count": 2},
        },
        "routing": {
            "caches": draw(one_of([1, 1, 3])),
            "by": draw(one_of(["random", "round_robin", "tenant"])),
        },
        "latency": {"first_token": draw(seconds(0, 1, 45))},
        "rules": draw(RULES),
        "seed": draw(st.integers(0, 1000)),
        "duration": "172800s",
        "replications": 2,
    }
