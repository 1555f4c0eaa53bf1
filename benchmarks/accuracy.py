"""Tagging, segmenting and gating with default options, on real files."""

import json
import random
import re
from functools import partial
from importlib import resources
from itertools import accumulate, pairwise
from pathlib import Path

from jieba import finalseg
from seqeval.metrics import f1_score

from benchmarks.harness import best_time, heading, hmmcli, ratio, row, script
from hmmcli import Dictionary, decode, load, read

TAGGING = {
    "CoNLL-2000 parts of speech": (
        "conll2000-train.txt",
        "conll2000-test.txt",
        "--input-format=columns",
        "--state-column=2",
    ),
    "English EWT, dev → test": ("en_ewt-ud-dev.conllu", "en_ewt-ud-test.conllu"),
    "Chinese GSDSimp, dev → test": ("zh_gsdsimp-ud-dev.conllu", "zh_gsdsimp-ud-test.conllu"),
}


_SPACE_BESIDE_NO_RUN = re.compile(r"(?<![A-Za-z0-9]) | (?![A-Za-z0-9])")
RICHER = "--order=2", "--context=1"


def _score(model, test, *flags):
    return json.loads(hmmcli("decode", model, test, *flags, "--score", "--format", "json"))[
        "summary"
    ]


def _scored(train, test, *flags, training=()):
    hmmcli("train-supervised", train, *flags, *training, "-o", "model.yaml")
    return _score("model.yaml", test, *flags)


def _jieba_f1(path):
    right = total = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        true, found = (
            set(pairwise([0, *accumulate(map(len, words))]))
            for words in (line.split(), finalseg.cut(line.replace(" ", "")))
        )
        right, total = right + len(true & found), total + len(true) + len(found)
    return 2 * right / total


def _tagging(data):
    columns = (
        "default",
        "`--order 2 --context 1`",
        "NLTK HMM",
        "NLTK perceptron",
        "speed of each against NLTK HMM",
    )
    heading("Tags right, %", "train → test", *columns)
    for name, (train, test, *flags) in TAGGING.items():
        files = [data / "tagging" / each for each in (train, test)]
        ours = [
            best_time(partial(_scored, *files, *flags, training=more), 3, 9)
            for more in ((), RICHER)
        ]
        theirs, hmm = best_time(partial(script, "with_nltk.py", "hmm", *files), 3)
        scores = (
            *(found["accuracy"] for _, found in ours),
            hmm,
            script("with_nltk.py", "perceptron", *files),
        )
        row(
            name,
            *(f"{100 * float(score):.2f}" for score in scores),
            ", ".join(ratio(theirs / seconds, 2) for seconds, _ in ours),
        )


def _few_labels(data):
    heading(
        "Tags right with 100 sentences labelled, %",
        "train → test",
        "those alone",
        "with the rest as raw text",
    )
    for name, (train, test, *flags) in TAGGING.items():
        options = {"input_format": "columns", "state_column": 2} if flags else {}
        sentences = read(data / "tagging" / train, needs_labels=True, **options)
        few = sentences[:100]
        tagged = (
            " ".join(f"{word}/{tag}" for word, tag in zip(words, tags, strict=True))
            for words, tags in zip(few, few.labels, strict=True)
        )
        Path("few.tagged").write_text("\n".join(tagged), encoding="utf-8")
        Path("raw.txt").write_text("\n".join(map(" ".join, sentences[100:])), encoding="utf-8")
        hmmcli("train-supervised", "few.tagged", "-o", "few.yaml")
        hmmcli("train-em", "few.tagged", "raw.txt", "--use-labels", "-o", "both.yaml")
        scores = (
            _score(model, data / "tagging" / test, *flags)["accuracy"]
            for model in ("few.yaml", "both.yaml")
        )
        row(name, *(f"{100 * score:.2f}" for score in scores))


def _extents(parts):
    """Where each part starts and ends, counting all but white space."""
    lengths = (len("".join(part.split())) for part in parts)
    return set(pairwise([0, *accumulate(lengths)]))


def _recall_and_precision(true, found):
    right = len(true & found)
    return f"{100 * right / len(true):.2f}", f"{100 * right / len(found):.2f}"


