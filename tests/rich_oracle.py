"""Models with every feature, as plain data, and a referee that lists all their paths."""

from collections import Counter
from itertools import product
from math import prod

END, BACKOFF = "<end>", "<back off>"


def random_model(rng):
    states = list("ABC"[: rng.integers(2, 4)])
    has_end, is_second_order = rng.random(2) < 0.5

    def row(names, backs_off=False):
        keys = [*names, *[BACKOFF] * backs_off]
        weights = rng.exponential(size=len(keys)) * (rng.random(len(keys)) < 0.85)
        weights[rng.integers(len(names) - (END in names))] += 0.3
        return dict(zip(keys, (weights / weights.sum()).tolist(), strict=True))

    def rows_after(histories, names):
        return {history: row(names, True) for history in histories if rng.random() < 0.7}

    outcomes = [*states, *[END] * bool(has_end)]
    model = {
        "states": states,
        "start": row(states),
        "transitions": {(s,): row(outcomes) for s in states},
    }
    if is_second_order:
        model["transitions"] |= rows_after(product(states, states), outcomes)
    model["min_stay"] = {state: int(rng.integers(1, 5)) for state in states if rng.random() < 0.3}
    if not is_second_order and not model["min_stay"] and rng.random() < 0.5:
        model["wider"] = row(states)
        model["transitions"] = {(s,): row(outcomes, True) for s in states}
    model["channels"] = {}
    for name in ["p", "q"][: rng.integers(1, 3)]:
        symbols = [f"{name}{n}" for n in range(2)]
        rows = {(state,): row(symbols) for state in states}
        for depth in range(1, rng.integers(3) + 1):
            rows |= rows_after(product(*[symbols] * depth, states), symbols)
        model["channels"][name] = rows
    return model


def symbols_of(channel):
    return [f"{channel}{n}" for n in range(2)]


def as_file(model):
    """What `yaml.dump` should write for it."""

    def typed(row):
        listed = {key: value for key, value in row.items() if key not in (END, BACKOFF)}
        return [listed, row[BACKOFF]] if BACKOFF in row else listed

    def nested(rows, length, leaf=typed):
        tree = {}
        for history, row in rows.items():
            if len(history) == length:
                branch = tree
                for key in history[:-1]:
                    branch = branch.setdefault(key, {})
                branch[history[-1]] = leaf(row)
        return tree

    moves = model["transitions"]
    found = {key: model[key] for key in ("states", "start", "min_stay", "wider") if key in model}
    found |= {"transitions": nested(moves, 1), "second_order": nested(moves, 2)}
    if END in moves["A",]:
        found |= {
            "end": nested(moves, 1, lambda row: row[END]),
            "second_order_end": nested(moves, 2, lambda row: row[END]),
        }
    found["channels"] = {
        name: {"symbols": symbols_of(name)}
        | {
            key: tree
            for n, key in enumerate(["emissions", "after", "after2"], 1)
            if (tree := nested(rows, n))
        }
        for name, rows in model["channels"].items()
    }
    return {key: value for key, value in found.items() if value}


def ways(part, rows, history, outcome, wider=None):
    """Each way for a row, or those behind it, to give an outcome: its probability and entries."""
    if not history:
        return [((wider or {}).get(outcome, 0), [])]
    if history not in rows:
        return ways(part, rows, history[1:], outcome, wider)
    row = rows[history]
    found = [(row[outcome], [(part, history, outcome)])]
    if BACKOFF in row:
        behind = ways(part, rows, history[1:], outcome, wider)
        found += [(row[BACKOFF] * p, [(part, history, BACKOFF), *used]) for p, used in behind]
    return found


def factors(model, steps, path, ends=True):
    """A path's probability is the product of these, each a sum over ways."""
    moves = model["transitions"]
    found = [[(model["start"][path[0]], [("start", (), path[0])])]]
    for t, state in enumerate(path):
        for at, (name, rows) in enumerate(model["channels"].items()):
            earlier = [step[at] for step in steps[max(t - 2, 0) : t]]
            while None in earlier:
                earlier = earlier[1:]
            if steps[t][at] is not None:
                found.append(ways(name, rows, (*earlier, state), steps[t][at]))
        history = path[max(t - 1, 0) : t + 1]
        stayed = next((n for n in range(t + 1) if path[t - n] != state), t + 1)
        if t + 1 == len(path):
            if ends and END in moves["A",]:
                found.append(ways("transitions", moves, history, END, model.get("wider")))
        elif stayed >= model["min_stay"].get(state, 1):
            found.append(ways("transitions", moves, history, path[t + 1], model.get("wider")))
        elif path[t + 1] != state:
            return [[(0, [])]]
        elif END in moves["A",]:  # it did not end, wherever else it might have gone
            found.append(
                [way for s in model["states"] for way in ways("transitions", moves, history, s)]
            )
    return found


def all_paths(model, steps, labels=None, ends=True):
    choices = [
        model["states"] if label == "_" else label.split("|")
        for label in labels or "_" * len(steps)
    ]
    return {
        path: prod(sum(p for p, _ in each) for each in factors(model, steps, path, ends))
        for path in product(*choices)
    }


def updated(model, data, labels):
    """After one step of EM."""
    counts = Counter()
    for steps, known in zip(data, labels, strict=True):
        table = all_paths(model, steps, known)
        for path, chance in table.items():
            for factor in factors(model, steps, path) if chance else ():
                for p, used in factor:
                    for entry in used:
                        counts[entry] += (
                            chance / sum(table.values()) * p / sum(p for p, _ in factor)
                        )

    def habits(part, history, row):
        """Twenty tokens, spread as the row's counts and those after longer histories are."""
        pooled = Counter()
        for (its_part, longer, key), count in counts.items():
            is_behind = longer == history or (longer[-len(history) :] == history and key != BACKOFF)
            if its_part == part and is_behind and row.get(key):
                pooled[key] += count
        return {key: 20 * count / pooled.total() for key, count in pooled.items() if count}

    def new(part, history, row, is_backed_off_to=False):
        added = habits(part, history, row) if is_backed_off_to else {}
        found = {key: counts[part, history, key] + added.get(key, 0) for key in row}
        total = sum(found.values())
        return {key: count / total for key, count in found.items()} if total else row

    def all_new(part, rows):
        longest = max(map(len, rows))
        return {each: new(part, each, row, len(each) < longest) for each, row in rows.items()}

    return model | {
        "start": new("start", (), model["start"]),
        "transitions": all_new("transitions", model["transitions"]),
        "channels": {name: all_new(name, rows) for name, rows in model["channels"].items()},
    }
