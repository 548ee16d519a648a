"""How often the archive's trends mark a step, in simulated histories with 3 % noise."""

import numpy as np

from reportgen.archive.change_points import find_change_points

TRIALS, NOISE = 1000, 0.03


def places(random, levels):
    return [
        step.at
        for step in find_change_points(levels * np.exp(random.normal(0, NOISE, len(levels))))
    ]


def main():
    random = np.random.default_rng(1)
    print(
        "| Builds | Any step in noise alone | +15 % from the middle on | +30 % in the last build |"
    )
    print("| ---: | ---: | ---: | ---: |")
    for count in (6, 10, 30):
        position, middle, last = np.arange(count), count // 2, count - 1
        hits = [
            (
                bool(places(random, np.ones(count))),
                middle in places(random, 1 + 0.15 * (position >= middle)),
                last in places(random, 1 + 0.3 * (position == last)),
            )
            for _ in range(TRIALS)
        ]
        print(f"| {count} |", *(f"{100 * rate:.1f} % |" for rate in np.mean(hits, axis=0)))


if __name__ == "__main__":
    main()
