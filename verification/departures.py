"""All the experiments of Ryder and Nicholls's supplement, on one tree of 20 languages.

Only the fit within the model is a check that can fail. The others measure a bias.
"""

from ppl_lang.examples.departures import CONTROL, EXPERIMENTS, experiment

if __name__ == "__main__":
    for name in EXPERIMENTS:
        outcome = experiment(name, max_minutes=5)
        print(outcome, flush=True)
        if name == CONTROL:
            for parameter, value in outcome.truth.items():
                found = outcome.run.summary["parameters"][parameter]
                assert abs(found["mean"] - value) < 3.5 * found["sd"]