def _prose(data):
    heading(
        "Prose: EWT's test text under a tagger from its dev file, %",
        "read as",
        "true tokens found",
        "tokens right",
        "true sentence ends found",
        "ends right",
    )
    train, test = (data / f"tagging/en_ewt-ud-{part}.conllu" for part in ("dev", "test"))
    hmmcli("train-supervised", train, "-o", "model.yaml")
    model = load("model.yaml")
    lines = []
    paragraphs = []
    for key, text in re.findall(r"(?m)^# (newpar|text = )(.*)", test.read_text("utf-8")):
        if key == "newpar":
            paragraphs.append("\n\n")
        else:
            lines.append(f"{text}\n")
            paragraphs.append(f"{text} ")

    def tokens_and_ends(sentences):
        tokens = _extents(token for sentence in sentences for token in sentence)
        return tokens, {end for _, end in _extents(map("".join, sentences))}

    true_tokens, true_ends = tokens_and_ends(read(test))
    for name, parts, input_format in (
        ("`tokens`, a sentence a line", lines, "tokens"),
        ("`text`, a sentence a line", lines, "text"),
        ("`text`, in paragraphs", paragraphs, "text"),
    ):
        Path("prose.txt").write_text("".join(parts), encoding="utf-8")
        tokens, ends = tokens_and_ends(read("prose.txt", model, input_format=input_format))
        row(
            name,
            *_recall_and_precision(true_tokens, tokens),
            *_recall_and_precision(true_ends, ends),
        )


def _spans(data):
    heading("Spans, F1 in %", "train → test", "hmmcli", "beside it")
    train, test = (data / f"segmentation/gsdsimp-{part}.txt" for part in ("dev", "test"))
    lines = (data / "segmentation/msr-gbk.txt").read_text("gbk").splitlines(keepends=True)
    for path, part in ("msr-train", lines[:3200]), ("msr-test", lines[3200:]):
        Path(path).write_text("".join(part), encoding="utf-8")
    for name, files in (
        ("GSDSimp words", (train, test)),
        ("MSR words, 3,200 lines → the rest", ("msr-train", Path("msr-test"))),
    ):
        f1 = _scored(*files, "--input-format=segmented")["f1"]
        row(name, f"{100 * f1:.2f}", f"jieba's own HMM: {100 * _jieba_f1(files[1]):.2f}")
    train, test = (data / f"tagging/conll2000-{part}.txt" for part in ("train", "test"))
    flags = "--input-format=columns", "--token-column=1", "--token-column=2"
    f1 = _scored(train, test, *flags, training=RICHER)["f1"]
    texts = test.read_text(), hmmcli("decode", "model.yaml", test, *flags, "--format", "columns")
    labels = (
        [[line.split()[2] for line in s.split("\n")] for s in text.strip().split("\n\n")]
        for text in texts
    )
    row(
        "CoNLL-2000 chunks from words and tags, `--order 2 --context 1`",
        f"{100 * f1:.2f}",
        f"the same by seqeval: {100 * f1_score(*labels):.2f}",
    )


def _dictionary(data):
    """What a list of unseen words gains, and what a long list costs."""
    train, test = (data / f"segmentation/gsdsimp-{part}.txt" for part in ("dev", "test"))
    hmmcli("train-supervised", train, "--input-format=segmented", "-o", "model.yaml")
    sentences = [line.split() for line in test.read_text("utf-8").splitlines() if line.strip()]
    raw = "".join("".join(words) + "\n" for words in sentences)
    Path("raw.txt").write_text(raw, "utf-8")
    words = {word for sentence in sentences for word in sentence if len(word) > 1}
    unseen = sorted(words - set(train.read_text("utf-8").split()))
    # Without its space, `Sabarmati Ashram` is one run of letters, which no match may cut.
    spaced = (_SPACE_BESIDE_NO_RUN.sub("", " ".join(words)) + "\n" for words in sentences)
    Path("spaced.txt").write_text("".join(spaced), "utf-8")
    columns = "without a dictionary", "with one", "with one, and spaces between Latin words"
    heading("Recall of 200 unseen words, %", "draw", *columns)
    listed = "--dictionary=chosen.txt"
    runs = ["raw.txt"], ["raw.txt", listed], ["spaced.txt", listed]
    for seed in range(3):
        chosen = set(random.Random(seed).sample(unseen, 200))
        Path("chosen.txt").write_text("\n".join(chosen), "utf-8")
        row(seed, *(f"{100 * _recall(chosen, sentences, *run):.1f}" for run in runs))
    _long_dictionary(raw)


def _recall(chosen, sentences, *flags):
    decoded = hmmcli("decode", "model.yaml", "--format=words", *flags).splitlines()
    right = total = 0
    for words, line in zip(sentences, decoded, strict=True):
        wanted = {place for place in _placed(words) if place[1] in chosen}
        right += len(wanted & _placed(line.split()))
        total += len(wanted)
    return right / total


def _placed(words):
    return set(zip(accumulate(map(len, words)), words, strict=True))


