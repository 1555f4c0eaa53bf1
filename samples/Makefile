# A pipeline as a user would write it: train, decode, and gate on a score.
HMMCLI ?= hmmcli
LEAST_ACCURACY ?= 0.9

# A failed gate still writes its results. Without this line, the next `make` would trust them.
.DELETE_ON_ERROR:

all: out/story.tsv out/score.json out/rolls.bed

out/tagger.yaml: story.tagged | out
	$(HMMCLI) train-supervised $< -o $@

out/story.tsv: out/tagger.yaml story-test.tagged
	$(HMMCLI) decode $^ -o $@ --quiet

out/score.json: out/tagger.yaml story-test.tagged
	$(HMMCLI) decode $^ --score --fail-under $(LEAST_ACCURACY) -o $@

out/dice.yaml: casino.yaml rolls.txt | out
	$(HMMCLI) train-em --init $^ -o $@

out/rolls.bed: out/dice.yaml rolls.txt
	$(HMMCLI) decode $^ -o $@ --quiet

out:
	mkdir -p $@

clean:
	rm -rf out

.PHONY: all clean
