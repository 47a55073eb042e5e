"""Random damage to data and to text."""

import copy

ODD = [
    None,
    True,
    -1,
    0,
    1,
    2.5,
    1e-9,
    1e30,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "0s",
    "1ms",
]
ODD += [
    "5m",
    "30y",
    "1e9/s",
    "100%",
    "\x00",
    "\ud800",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
    {"exponential": 3},
]


def mangled_data(data, rng):
    data = node = copy.deepcopy(data)
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85):
            break
        node = node[key]
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice(ODD))
    return data


def mangled_text(text, rng):
    at, length = rng.randrange(len(text)), rng.choice([0, 1, 1, 5, 40])
    pieces = [
        *"{}[]:,&*!|>%@\"'#\t\n-0.;\x00\x85",
        "",
        "<<: ",
        "&a ",
        "*a",
        "!!float ",
        text[at : at + 30],
    ]
    return text[:at] + rng.choice(pieces) + text[at + length :]