def _long_dictionary(raw):
    listed = (resources.files("jieba") / "dict.txt").read_text("utf-8").splitlines()
    phrases = random.Random(0).sample([line.split()[0] for line in listed], 300_000)
    Path("long.txt").write_text("\n".join(phrases), "utf-8")
    Path("large.txt").write_text(raw * (4_000_000 // len(raw)), "utf-8")
    Path("small.txt").write_text(raw.partition("\n")[0], "utf-8")
    heading("300,000 phrases on 4M characters, seconds", "", "without", "with", "times as long")

    def report(name, plain, with_phrases):
        row(name, f"{plain:.2f}", f"{with_phrases:.2f}", f"{with_phrases / plain:.2f}")

    def command(*flags):
        decoding = partial(hmmcli, "decode", "model.yaml", "--format=words", "-o", "out", *flags)
        large, small = (
            best_time(partial(decoding, name), patience=10)[0]
            for name in ("large.txt", "small.txt")
        )
        return large - small

    report("`decode --format words`, less loading", command(), command("--dictionary=long.txt"))
    model = load("model.yaml")
    loading, dictionary = best_time(partial(Dictionary, model, "long.txt"), 1)
    for name, sequences in (
        ("a list of strings", Path("large.txt").read_text("utf-8").splitlines()),
        ("what `read` gave", read("large.txt", input_format="chars")),
    ):
        calls = (partial(decode, model, sequences, dictionary=each) for each in (None, dictionary))
        report(f"`hmmcli.decode` on {name}", *(best_time(call)[0] for call in calls))
    print(f"\nThe phrases load in {loading:.1f} s.")


def _islands(data):
    genome, known = data / "dna/human-hg18-part.fa.gz", data / "dna/cpg-islands.bed"
    hmmcli("train-supervised", genome, "--labels", known, "--context=1", "-o", "model.yaml")
    runs = map(str.split, hmmcli("decode", "model.yaml", genome, "--format", "bed").splitlines())
    found = [(name, int(a), int(b)) for name, a, b, state in runs if state == "feature"]
    true = [(name, int(a), int(b)) for name, a, b in map(str.split, known.read_text().splitlines())]
    hit = sum(
        any(n == name and a < stop and start < b for n, a, b in found) for name, start, stop in true
    )
    print(
        f"\nTwo states with one base of context, counted from the {len(true)} CpG "
        f"islands of part of chr20, find {hit} of them in {len(found)} segments."
    )


def _classes(events):
    names, right, total = ("normal", "abnormal"), 0, 0
    for name in names:
        lines = (events / f"hdfs-{name}.txt").read_text().splitlines(keepends=True)
        Path("train").write_text("".join(lines[::2]))
        Path(name).write_text("".join(lines[1::2]))
        hmmcli(
            "train-em",
            "train",
            "--states",
            8,
            "--end",
            "--pseudocount",
            0.001,
            "-o",
            f"{name}.yaml",
        )
    for name in names:
        report = hmmcli(
            "classify", *(f"--model={each}={each}.yaml" for each in names), name, "--format", "json"
        )
        summary = json.loads(report)["summary"]
        right, total = right + summary["classes"][name], total + summary["sequences"]
    print(
        "\n`classify`, trained as in its recipe at 8 states on every other "
        f"line of each HDFS file, gets {right / total:.2%} of the rest right."
    )


def main(options):
    for section in _tagging, _few_labels, _prose, _spans, _dictionary, _islands:
        section(options.data)
    _classes(options.data / "events")
    heading("A gate on the HDFS logs", "split", "gate", "abnormal caught", "held-out normal failed")
    for seed in range(3 * options.seed, 3 * options.seed + 3):
        _gate(options.data / "events", seed)


def _gate(events, seed):
    """The recipe for logs: train on 60% of the normal ones, set the gate on 20%, test on 20%."""
    lines = (events / "hdfs-normal.txt").read_text().splitlines(keepends=True)
    random.Random(seed).shuffle(lines)
    fifth = len(lines) // 5
    for name, part in {
        "train": lines[2 * fifth :],
        "tune": lines[:fifth],
        "test": lines[fifth : 2 * fifth],
    }.items():
        Path(name).write_text("".join(part))
    hmmcli("train-em", "train", "--states", 8, "--end", "--pseudocount", 0.001, "-o", "gate.yaml")

    def summary(data, *flags):
        return json.loads(
            hmmcli("evaluate", "gate.yaml", data, "--format", "json", *flags, check=False)
        )["summary"]

    gate = summary("tune", "--unknown", "impossible")["per_token_quantiles"]["0.01"]
    caught, failed = (
        len(s["failed"]) / s["sequences"]
        for s in (
            summary(data, "--fail-under", gate) for data in (events / "hdfs-abnormal.txt", "test")
        )
    )
    row(seed, f"{gate:.3f}", f"{caught:.2%}", f"{failed:.2%}")
